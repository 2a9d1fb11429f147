import { basename, dirname, join } from 'node:path';
import { typeOf } from '../../backends/registry.ts';
import { local, remote } from '../../backends/without-client.ts';
import { log } from '../../concourse/log.ts';
import { filesMatching } from '../../config/glob.ts';
import { listText } from '../../inputs/files.ts';
import { isInside, isMounted } from '../../inputs/paths.ts';
import { parseDuration } from '../../runtime/duration.ts';
import { Failure } from '../../runtime/failure.ts';
import type { Fields } from '../../runtime/json.ts';
import { counted, listed } from '../../runtime/text.ts';
import { hasVariable } from '../variables.ts';
import { findCycles, findDependencies } from './dependencies.ts';
import { Names, nameOf, Variables } from './names.ts';
import { openRepository, type Repository } from './repository.ts';
import { completeBackends, type Named, sourceOf } from './sources.ts';
import { findStacks, type Stack } from './stacks.ts';
import { pipelineText } from './write.ts';

interface Flags {
  readonly repo?: string;
  readonly image?: string;
  readonly drift?: string;
}

/** Resolves to a pipeline for all the root modules in a repository. What is left for its user to do goes to the log. */
export async function init(given: string, flags: Flags): Promise<string> {
  const interval = flags.drift === undefined ? undefined : intervalOf(flags.drift);
  const variables = new Variables();
  const image = imageSource(flags.image ?? `${variables.add(['registry'])}/concourse-terraform-resource`);
  const repository = await openRepository(given);
  const git = gitSource(flags.repo ?? repository.origin, variables);

  const found = findStacks(repository).flatMap(adoptable);
  if (found.length === 0) {
    throw new Failure(
      `Found no root module in "${given}". That is a directory of .tf files which no other module calls.`,
    );
  }
  const names = new Names();
  const named = completeBackends(found.map((stack) => withName(stack, repository, names)));
  const stacks = named.map((stack) => ({ ...stack, source: sourceOf(stack, variables) }));
  const dependencies = findDependencies(named);
  const cycles = findCycles(dependencies).map((cycle) => cycle.join(' -> '));
  for (const cycle of cycles) {
    log.warn(
      `These stacks read each other's states in a cycle: ${cycle}. Each apply plans the next, and none can be planned until the one that it reads has a state.`,
    );
  }
  warnOfWhatWorkersLack(named, repository);

  log.line(`Found ${counted(stacks.length, 'root module')}: ${listText(stacks.map(({ path }) => path))}.`);
  if (variables.names.length > 0) {
    log.line(
      `Give these variables to fly set-pipeline, or put them in your credential manager:${listed(variables.names)}`,
    );
  }
  const drift = interval === undefined ? undefined : { timer: names.take('drift-timer'), interval };
  return pipelineText({ stacks, dependencies, cycles, image, git, drift });
}

/** Leaves out a stack that this resource cannot run. One whose state is in a local file has no backend to adopt. */
function adoptable(stack: Stack): Stack[] {
  const { path, backend } = stack;
  if (backend && typeOf(backend) === remote) {
    log.warn(`"${path}" is left out: its "${backend.type}" backend makes and keeps plans on its own server.`);
    return [];
  }
  if (hasVariable(path)) {
    log.warn(`"${path}" is left out: Concourse would take the brackets in that path for a variable.`);
    return [];
  }
  if (backend && typeOf(backend) !== local) return [stack];
  log.warn(
    `"${path}" keeps its state in a local file, which no worker has. Move it with "terraform init -migrate-state", and run this again.`,
  );
  return [{ ...stack, backend: undefined }];
}

function withName(stack: Stack, { dir }: Repository, names: Names): Named {
  const wanted = nameOf(stack.path === '.' ? basename(dir) : stack.path);
  const name = names.take(wanted, ['-source', '-state']);
  if (name !== wanted)
    log.warn(`"${stack.path}" is called "${name}", because "${wanted}" would clash with another stack's name.`);
  return { ...stack, name };
}

function warnOfWhatWorkersLack(stacks: readonly Named[], { dir, ignored }: Repository): void {
  const paths = new Set(stacks.map(({ path }) => path));
  const unshared = [...ignored].filter((file) => paths.has(dirname(file)) && /\.(tf|tofu|tfvars)(\.json)?$/.test(file));
  if (unshared.length > 0) {
    log.warn(`Git ignores ${listText(unshared)}, so no worker has that. Commit it, or give its values in "vars".`);
  }
  const personal = stacks
    .flatMap(({ backend }) => Object.keys(backend?.config ?? {}))
    .filter((key) => /^profile$|_(files?|paths?)$/.test(key));
  if (personal.length > 0) {
    log.warn(
      `These backend settings name a profile or a file, which a worker may not have: ${[...new Set(personal)].join(', ')}.`,
    );
  }
  for (const { name, path, watched, filesRead, usesWorkspaces } of stacks) {
    if (usesWorkspaces) {
      log.warn(
        `"${path}" uses terraform.workspace. If its state is not in "default", set env_name in "${name}" to its workspace.`,
      );
    }
    const outside = filesRead.filter((file) => isMounted(dir, file) && !watched.some((place) => isInside(place, file)));
    if (outside.length > 0)
      log.warn(
        `"${path}" also reads ${listText(outside)}. To plan when that changes, add it to the paths of "${name}-source".`,
      );
    const files = filesMatching(join(dir, path), '{,*/}*.tfvars{,.json}').filter(
      (file) => !/(^|[/.])(terraform|auto)\.tfvars/.test(file),
    );
    if (files.length > 0)
      log.warn(
        `"${path}" has ${listText(files)}, which the engine does not read by itself. If you pass that with -var-file, add it to var_files in "plan-${name}".`,
      );
  }
}

/** In the time resource's units, which end at hours. */
function intervalOf(text: string): string {
  const milliseconds = /^(\d+(\.\d+)?[dhms])+$/.test(text) ? parseDuration(text) : 0;
  if (milliseconds < 1000) throw new Failure(`--drift: "${text}" is no interval. Give one such as 30m, 6h or 1d.`);
  return text.replace(/([\d.]+)d/g, (_, days) => `${days * 24}h`);
}

function imageSource(image: string): Fields {
  const [, repository, tag] = /^([^\s@]+?)(?::(\w[\w.-]*))?$/.exec(image) ?? [];
  if (!repository)
    throw new Failure(
      `--image: "${image}" is no image. Give a repository and perhaps a tag, such as registry.example.com/terraform:1.0.`,
    );
  return { repository, ...(tag && { tag }) };
}

/** A password or a token in the address stays out of the pipeline. */
function gitSource(uri: string | undefined, variables: Variables): Fields {
  if (uri === undefined) return { uri: variables.add(['repo_uri']) };
  if (uri.trim() === '') throw new Failure('--repo is empty. Give the address of the repository.');
  const bare = uri.replace(/^(https?:\/\/)[^/]*@/i, '$1');
  if (bare !== uri)
    return { uri: bare, username: variables.add(['repo_username']), password: variables.add(['repo_password']) };
  return { uri, ...(/^ssh:\/\/|^[\w.-]+@[\w.-]+:/.test(uri) && { private_key: variables.add(['repo_private_key']) }) };
}
