import type { BackendConfig, BackendSetup, EngineKind, Env } from '../model/engine.ts';
import { Failure } from '../runtime/failure.ts';
import type { Reached, States } from './store.ts';

/** Who makes or made a plan. */
export interface Planner {
  readonly engine?: EngineKind;
  /** Set for a plan whose backend and providers expect the credentials in the environment. */
  readonly throughEnv?: boolean;
}

/** What we know about one `backend_type`. A backend that has no file of its own gets the defaults. */
export interface BackendType {
  /** Throws if the settings cannot work here, and fills in defaults. `place` is where they stand, for the message. */
  readonly resolve?: (config: BackendConfig, place: string) => BackendConfig;
  /** Set if the backend has no workspaces, and so holds one environment. */
  readonly singleState?: true;
  /** The settings that say where the state lies. They tell one backend from another, and survive a rotation. */
  readonly identity?: readonly string[];
  /** The setting of `identity` that commonly tells one root module's state from another's, and its default. */
  readonly stateName?: readonly [key: string, byDefault?: string];
  /** The settings that a backend block must have, unless it is partial and leaves them to `-backend-config`. */
  readonly required?: (config: BackendConfig) => readonly string[];
  /** Settings that are no secret by themselves, but belong to one and rotate with it. */
  readonly keyIds?: readonly string[];
  /** Secret settings, each with the environment variable that the backend reads in its place. */
  readonly secrets?: Readonly<Record<string, string>>;
  /** The same for settings that are not secret, but rotate with a secret or may have a password inside. */
  readonly rotating?: Readonly<Record<string, string>>;
  /** Matches the environment variables that can decide, with these settings, how the backend is reached. */
  readonly ownEnv?: (config: BackendConfig) => RegExp;
  /** Other environment variables from which the backend takes a secret. */
  readonly secretEnv?: (config: BackendConfig) => readonly string[];
  /** Takes credentials out of the settings without putting them into the environment. It comes before `secrets`. */
  readonly moveCredentials?: (config: BackendConfig, env: Env, planner: Planner) => Omit<BackendSetup, 'type'>;
  /** For an older engine: the same setup in its words, if they differ. Throws for a setting that needs a later one. */
  readonly forEngine?: (setup: BackendSetup, kind: EngineKind, version: string, env: Env) => BackendSetup | undefined;
  /** If these settings leave the state without locking: the setting that turns it on. */
  readonly missingLock?: (config: BackendConfig, env: Env) => string | undefined;
  /** Set if a locked workspace cannot even be opened, and a lock is freed by its id from any workspace. */
  readonly locksToRead?: true;
  /** Set if deleting a workspace leaves pieces of a large state behind. */
  readonly splitsStates?: true;
  /**
   * Reaches the backend with a client of our own. Without this, everything goes through the engine. It does so too if
   * this resolves to a reason, which must hold for every step on this backend: never a failure, nor a kind of credential.
   * `env` is the put's, over our own.
   */
  readonly open?: (
    config: BackendConfig,
    env: Env,
    decrypt: States['read'],
    engine: EngineKind,
  ) => Promise<Reached | string>;
}

export function assertSettings(
  type: string,
  keys: readonly string[],
  config: BackendConfig,
  place: string,
): BackendConfig {
  const missing = keys.find((key) => !config[key]);
  if (missing) throw new Failure(`${place}.backend_config needs "${missing}" for the ${type} backend.`);
  return config;
}
