import { readFileSync } from 'node:fs';
import { namesIn } from '../runtime/files.ts';

interface Process {
  readonly pid: number;
  readonly parent: number;
  readonly words: string;
}

/**
 * Interrupts the engine that `started` is or runs. A wrapper that does not `exec` would keep the signal to itself.
 * Signalling the whole group would not do: a wrapper may pass the signal on as a second one, or die as `tee` does.
 */
export function interruptEngine(started: number, args: readonly string[]): void {
  const running = processesIn(started).filter(({ words }) => args.every((word) => words.includes(`\0${word}\0`)));
  const isSubshell = ({ parent, words }: Process): boolean =>
    running.some((other) => other.pid === parent && other.words === words);
  const programs = running.filter((each) => !isSubshell(each));
  const depth = ({ parent }: Process): number => {
    const above = running.find(({ pid }) => pid === parent);
    return above ? depth(above) + 1 : 0;
  };
  send(programs.sort((a, b) => depth(b) - depth(a))[0]?.pid ?? started, 'SIGINT');
}

/** Kills the processes that an interrupted engine has left running. */
export function killGroup(started: number): void {
  send(-started, 'SIGKILL');
}

function send(pid: number, signal: NodeJS.Signals): void {
  try {
    process.kill(pid, signal);
  } catch {
    // It has ended.
  }
}

function processesIn(wanted: number): Process[] {
  const ids = namesIn('/proc').filter((name) => /^\d+$/.test(name));
  return ids.flatMap((id) => {
    try {
      const stat = readFileSync(`/proc/${id}/stat`, 'utf8');
      const [, parent = 0, , session = 0] = stat
        .slice(stat.lastIndexOf(')') + 2)
        .split(' ')
        .map(Number);
      if (session !== wanted) return [];
      return { pid: Number(id), parent, words: readFileSync(`/proc/${id}/cmdline`, 'utf8') };
    } catch {
      return [];
    }
  });
}
