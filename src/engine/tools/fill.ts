import {
  chmodSync,
  cpSync,
  existsSync,
  mkdirSync,
  readdirSync,
  realpathSync,
  renameSync,
  rmSync,
  statSync,
  writeFileSync,
} from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { TOOLS_MARKER } from '../../model/engine.ts';
import { Failure } from '../../runtime/failure.ts';
import { isDirectory, isFile } from '../../runtime/files.ts';
import { DEFAULT_TOOLS, findTools, TOOLS_FORMAT } from './directory.ts';

/** Makes `dir` a tools directory, unless it is one, and gives its real path. */
export function createTools(dir: string): string {
  const filled = findTools(dir, process.cwd());
  if (filled) return filled;
  if (isFile(dir)) throw new Failure(`"${dir}" is a file, and must be a directory.`);
  mkdirSync(dir, { recursive: true });
  // A tools directory is left out of every stored plan, so it must hold nothing else. The one in the image is no input.
  const [other] = readdirSync(dir).filter((name) => !/^(\.git(ignore|keep)|lost\+found)$/.test(name));
  if (other && resolve(dir) !== DEFAULT_TOOLS)
    throw new Failure(
      `"${dir}" holds other files, such as "${other}". Name a new or empty directory first, and then the root modules.`,
    );
  writeFileSync(join(dir, TOOLS_MARKER), `${JSON.stringify({ format: TOOLS_FORMAT })}\n`);
  // Inside a checkout, it would make each plan's commit count as edited.
  if (!existsSync(join(dir, '.gitignore'))) writeFileSync(join(dir, '.gitignore'), '*\n');
  return realpathSync(dir);
}

/** Copies a file or a directory so that it appears whole or not at all, and so that every user can read it. */
export function place(from: string, to: string): void {
  const partial = `${to}.partial`;
  mkdirSync(dirname(to), { recursive: true });
  rmSync(partial, { recursive: true, force: true });
  cpSync(from, partial, { recursive: true, dereference: true });
  const inside = isDirectory(partial) ? readdirSync(partial, { recursive: true, encoding: 'utf8' }) : [];
  for (const path of [partial, ...inside.map((name) => join(partial, name))]) {
    chmodSync(path, statSync(path).mode & 0o100 ? 0o755 : 0o644);
  }
  rmSync(to, { recursive: true, force: true });
  renameSync(partial, to);
}
