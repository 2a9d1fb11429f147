// The stored format of a bundle's manifest, and its upgrades.

import { isMap } from '../../runtime/json.ts';
import type { Format } from './format.ts';

export const MANIFEST: Format<Manifest> = {
  newest: 1,
  upgrades: [],
  isIntact: ({ selection, links }) => isMap(selection) && isMap(links),
};

/** Describes a bundle. All paths are relative to the put's directory. */
export interface Manifest {
  format: 1;
  /** The root module. Absent from a plan that only runs tasks. */
  root?: string;
  selection: {
    roots: string[];
    modules?: string[];
    extras: string[];
    excluded: string[];
    ignores: Record<string, string>;
  };
  variables: Variable[];
  provisioning: { reprovision: string[]; tasks: StoredTask[]; forced: string[]; cloudInit: boolean | string[] };
  plugin_dir?: string;
  /** The option, as it was given. */
  engine_version?: string;
  /** Values in the variables or the plan that must be masked, although the configuration may not mark them. */
  secrets?: string[];
  /** The names of what the plan was given and we never store. */
  unstored: { env: string[]; ephemeral: string[] };
  /** The targets of symbolic links, by path. They are made after all files, so that nothing is written through one. */
  links: Record<string, string>;
  /** Absent from older bundles. */
  surroundings?: Surroundings;
}

/** What a plan saw beyond its selection, or did not store. */
export interface Surroundings {
  /** Places that the configuration names. With `pattern`, only the files below that match it. */
  watched: { path: string; pattern?: string }[];
  /** The identity of each entry that was there and is not stored, by path. Empty if any content will do. */
  left_out: Record<string, string>;
  /** For `bundle: modules`: one digest of the files beside the modules that are neither stored nor in `left_out`. */
  rest?: string;
  /** The unstored paths that a put must have, to apply this plan, or to destroy or provision with these inputs. */
  needed: { apply: string[]; destroy: string[]; provision: string[] };
}

export interface StoredTask {
  name: string;
  hosts?: string | Record<string, unknown> | (string | Record<string, unknown>)[];
  state_key?: string | number;
  wait_for_cloud_init?: boolean;
  sudo?: boolean;
  max_in_flight?: number;
  timeout?: string;
  env?: Record<string, string | number | boolean>;
  steps: {
    upload?: { from: string; to: string; mode?: string };
    run?: string | string[];
    script?: string;
    local?: string | string[];
  }[];
}

/** The live `Variable` explains the keys. */
export type Variable = {
  name: string;
  text: string;
  origin: 'source' | 'params' | 'build' | 'configuration';
  given?: string;
} & ({ form: 'env' | 'json' } | { form: 'hcl'; file: string; line: number });
