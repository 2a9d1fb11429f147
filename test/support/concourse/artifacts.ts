import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { freshDir, read, writeFiles } from '../machine.ts';
import { StepError } from './step-error.ts';

// An artifact is what a step leaves for later steps: a map of files, in the form that `writeFiles` takes.

/** The artifact that holds a copy of a directory. */
export const directory = (dir) => ({ '.': { dir } });

/** The files of several artifacts, each under its name. */
export const mount = (artifacts) =>
  Object.fromEntries(
    Object.entries(artifacts).flatMap(([name, files]) =>
      Object.entries(files).map(([path, content]) => [join(name, path), content]),
    ),
  );

export function readArtifact(artifacts, path) {
  const dir = writeFiles(freshDir(), mount(artifacts));
  if (!existsSync(join(dir, path))) throw new StepError(`file not found: ${path}`);
  return read(dir, path);
}

export function need(artifacts, name) {
  if (!artifacts[name]) throw new StepError(`input not found: ${name}`);
  return artifacts[name];
}

/** The artifacts that a put mounts. `params` must still hold their secrets and loaded variables as `((text))`. */
export function putInputs(artifacts, inputs, params) {
  if (inputs === 'all') return { ...artifacts };
  const names = inputs === 'detect' ? namesIn(params).filter((name) => Object.hasOwn(artifacts, name)) : inputs;
  return Object.fromEntries(names.map((name) => [name, need(artifacts, name)]));
}

/** The first real segment of each string, at any depth. That of an absolute path is empty, and matches nothing. */
function namesIn(value) {
  if (typeof value === 'string') return [value.split('/').find((segment) => segment !== '.' && segment !== '..')];
  return value && typeof value === 'object' ? Object.values(value).flatMap(namesIn) : [];
}
