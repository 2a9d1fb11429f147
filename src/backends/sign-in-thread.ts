// AWS's and Google's libraries look for credentials in `process.env`, and hand it to the programs that they start. So
// they run in a thread whose `process.env` is one resource's `env`, and no resource sees the secrets of another.

import { once } from 'node:events';
import { join } from 'node:path';
import { parentPort, Worker, workerData } from 'node:worker_threads';
import type { Env } from '../model/engine.ts';
import { messageOf } from '../runtime/failure.ts';
import { filterMap } from '../runtime/json.ts';

/** The build makes a file of each, beside the executables' bundles. */
type Thread = 'aws-thread' | 'google-thread';

export async function signInOnThread<Request, Answer>(thread: Thread, request: Request, env: Env): Promise<Answer> {
  const worker = new Worker(join(__dirname, `${thread}.js`), {
    workerData: request,
    // NODE_OPTIONS is meant for the user's own programs, and a thread would obey it.
    env: filterMap(env, (name, value) => value !== undefined && name !== 'NODE_OPTIONS'),
    // Only the step's answer may reach our stdout.
    stdout: true,
  });
  try {
    const [answer] = await once(worker, 'message');
    return answer;
  } finally {
    await worker.terminate();
  }
}

/** The thread's side. A failure ends the thread, and `signInOnThread` throws its message. */
export function serveSignIn<Request, Answer>(signIn: (request: Request, env: Env) => Promise<Answer>): void {
  // The libraries' notices of deprecation are for us, and not for a build's log.
  process.removeAllListeners('warning');
  signIn(workerData, process.env).then(
    (answer) => parentPort?.postMessage(answer),
    (error) => Promise.reject(new Error(messageOf(error))),
  );
}
