import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import pRetry from 'p-retry';
import { log, orWarn } from '../../concourse/log.ts';
import { COMMANDS } from '../../engine/find.ts';
import type { Workplace } from '../../environment/working-directory.ts';
import { inTurn } from '../../flow/job.ts';
import type { Turn } from '../../history/lease.ts';
import { EncryptedState, headOf, isSameState, parseState, type State } from '../../model/state.ts';
import { Failure, messageOf } from '../../runtime/failure.ts';
import { interruption } from '../../runtime/interrupt.ts';
import { atExit, scratchFile } from '../../runtime/scratch.ts';

/** Starts the name of the directory in which a state is left when nothing else will take it. */
export const UNSAVED = 'unsaved-state-';
/** The lock may be one that the failed engine could not release, so waiting long for it is no use. */
const BRIEFLY = '-lock-timeout=2s';

/** Sees to a state that the engine could not write: into the backend, else into the store, else into the container. */
export async function secureState(
  place: Workplace,
  turn: Turn,
  id: string,
  text: string,
  before: State | undefined,
): Promise<void> {
  const { env } = place.job;
  let safe = false;
  // Also if the step is aborted while it tries.
  atExit(() => safe || leaveInContainer(place, id, text));
  log.heading('Saving the state that the engine could not write');
  const push = async (): Promise<void> => place.workdir.pushState(env.workspace, await plainFile(place, text), BRIEFLY);
  const pushed = await orWarn('The backend still refuses it', async () => {
    interruption.throwIfAborted();
    await pRetry(push, { retries: 2, signal: interruption });
    return true;
  });
  if (pushed) {
    safe = true;
    return log.line('The state is now in the backend. Nothing was lost.');
  }
  await orWarn('The store refuses it too', async () => {
    const digest = await env.history.save({ id, kind: 'state' }, scratchFile('errored.tfstate', text));
    const over = headOf(await place.state().catch(() => before));
    await turn.update((journal) => Object.assign(journal, { unsaved: { id, digest, over } }));
    safe = true;
    log.line(
      `The state is kept in ${env.history.locate({ id, kind: 'state' })}. The next put restores it before it plans.`,
    );
  });
}

/** Puts a kept state into the backend, or stops. No plan may be made from a state that lacks resources. */
export async function restoreState(place: Workplace, turn: Turn | undefined): Promise<void> {
  const { put, env } = place.job;
  const { unsaved } = await env.history.current();
  if (!unsaved) return;
  if (put.action.kind === 'preview' || !place.inputs.configuration) {
    return log.warn(
      `Run ${unsaved.id} could not write its state, so the backend's is out of date. The next plan or apply restores it.`,
    );
  }
  if (!turn) return inTurn(place.job, (own) => restoreState(place, own));

  log.heading(`Restoring the state that run ${unsaved.id} could not write`);
  const name = { id: unsaved.id, kind: 'state' } as const;
  const stored = await env.history.load(name, unsaved.digest);
  const file = stored && (await plainFile(place, readFileSync(stored, 'utf8')));
  const [kept, current] = [file ? parseState(readFileSync(file, 'utf8'), env.name) : undefined, await place.state()];
  const present = new Set(current?.instances.map(({ address }) => address));
  const lacking = (kept?.instances ?? []).map(({ address }) => address).filter((address) => !present.has(address));
  if (!file) log.warn(`${env.history.locate(name)} has been deleted, so the backend's state is used as it is.`);
  else if (isSameState(current, unsaved.over)) {
    await place.workdir.pushState(env.workspace, file);
    log.line('The state is now in the backend.');
  } else if (lacking.length === 0) log.line('The backend already has all of its resources.');
  else {
    throw new Failure(
      `Run ${unsaved.id} could not write the state of "${env.name}", and the backend's state has changed since, so ` +
        `neither can replace the other. The backend's lacks:\n${lacking.map((address) => `  ${address}\n`).join('')}` +
        `The other is in ${env.history.locate(name)}. Import those resources, or delete that object to go on without them.`,
    );
  }
  await turn.update((journal) => Object.assign(journal, { unsaved: undefined, unsettled: true }));
}

/** OpenTofu encrypts `errored.tfstate` as it does any state, and yet pushes only plain files. */
async function plainFile(place: Workplace, text: string): Promise<string> {
  try {
    parseState(text, place.job.env.name);
    return scratchFile('errored.tfstate', text);
  } catch (error) {
    if (!(error instanceof EncryptedState)) throw new Failure(`The kept state cannot be read: ${messageOf(error)}`);
  }
  await place.useCopyOf(text);
  const state = await place.workdir.pullState(place.job.env.workspace);
  await place.connect();
  return scratchFile('errored.tfstate', state?.text ?? '');
}

function leaveInContainer({ job: { put, env } }: Workplace, id: string, text: string): void {
  const file = join(put.dir, UNSAVED + id, 'errored.tfstate');
  mkdirSync(join(file, '..'), { recursive: true });
  writeFileSync(file, text, { mode: 0o600 });
  const build = process.env.BUILD_ID;
  const remotely = build ? `fly -t <target> intercept --build ${build} --step-type put -- ` : '';
  log.error(
    `The only copy of the state of "${env.name}" is ${file}. Before any other put runs, fetch it, and push it from a ` +
      'checkout that is initialised on the same backend:\n' +
      `  ${remotely}cat ${file} > errored.tfstate\n` +
      `  TF_WORKSPACE='${env.workspace}' ${COMMANDS[put.source.engine]} state push errored.tfstate`,
  );
}
