import { closeSync, openSync } from 'node:fs';
import { homedir } from 'node:os';
import { basename } from 'node:path';
import { createInterface } from 'node:readline';
import type { Readable } from 'node:stream';
import { stripVTControlCharacters } from 'node:util';
import { execa } from 'execa';
import { atExit } from '../concourse/clean-up.ts';
import { log } from '../concourse/log.ts';
import type { Env } from '../model/engine.ts';
import { Failure } from '../runtime/failure.ts';
import { interruption } from '../runtime/interrupt.ts';
import { DiagnosticsFilter } from '../secrets/diagnostics.ts';
import type { Engine } from './find.ts';
import { type Outcome, outcomeOf } from './outcome.ts';

/** Concourse kills a step 10 s after it asks it to stop. The second interrupt cancels what is still in flight. */
const SECOND_INTERRUPT_MS = 7000;

export interface Invocation {
  readonly args: readonly string[];
  readonly cwd: string;
  readonly env: Env;
  /** Streams to the log, and stops when the step is interrupted. Otherwise the command is silent and runs to its end. */
  readonly shown?: boolean;
  /** Sends standard output to this file. */
  readonly into?: string;
  /** Changes a line before it is logged, or drops it. */
  readonly rewrite?: (line: string, stream: 'stdout' | 'stderr') => string | undefined;
}

export class EngineFailure extends Failure {
  constructor(
    message: string,
    readonly outcome: Outcome,
    /** The state, if the engine could save it nowhere and printed it. */
    readonly dumpedState?: string,
  ) {
    super(message);
  }
}

/** Why the engine failed, if that is what this error is. */
export function outcomeIn(error: unknown): Outcome | undefined {
  return error instanceof EngineFailure ? error.outcome : undefined;
}

/** The one place that starts the engine. Resolves to its standard output. */
export async function spawnEngine(engine: Engine, invocation: Invocation): Promise<string> {
  const { args, cwd, shown = false, into, rewrite = (line) => line } = invocation;
  if (shown) interruption.throwIfAborted();
  const file = into === undefined ? undefined : openSync(into, 'w', 0o600);
  const child = execa(engine.path, args, {
    cwd,
    env: { HOME: homedir(), CHECKPOINT_DISABLE: '1', ...invocation.env, TF_IN_AUTOMATION: '1', TF_INPUT: '0' },
    extendEnv: false,
    stdio: ['ignore', (file ?? 'pipe') as 'pipe', 'pipe'],
    buffer: false,
    reject: false,
    // In a process group of its own, the engine gets our two interrupts and none of the signals sent to our group.
    detached: true,
  });
  if (file !== undefined) closeSync(file);

  const diagnostics = new DiagnosticsFilter();
  const [stdout, stderr] = [[], []] as [string[], string[]];
  const keep = (lines: string[], line: string | undefined): void => {
    const text = line === undefined ? undefined : rewrite(line, lines === stdout ? 'stdout' : 'stderr');
    if (text === undefined) return;
    lines.push(text);
    if (shown) log.line(text);
  };
  const warnings = new DiagnosticsFilter(false);
  const reading = Promise.all([
    eachLine(child.stdout, (line) => keep(stdout, warnings.pass(line))),
    eachLine(child.stderr, (line) => keep(stderr, diagnostics.pass(line))),
  ]);

  let running = true;
  let timer: NodeJS.Timeout | undefined;
  const stop = (): void => {
    child.kill('SIGINT');
    timer = setTimeout(() => child.kill('SIGINT'), SECOND_INTERRUPT_MS);
  };
  if (shown) interruption.addEventListener('abort', stop);
  atExit(() => running && killGroup(child.pid));
  const [result] = await Promise.all([child, reading]);
  running = false;
  interruption.removeEventListener('abort', stop);
  clearTimeout(timer);
  if (timer) killGroup(child.pid);
  if (!result.failed) return stdout.join('\n');
  // An abort's signal can kill an engine that is just starting and is still in our process group. Run it again.
  if (!shown && interruption.aborted && result.signal === 'SIGTERM') return spawnEngine(engine, invocation);

  const errors = stripVTControlCharacters(stderr.join('\n')).trim();
  const command = [basename(engine.path), ...args.slice(0, 2).filter((word) => /^[a-z][a-z-]*$/.test(word))].join(' ');
  const ending = result.signal ?? result.code ?? `exit code ${result.exitCode}`;
  const message = `"${command}" failed (${ending})${shown ? '. Its output above says why.' : `:\n${errors}`}`;
  throw new EngineFailure(message, outcomeOf(stdout.join('\n'), errors), diagnostics.dumpedState);
}

async function eachLine(stream: Readable | null, take: (line: string) => void): Promise<void> {
  if (!stream) return;
  const lines = createInterface({ input: stream, crlfDelay: Number.POSITIVE_INFINITY }).on('line', take);
  await new Promise((resolve) => {
    lines.once('close', resolve);
    stream.once('close', resolve);
  });
}

/** Kills the processes that an interrupted engine has left running. */
function killGroup(pid: number | undefined): void {
  try {
    if (pid) process.kill(-pid, 'SIGKILL');
  } catch {
    // Nothing was left.
  }
}
