import { conceal } from '../concourse/log.ts';
import { parsePattern } from '../model/address.ts';
import { envName } from '../model/env-name.ts';
import { parseDuration } from '../runtime/duration.ts';
import { Failure, messageOf } from '../runtime/failure.ts';
import { leavesOf, mapValues } from '../runtime/json.ts';
import { putProblems } from './actions.ts';
import type { Guard, PutOptions, SourceOptions } from './schema.ts';
import type { Ssh, Task } from './schema-provisioning.ts';
import { needWorkspaces, refuse, resolveSource, type Source } from './source.ts';
import { validate } from './validate.ts';

/** What a plan is for. */
export type Intent = 'apply' | 'destroy' | 'provision';

export type Action =
  | { readonly kind: 'change' | 'plan'; readonly intent: Intent }
  /** Without `from`, this is `plan_run`. `intent` is what the put's `action` said, if anything. */
  | { readonly kind: 'stored'; readonly from: string | undefined; readonly intent: Intent | undefined }
  | { readonly kind: 'preview'; readonly failOn: 'changes' | 'drift' | undefined }
  | { readonly kind: 'discard'; readonly from: string }
  | { readonly kind: 'unlock'; readonly lockId: string }
  | ({ readonly kind: 'retire' } & Retirement);

export interface Retirement {
  readonly match: string;
  readonly idleFor: number | undefined;
  readonly groupBy: RegExp | undefined;
  readonly dryRun: boolean;
}

/** Where a setting came from. A destroy with saved inputs treats the two differently. */
export type Level = 'source' | 'params';

export interface VariableLayer {
  readonly level: Level;
  readonly env: Readonly<Record<string, string>>;
  readonly vars: Readonly<Record<string, unknown>>;
  readonly files: readonly string[];
}

export interface Provisioning {
  readonly reprovision: readonly string[];
  readonly tasks: readonly Task[];
  readonly forced: readonly string[];
  readonly cloudInit: boolean | readonly string[];
}

/** A put's options, merged with those of the source. Paths are as given: relative to `dir`. */
export interface Put {
  readonly dir: string;
  readonly source: Source;
  readonly action: Action;
  readonly naming: { readonly file: string | undefined; readonly random: boolean; readonly name: string | undefined };
  readonly root: { readonly path: string; readonly level: Level } | undefined;
  readonly variables: readonly VariableLayer[];
  readonly importFiles: readonly string[];
  /** Without `dst`, the file goes into the root module. */
  readonly overrides: readonly { readonly src: string; readonly dst?: string }[];
  readonly include: readonly string[];
  readonly pluginDir: string | undefined;
  readonly parallelism: number | undefined;
  readonly lockTimeout: number;
  readonly privateKey: string | undefined;
  readonly knownHosts: string | undefined;
  readonly deleteOnFailure: boolean;
  readonly guard: Guard;
  readonly scope: { readonly targets: string[]; readonly replace: string[]; readonly refreshOnly: boolean };
  readonly provisioning: Provisioning;
  readonly ssh: Ssh;
}

export function resolvePut(dir: string, givenSource: unknown, givenParams: unknown): Put {
  const shared = validate('source', givenSource);
  const params = validate('put', givenParams);
  refuse(putProblems(params));
  const source = resolveSource(shared, params);
  const both = { ...shared, ...params };
  const guard = { ...shared.guard, ...params.guard };
  const ssh = { ...shared.ssh, ...params.ssh };
  const { reprovision = [], provision: tasks = [], force_provision: force, wait_for_cloud_init = false } = params;

  const waitPatterns = Array.isArray(wait_for_cloud_init) ? wait_for_cloud_init : [];
  for (const pattern of [...(guard.protect ?? []), ...reprovision, ...waitPatterns]) parsePattern(pattern);
  if (params.generate_random_name) needWorkspaces(source.backend, 'generate_random_name');
  if (params.action === 'retire') needWorkspaces(source.backend, '"action: retire"');
  const logins = [ssh, ssh.bastion].map((login) => [login?.private_key, login?.passphrase, login?.password]);
  conceal(leavesOf([both.private_key, logins]));

  return {
    dir,
    source,
    action: resolveAction(params),
    naming: {
      file: params.env_name_file,
      random: params.generate_random_name ?? false,
      name: params.env_name === undefined ? source.envName : envName(params.env_name),
    },
    root: both.terraform_source
      ? { path: both.terraform_source, level: params.terraform_source ? 'params' : 'source' }
      : undefined,
    variables: [layer('source', params.var_files ? { ...shared, var_files: [] } : shared), layer('params', params)],
    importFiles: both.import_files ?? [],
    overrides: [...(both.override_files ?? []).map((src) => ({ src })), ...(both.module_override_files ?? [])],
    include: params.include ?? [],
    pluginDir: both.plugin_dir,
    parallelism: both.parallelism || undefined,
    lockTimeout: parseDuration(both.lock_timeout ?? '5m'),
    privateKey: both.private_key,
    knownHosts: both.known_hosts,
    deleteOnFailure: both.delete_on_failure ?? false,
    guard,
    scope: { targets: params.targets ?? [], replace: params.replace ?? [], refreshOnly: params.refresh_only ?? false },
    provisioning: {
      reprovision,
      tasks,
      forced: force === true ? tasks.map(({ name }) => name) : force || [],
      cloudInit: wait_for_cloud_init,
    },
    ssh,
  };
}

function layer(level: Level, options: Pick<SourceOptions, 'env' | 'vars' | 'var_files'>): VariableLayer {
  return { level, env: mapValues(options.env ?? {}, String), vars: options.vars ?? {}, files: options.var_files ?? [] };
}

function resolveAction(params: PutOptions): Action {
  switch (params.action) {
    case 'preview':
      return { kind: 'preview', failOn: params.fail_on };
    case 'discard':
      return { kind: 'discard', from: String(params.plan) };
    case 'unlock':
      return { kind: 'unlock', lockId: String(params.lock_id) };
    case 'retire':
      return {
        kind: 'retire',
        match: String(params.match),
        idleFor: params.idle_for === undefined ? undefined : parseDuration(params.idle_for),
        groupBy: params.group_by === undefined ? undefined : groupPattern(params.group_by),
        dryRun: params.dry_run ?? false,
      };
    default:
      if (params.plan || params.plan_run) return { kind: 'stored', from: params.plan, intent: params.action };
      return { kind: params.plan_only ? 'plan' : 'change', intent: params.action ?? 'apply' };
  }
}

function groupPattern(text: string): RegExp {
  try {
    return new RegExp(text);
  } catch (error) {
    throw new Failure(`params.group_by: ${messageOf(error)}.`);
  }
}
