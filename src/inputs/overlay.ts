import {
  chmodSync,
  cpSync,
  lstatSync,
  mkdirSync,
  readdirSync,
  renameSync,
  rmdirSync,
  rmSync,
  writeFileSync,
} from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { atExit } from '../concourse/clean-up.ts';
import { codeOf } from '../runtime/failure.ts';
import { scratchPath } from '../runtime/scratch.ts';

/** The prefix of every file that we generate. It sorts last, so that our overrides come after the user's. */
export const GENERATED = '~concourse-terraform_';

/** `init` makes these anew, and we put the backend's credentials beside them. */
const IN_DATA_DIRECTORY = /(^|\/)\.terraform\/(providers(\/|$)|terraform\.tfstate$|environment$|concourse-)/;

/** Whether every put makes this file for itself. It is then no part of a plan. */
export function isGenerated(path: string): boolean {
  return basename(path).startsWith(GENERATED) || IN_DATA_DIRECTORY.test(path);
}

/** Our changes to the step's inputs, which are undone when it ends. We work in place, so that relative paths still work. */
export class Overlay {
  private readonly steps: (() => void)[] = [];
  private readonly claimed = new Set<string>();

  constructor() {
    atExit(() => this.undo());
  }

  /** Clears `path`. What was there at first comes back at the end, in place of whatever is there then. */
  claim(path: string): void {
    if (this.claimed.has(path)) {
      rmSync(path, { recursive: true, force: true });
      return;
    }
    this.claimed.add(path);
    const aside = lstatSync(path, { throwIfNoEntry: false }) && scratchPath('aside');
    if (aside) move(path, aside);
    this.steps.push(() => {
      rmSync(path, { recursive: true, force: true });
      if (!aside) return;
      mkdirSync(dirname(path), { recursive: true });
      move(aside, path);
    });
  }

  write(path: string, content: string | Uint8Array): void {
    mkdirSync(dirname(path), { recursive: true });
    this.claim(path);
    writeFileSync(path, content, { mode: 0o600 });
  }

  /** Moves the contents of one directory into another, except onto the paths in `keep`. It follows no link. */
  merge(from: string, to: string, keep: ReadonlySet<string>): void {
    for (const entry of readdirSync(from, { withFileTypes: true })) {
      const source = join(from, entry.name);
      const target = join(to, entry.name);
      if (keep.has(target)) continue;
      if (entry.isDirectory()) {
        this.makeDirectory(target, lstatSync(source).mode);
        this.merge(source, target, keep);
      } else {
        this.claim(target);
        move(source, target);
      }
    }
  }

  rename(from: Buffer, to: Buffer): void {
    renameSync(from, to);
    this.steps.push(() => lstatSync(to, { throwIfNoEntry: false }) && renameSync(to, from));
  }

  undo(): void {
    this.claimed.clear();
    for (const step of this.steps.splice(0).reverse()) step();
  }

  /** A new directory stays if the engine or a provisioner has put files of its own there. */
  private makeDirectory(path: string, mode: number): void {
    const present = lstatSync(path, { throwIfNoEntry: false });
    if (present?.isDirectory()) return;
    if (present) this.claim(path);
    mkdirSync(path);
    chmodSync(path, mode | 0o700);
    this.steps.push(
      () => lstatSync(path, { throwIfNoEntry: false }) && readdirSync(path).length === 0 && rmdirSync(path),
    );
  }
}

function move(from: string, to: string): void {
  try {
    renameSync(from, to);
  } catch (error) {
    // Concourse mounts each input as a volume of its own.
    if (codeOf(error) !== 'EXDEV') throw error;
    cpSync(from, to, { recursive: true, verbatimSymlinks: true, preserveTimestamps: true });
    rmSync(from, { recursive: true });
  }
}
