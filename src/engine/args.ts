// The arguments of every engine command. No value of a variable or a credential is ever among them.
import type { Scope } from '../model/plan.ts';

export interface InitFlags {
  readonly pluginDir?: string;
  /** False if the modules are installed already, and must not be fetched again. */
  readonly getModules?: boolean;
  readonly readOnlyLockFile?: boolean;
}

export interface PlanFlags extends Partial<Scope> {
  readonly destroy?: boolean;
  readonly lock?: boolean;
  readonly refresh?: boolean;
}

/** What the commands in one working directory share. */
export interface CommonFlags {
  /** In milliseconds. */
  readonly lockTimeout: number;
  readonly parallelism?: number;
  /** The files with all variables. */
  readonly varFiles: readonly string[];
  /** The files that the apply of a saved plan takes. */
  readonly applyVarFiles: readonly string[];
  /** Whether commands that only read or write state need the variables too. */
  readonly evaluatesEarly: boolean;
}

export function versionArgs(): string[] {
  return ['version', '-json'];
}

export function initArgs(common: CommonFlags, backendConfigFile: string, flags: InitFlags): string[] {
  return [
    'init',
    '-reconfigure',
    `-backend-config=${backendConfigFile}`,
    ...when(flags.pluginDir, `-plugin-dir=${flags.pluginDir}`),
    ...when(flags.getModules === false, '-get=false'),
    ...when(flags.readOnlyLockFile, '-lockfile=readonly'),
    ...varFileFlags(common.varFiles),
  ];
}

export function planArgs(common: CommonFlags, out: string, flags: PlanFlags): string[] {
  return [
    'plan',
    ...runFlags(common),
    `-out=${out}`,
    ...when(flags.destroy, '-destroy'),
    ...when(flags.refreshOnly, '-refresh-only'),
    ...when(flags.refresh === false, '-refresh=false'),
    ...when(flags.lock === false, '-lock=false'),
    ...(flags.targets ?? []).map((address) => `-target=${address}`),
    ...(flags.replace ?? []).map((address) => `-replace=${address}`),
    ...varFileFlags(common.varFiles),
  ];
}

export function showArgs(common: CommonFlags, planFile: string): string[] {
  return ['show', '-json', ...earlyFlags(common), planFile];
}

export function applyArgs(common: CommonFlags, planFile: string): string[] {
  return ['apply', ...runFlags(common), ...varFileFlags(common.applyVarFiles), planFile];
}

export function untaintArgs(common: CommonFlags, address: string): string[] {
  return ['untaint', lockFlag(common), ...earlyFlags(common), address];
}

export function pullArgs(common: CommonFlags): string[] {
  return ['state', 'pull', ...earlyFlags(common)];
}

export function pushArgs(common: CommonFlags, file: string, force = false): string[] {
  return ['state', 'push', lockFlag(common), ...when(force, '-force'), ...earlyFlags(common), file];
}

export function unlockArgs(lockId: string): string[] {
  return ['force-unlock', '-force', lockId];
}

export function listWorkspacesArgs(): string[] {
  return ['workspace', 'list', '-no-color'];
}

export function deleteWorkspaceArgs(common: CommonFlags, workspace: string, force = false): string[] {
  const flags = force ? ['-force', '-lock=false'] : [lockFlag(common)];
  return ['workspace', 'delete', ...flags, ...earlyFlags(common), workspace];
}

function runFlags(common: CommonFlags): string[] {
  return [lockFlag(common), ...when(common.parallelism, `-parallelism=${common.parallelism}`)];
}

function lockFlag({ lockTimeout }: CommonFlags): string {
  return `-lock-timeout=${Math.ceil(lockTimeout / 1000)}s`;
}

function earlyFlags({ evaluatesEarly, varFiles }: CommonFlags): string[] {
  return evaluatesEarly ? varFileFlags(varFiles) : [];
}

function varFileFlags(files: readonly string[]): string[] {
  return files.map((file) => `-var-file=${file}`);
}

function when(condition: unknown, flag: string): string[] {
  return condition ? [flag] : [];
}
