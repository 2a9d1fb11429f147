// Runs one command with the flags that it gets from us and from the user.
import { log } from '../concourse/log.ts';
import type { Env } from '../model/engine.ts';
import { withRetries } from '../runtime/network/retry.ts';
import type { CommonFlags } from './args.ts';
import type { Engine } from './find.ts';
import { type Invocation, outcomeIn, spawnEngine } from './spawn.ts';
import { kindOfLine } from './text/outcome.ts';
import { flagsEnv, type UserFlag } from './user-flags.ts';

/** What all commands in one directory share. */
export interface Runner {
  readonly engine: Engine;
  readonly dir: string;
  readonly env: Env;
  readonly lockTimeout: number;
  readonly parallelism?: number;
  /** Each variables file that we wrote, with the name that the user knows it by. */
  readonly varFiles: ReadonlyMap<string, string>;
}

export interface Command extends Partial<Omit<Invocation, 'args' | 'cwd'>> {
  readonly args: (common: CommonFlags) => readonly string[];
  /** What it gets of the flags in `TF_CLI_ARGS*`. */
  readonly flags?: readonly UserFlag[];
}

export function runCommand(runner: Runner, workspace: string, { flags = [], ...command }: Command): Promise<void> {
  const { engine, dir, env, lockTimeout, parallelism, varFiles } = runner;
  // The engine puts the user's flags before ours, and takes the last of each. So we leave out what they set.
  const own = (name: string): UserFlag | undefined => flags.findLast((flag) => flag.name === name);
  const timeout = own('lock-timeout');
  const args = command.args({
    lockTimeout: timeout ? undefined : lockTimeout,
    parallelism: own('parallelism') ? undefined : parallelism,
    varFiles: [...varFiles.keys()],
  });
  const name = args.slice(0, args[0] === 'state' || args[0] === 'workspace' ? 2 : 1).join(' ');
  const sources = [...new Set(flags.map(({ variable }) => variable))];
  const wait = timeout ? `${timeout.value} (${timeout.variable})` : `${lockTimeout / 1000}s (lock_timeout)`;

  const attempt = (): Promise<void> => {
    // The engine waits for the lock before it prints its first blank line. After that, such words are a user's.
    let starting = command.shown;
    return spawnEngine(engine, {
      ...command,
      args,
      cwd: dir,
      env: {
        ...env,
        ...command.env,
        ...flagsEnv(name, flags),
        TF_WORKSPACE: workspace,
        TF_DATA_DIR: undefined,
      },
      hint: (command.hint ?? '') + (sources.length > 0 ? `\nIt ran with flags from ${sources.join(' and ')}.` : ''),
      rewrite: (line, stream) => {
        if (starting && stream === 'stdout') {
          starting = line !== '';
          if (kindOfLine(line) === 'waiting for lock') {
            log.line(`Waiting up to ${wait} for the lock on the state...`);
            return undefined;
          }
        }
        let named = line;
        for (const [path, known] of varFiles) named = named.replaceAll(path, known);
        return command.rewrite ? command.rewrite(named, stream) : named;
      },
    });
  };
  return withRetries(attempt, (error) => outcomeIn(error)?.kind === 'race', 8);
}
