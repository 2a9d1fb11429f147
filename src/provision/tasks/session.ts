// One `sh -s`, on a host or in the container. Its script travels on standard input, so that no value is in an argument
// and the account's login shell, which need not be a POSIX one, has nothing to parse.
import { randomBytes } from 'node:crypto';
import type { Writable } from 'node:stream';
import { eachLine } from '../../concourse/lines.ts';

/** Between asking the processes of a step to stop, and killing them. */
const GRACE_SECONDS = 3;
/** How many of the lines that came in place of our script's are kept for the error. */
const KEPT_LINES = 5;

export interface Script {
  readonly body: string;
  /** What the body reads on standard input. */
  readonly input?: () => NodeJS.ReadableStream;
  readonly onLine: (line: string) => void;
}

/** A process that should be `sh -s`. A forced command in `authorized_keys` makes it something else. */
export interface Shell {
  readonly stdin: Writable;
  readonly outputs: readonly AsyncIterable<Buffer>[];
  /** Resolves when it is gone. There is no exit code if it was killed, or the connection dropped. */
  readonly exitCode: Promise<number | undefined>;
}

export type Ending =
  | { readonly kind: 'exited'; readonly code: number }
  | { readonly kind: 'cut off' }
  | { readonly kind: 'not run'; readonly code: number; readonly said: string };

/**
 * The script itself reports that it has begun, and how it ended. The shell's exit code does not prove that it ran, and
 * the shell's output stays open for as long as any child lives.
 */
export function runScript(shell: Shell, { body, input, onLine }: Script): Promise<Ending> {
  const id = randomBytes(12).toString('hex');
  const report = new RegExp(`${id} (?:begun|ended (\\d+))$`);
  let stage: 'starting' | 'running' | 'over' = 'starting';
  const said: string[] = [];

  return new Promise((resolve, reject) => {
    const take = (line: string): void => {
      if (stage === 'over') return;
      const found = report.exec(line);
      const text = line.slice(0, found?.index);
      if (text !== '' || !found) onLine(text);
      if (!found) {
        if (stage === 'starting' && text.trim() !== '' && said.length < KEPT_LINES) said.push(text.trim());
      } else if (found[1] === undefined) {
        stage = 'running';
        // Only now has the shell read all of its script, and cannot take the input for more of it.
        input?.().on('error', reject).pipe(shell.stdin);
      } else {
        stage = 'over';
        resolve({ kind: 'exited', code: Number(found[1]) });
      }
    };
    const reading = shell.outputs.map((output) => eachLine(output, take).catch(() => {}));
    void Promise.all([shell.exitCode, ...reading]).then(([code]) => {
      const ran = stage !== 'starting' || code === undefined;
      resolve(ran ? { kind: 'cut off' } : { kind: 'not run', code, said: said.join(' ') });
    });
    shell.stdin.on('error', () => {}).write(input ? receiving(body, id) : supervised(body, id));
  });
}

/** A body that reads its input ends by itself when we go away. */
function receiving(body: string, id: string): string {
  return `{
echo "${id} begun"
(
${body}
) 2>&1
echo "${id} ended $?"
exit
}
`;
}

/**
 * The shell reads all between the braces before it runs any of it. A watchdog then waits for standard input to close,
 * which happens on a timeout, on an abort or if we are killed, and ends what the body has started: its process group,
 * and on Linux whatever has left the group and still has CONCOURSE_STEP.
 *
 * The output goes through `cat`. When we have gone, a second `cat` takes over, so that a service which the body has
 * left running does not die of a closed pipe.
 */
function supervised(body: string, id: string): string {
  return `{
echo "${id} begun"
exec 3<&0 </dev/null
(
  while read -r _; do :; done <&3
  trap '' HUP PIPE TERM
  strays() { grep -l CONCOURSE_STEP=${id} /proc/[0-9]*/environ | cut -d/ -f3; }
  { kill -TERM 0 $(strays); sleep ${GRACE_SECONDS}; kill -KILL $(strays) 0; } 4>&2 2>/dev/null
) >/dev/null &
concourse_watchdog=$!
exec 3<&-
{
(
export CONCOURSE_STEP=${id}
${body}
)
concourse_status=$?
kill "$concourse_watchdog"
echo "${id} ended $concourse_status"
} 2>&1 | {
  exec 3<&0
  (trap '' HUP PIPE TERM; cat -u; exec cat >/dev/null) <&3 2>/dev/null &
}
exit
}
`;
}
