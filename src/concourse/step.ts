import { Failure } from '../runtime/failure.ts';
import { interrupt, interruption } from '../runtime/interrupt.ts';
import { log } from './log.ts';
import { type Request, readRequest } from './request.ts';

/** Concourse kills a step 10 s after it asks it to stop. Leaving just before that lets the clean-up run. */
const LAST_MOMENT_MS = 9300;
const SIGNALS = ['SIGTERM', 'SIGINT', 'SIGHUP'] as const;

let patient = false;

/** From now on a signal lets the engine save its state, and the run be recorded, before the process ends. */
export function stopGracefully(): void {
  patient = true;
}

/** Speaks the resource protocol: a request on standard input, one JSON value on standard output, the log on standard error. */
export function runStep(step: (request: Request) => Promise<unknown>): Promise<never> {
  return runProgram(async () => JSON.stringify(await step(await readRequest())));
}

/** Prints what `main` resolves to, or why it failed, and exits. */
export async function runProgram(main: () => Promise<string | undefined>): Promise<never> {
  // The AWS SDK announces that it will drop Node 20, which is nothing that a pipeline's user can act on.
  process.removeAllListeners('warning');
  // A log that nobody reads any more must not stop an apply.
  for (const stream of [process.stdout, process.stderr]) stream.on('error', () => {});
  for (const signal of SIGNALS) process.on(signal, onSignal);
  try {
    const answer = await main();
    interruption.throwIfAborted();
    if (answer !== undefined) process.stdout.write(`${answer}\n`);
  } catch (error) {
    log.error(describe(error));
    return exit(1);
  }
  return exit(0);
}

function describe(error: unknown): string {
  if (!(error instanceof Error)) return String(error);
  const expected = error instanceof Failure || 'syscall' in error;
  const text = expected ? error.message : `This is a bug in concourse-terraform-resource.\n${error.stack}`;
  return interruption.aborted && error !== interruption.reason ? `${interruption.reason.message}\n${text}` : text;
}

function onSignal(): void {
  if (!patient) process.exit(1);
  if (!interruption.aborted) log.warn('Aborting. The engine gets a few seconds to save its state and unlock.');
  interrupt('The step was aborted.');
  setTimeout(() => {
    log.error('The step was aborted, and ran out of time to finish. The next put will say what was left undone.');
    process.exit(1);
  }, LAST_MOMENT_MS);
}

async function exit(code: number): Promise<never> {
  for (const stream of [process.stdout, process.stderr]) await new Promise((resolve) => stream.write('', resolve));
  process.exit(code);
}
