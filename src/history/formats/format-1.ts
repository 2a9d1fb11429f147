import type { Picture } from '../../model/reach.ts';

// Format 1, as released. A key may be added only if an older release can ignore it without harm.
// No type here refers to the options, so a change to an option cannot change the format by accident.

import type { ObjectKind } from '../../backends/keys.ts';
import type { Build } from '../../model/build.ts';
import type { Commit, Component, Provenance } from '../../model/review.ts';
import type { Outputs, StateHead } from '../../model/state.ts';
import type { Intent, Summary } from '../../model/summary.ts';
import type { Variable } from '../../model/variables.ts';
import type { Metadata, Version } from '../../model/version.ts';

export interface Journal {
  format: 1;
  env_name: string;
  /** The ids of the latest writes. A put recognises its own here when the reply to a write was lost. */
  writes: string[];
  runs: Run[];
  lease?: LeaseRecord;
  /** The last attempt that ended, whether or not it succeeded. */
  last_change?: string;
  /** The newest version that a put returned or recorded. A failed attempt clears it. */
  latest?: Version;
  /** The state as a put last saw it. While `unsettled` is set, a failed attempt may have changed it. */
  state?: StateHead;
  unsettled?: boolean;
  /** A state that the engine could not write, and `over`, what the backend held at that time. */
  unsaved?: ObjectRef & { over?: StateHead };
  /** Set when a running attempt lost its lease, as its engine may yet overwrite the state. `copy` is the latest good state. */
  takeover?: { build: Build; time: string; copy?: ObjectRef };
  /** The bundle of the saved inputs. */
  inputs?: ObjectRef;
  /** What the last successful apply was made from. An older release does not update it, so it counts only while `at` is `last_apply_at`. */
  applied?: Provenance & { at: string };
  created_at?: string;
  last_apply_at?: string;
  /** By task name, then by a digest of the host's id. */
  tasks?: Record<string, Record<string, HostRecord>>;
  /** Type and fingerprint, by a digest of the host's id and port. */
  host_keys?: Record<string, string>;
}

export interface Run {
  id: string;
  /** `change` is an attempt to apply, destroy or provision. `outside` records a state that was changed elsewhere. */
  kind: 'plan' | 'change' | 'outside' | 'preview' | 'discard' | 'unlock';
  intent?: Intent;
  /** When it got its version. For a run that has none, when it began. */
  time: string;
  build: Build;
  status: 'pending' | 'applying' | 'applied' | 'failed' | 'stale' | 'discarded' | 'recorded';
  /** Absent while an attempt runs, if it failed, and if it changed nothing. */
  version?: Version;
  objects: ObjectKind[];
  /** For a plan: the last attempt that had started when planning began. */
  after?: string;
  /** For a plan: the attempt that applied it, and the version that this gave. */
  applied_by?: string;
  result?: Version;
  /** The commit that a plan or an attempt was made from. */
  source?: Commit;
  /** For a running attempt: the versions that it uses. */
  components?: readonly Component[];
  /** For a plan: the people who have approved it. For its attempt: those who counted. */
  approved_by?: readonly string[];
  /** For a running attempt: the bundle that it started from. */
  inputs?: ObjectRef;
  /** For an attempt: its `reprovision` has succeeded, so a retry leaves that out. */
  reprovisioned?: boolean;
}

export interface ObjectRef {
  id: string;
  digest: string;
}

export interface LeaseRecord {
  id: string;
  build: Build;
  expires: string;
}

export interface HostRecord {
  /** A digest of the task's state key. Absent from the start of a run on the host until it succeeds. */
  key?: string;
  run: string;
  job?: string;
  build?: string;
}

/** All that a get needs of one run. */
export interface Report {
  /** 2 only for a preview that holds an error, which a release that knows only 1 would show as having no changes. */
  format: 1 | 2;
  id: string;
  time: string;
  build: Build;
  summary: Summary;
  outputs: Outputs;
  /** As the put returned it. Concourse overwrites a version's metadata on every get, so a get repeats this. */
  metadata: Metadata;
  /** The state that the outputs come from. For a plan, that is the state that it was made from. */
  state?: StateHead;
  plan?: PlanFacts;
  /** The summary as people may see it. Present only if a secret is in the key of an address. */
  masked_summary?: Summary;
  /** Secrets inside outputs that are not marked as sensitive. */
  secrets?: string[];
}

export interface PlanFacts {
  /** The engine's text, in colour. */
  text: string;
  /** The provisioning that will follow, in words. */
  provisioning: string;
  engine: { kind: 'terraform' | 'opentofu'; version: string };
  backend: string;
  /** Absent if the plan was made with all of the backend's credentials in the environment, where providers saw them. */
  credentials?: 'files';
  /** Digests of the other objects. A preview has no bundle, and a plan that only provisions has no JSON. */
  json?: string;
  bundle?: string;
  fingerprint?: Fingerprint;
  components?: readonly Component[];
  /** By variable, the places among its leaves that hold a secret. A put that judges the plan may not be given them. */
  secret_leaves?: Record<string, number[]>;
  /** What a reviewer must know about how the plan was made. */
  notes?: string[];
  /** Set if it was made from the saved inputs, because the input of this `terraform_source` was not mounted. */
  unmounted?: string;
  /** Every instance that the plan knows, so that the guard can tell when a pattern matches nothing. */
  addresses?: string[];
  /** For `plan.html`. Absent if no resource changes, and from the plans of older releases. */
  picture?: Picture;
}

/** Lets `plan_run` find the plan that was made from the mounted files. */
export interface Fingerprint {
  root: string;
  /** Digests by path: of the root module's input as it was mounted, and of modules in other inputs. */
  files: Record<string, string>;
  /** A digest of the variables that the user gave. */
  variables: string;
}

/** Describes a bundle. All paths are relative to the put's directory. */
export interface Manifest {
  format: 1;
  /** The root module. Absent from a plan that only runs tasks. */
  root?: string;
  /** A release that ignores `modules` restores the same files, and sets all of `roots` aside. */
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
  /** The option, as it was given. A release that ignores it runs its own engine, and refuses a plan of another version. */
  engine_version?: string;
  /** Values in the variables or the plan that must be masked, although the configuration may not mark them. */
  secrets?: string[];
  /** The names of what the plan was given and we never store. */
  unstored: { env: string[]; ephemeral: string[] };
  /** The targets of symbolic links, by path. They are made after all files, so that nothing is written through one. */
  links: Record<string, string>;
  /** Absent from older bundles. A release that ignores it restores the same files, and checks less. */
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
