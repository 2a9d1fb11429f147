// What is secret in this step. Each way by which a secret can reach us has one method here, and only these feed the masker.
import { dig, leavesOf } from '../runtime/json.ts';
import { Masker } from './mask.ts';
import {
  type MarkedPlan,
  passwordsIn,
  secretsByName,
  secretsInPlan,
  secretsInVariable,
  valuesInPlan,
} from './sources.ts';

const LOGIN = ['private_key', 'passphrase', 'password'];
/** Options that are secret whole, in `source` or params. */
const SECRET_OPTIONS = [
  ['encryption_key'],
  ['private_key'],
  ['migrated_from_storage', 'secret_access_key'],
  ...LOGIN.flatMap((key) => [
    ['ssh', key],
    ['ssh', 'bastion', key],
  ]),
];

/** What a put knows before the engine starts. */
export interface KnownInputs {
  /** `marked` is set for one that is declared sensitive or ephemeral. */
  readonly variables: readonly { name: string; form: string; text: string; marked: boolean }[];
  /** The `env` of each task. */
  readonly environments: readonly unknown[];
  /** The names that the configuration declares. */
  readonly names: () => Iterable<string>;
}

/** What a state or a stored object says about itself. */
export interface Noted {
  readonly secrets?: readonly string[];
  readonly addresses?: () => Iterable<string>;
}

export class StepSecrets {
  private readonly masker = new Masker();

  readonly mask = (text: string): string => this.masker.mask(text);
  readonly maskValue = (value: unknown): unknown => this.masker.maskValue(value);
  readonly maskData = (value: unknown): unknown => this.masker.maskData(value);
  /** The known secrets that a value holds. */
  readonly within = (value: unknown): string[] => this.masker.within(value);

  /** `levels` are `source` and the step's params. */
  fromOptions(...levels: readonly unknown[]): void {
    this.masker.conceal(secretsByName({ ...process.env }));
    for (const options of levels) {
      this.masker.conceal(leavesOf(SECRET_OPTIONS.map((path) => dig(options, path))));
      this.masker.conceal(secretsByName([dig(options, ['env']), dig(options, ['vars'])]));
      this.masker.conceal(passwordsIn(String(dig(options, ['engine_mirror', 'url']))));
    }
  }

  /** Each backend knows which of its settings are credentials. */
  fromBackend(credentials: readonly string[]): void {
    this.masker.conceal(credentials);
  }

  /** The environment's name is public, even if a secret is spelt the same. */
  fromEnvironment(name: string): void {
    this.masker.treatAsOrdinary(name);
  }

  /** The sensitive outputs of the gets among the inputs. */
  fromGets(outputs: readonly unknown[]): void {
    this.masker.conceal(leavesOf(outputs));
  }

  fromInputs({ variables, environments, names }: KnownInputs): void {
    for (const variable of variables) this.masker.conceal(secretsInVariable(variable, variable.marked));
    this.masker.conceal(secretsByName(environments));
    this.masker.keepReadable(names);
  }

  /** The text of a configuration file. */
  fromSource(text: string): void {
    this.masker.concealLiterals(text);
  }

  fromStored({ secrets = [], addresses }: Noted): void {
    this.masker.conceal(secrets);
    if (addresses) this.masker.keepReadable(addresses);
  }

  /**
   * Gives the secrets among the plan's values. `leaves` tells, by variable, which leaves the put that made a stored plan
   * knew to be secret.
   */
  fromPlan(plan: MarkedPlan, leaves: Readonly<Record<string, readonly number[]>> = {}): string[] {
    // The variables come first, because they tell which old values were secrets before a rotation.
    for (const [name, { value }] of Object.entries(plan.variables ?? {})) {
      const sensitive = plan.configuration?.root_module?.variables?.[name]?.sensitive;
      const places = new Set(leaves[name]);
      this.masker.conceal(leavesOf(value).filter((_, index) => sensitive || places.has(index)));
      this.masker.conceal(secretsByName(value, name));
    }
    const found = secretsInPlan(plan, this.masker);
    this.masker.conceal(found);
    this.masker.concealKeys(valuesInPlan(plan));
    return found;
  }
}

/** A step is one process with one log, and all that it prints or stores for people passes through this. */
export const secrets = new StepSecrets();
