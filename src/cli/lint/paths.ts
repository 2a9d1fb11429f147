import { join } from 'node:path';
import { inputOf, normalised } from '../../inputs/paths.ts';
import { namesStoredPlan, rulesOf } from '../../options/actions.ts';
import { dig, type Fields, isMap } from '../../runtime/json.ts';
import { hasVariable } from '../variables.ts';

/** Where Concourse mounts a put's inputs. */
const PUT_DIRECTORY = '/tmp/build/put/';

/** A path that an option gives. */
export interface OptionPath {
  readonly level: 'source' | 'params';
  readonly option: string;
  readonly path: string;
  /** The put does not fail without it, but falls back on the saved inputs. */
  readonly hasFallback?: boolean;
}

/** The input that a path lies in. Undefined for a path in the image, or one that is in no single input. */
export function singleInputOf(path: string): string | undefined {
  const first = inputOf(normalised(PUT_DIRECTORY, path));
  return first !== '.' && first !== '..' ? first : undefined;
}

/**
 * The paths that a put reads. That depends on its action, and for some actions on whether the root module is mounted.
 * It leaves out the paths by which `plan_run` finds its plan: `mounts.ts` adds those.
 */
export function pathsRead(source: Fields, params: Fields, isMounted: (path: string) => boolean): OptionPath[] {
  const given = (option: string): OptionPath[] => pathsOf(option, source, params);
  const rules = rulesOf(params);
  // A bare name is looked up on PATH, and a variable most often stands for a path in the image.
  const engine = given('engine_path').filter(({ path }) => path.includes('/') && !hasVariable(singleInputOf(path)));
  const tools = given('tools').filter(({ path }) => !hasVariable(singleInputOf(path)));
  const always = [
    ...(rules.uses.includes('tools') ? tools : []),
    ...(rules.uses.includes('engine') ? engine : []),
    ...(rules.uses.includes('policy') ? given('guard.policy') : []),
    ...(rules.takes.includes('fresh') ? [...pathsOf('fresh', source, {}), ...pathsOf('fresh', {}, params)] : []),
    ...given('env_name_file'),
    ...given('except_file'),
    ...given('plan'),
  ];
  if (!rules.root || namesStoredPlan(params)) return always;
  const variables = [...outputPaths(source, params), ...given('var_files')];
  const ownVariables = variables.filter(({ level }) => level === 'params');
  if (rules.root === 'saved') return [...always, ...ownVariables];

  const [root] = given('terraform_source');
  const extras = [...given('include'), ...given('provision')];
  const beside = [...variables, ...['import_files', 'override_files', 'module_override_files'].flatMap(given)];
  if (root) {
    const plugins = given('plugin_dir')
      .filter(({ path }) => !path.startsWith('/') && !hasVariable(path) && !hasVariable(root.path))
      .map((named) => ({ ...named, path: join(root.path, named.path) }));
    const all = [root, ...beside, ...plugins, ...extras];
    const needsRoot = rules.root === 'mounted' || root.level === 'params' || params.fail_on === 'changes';
    if (needsRoot || isMounted(root.path)) return [...always, ...all];
    // A plain preview is most likely meant to show the repository, if the job has fetched that.
    if (rules.root === 'preferably-mounted' && !params.fail_on)
      return [...always, ...ownVariables, ...all.map(withFallback)];
  }
  return [...always, ...ownVariables, ...extras.map(withFallback)];
}

/** The paths of one option. Its value in params replaces that in source. */
export function pathsOf(option: string, source: Fields, params: Fields): OptionPath[] {
  const own = dig(params, option.split('.'));
  const shared = dig(source, option.split('.'));
  const level = own === undefined ? 'source' : 'params';
  const items = [own ?? shared].flat();
  return items
    .flatMap((item) => (isMap(item) ? [item.src, item.dst, ...taskFiles(item)] : [item]))
    .filter((path) => typeof path === 'string')
    .map((path) => ({ level, option, path }));
}

/** The entries of `vars_from`. One in params replaces that for the same variable in source. */
function outputPaths(source: Fields, params: Fields): OptionPath[] {
  const entriesOf = (level: OptionPath['level'], { vars_from }: Fields): [string, OptionPath][] =>
    Object.entries(isMap(vars_from) ? vars_from : {}).map(([name, path]) => [
      name,
      { level, option: 'vars_from', path: String(path) },
    ]);
  return [...new Map([...entriesOf('source', source), ...entriesOf('params', params)]).values()];
}

function taskFiles({ steps }: Fields): unknown[] {
  return [steps].flat().flatMap((step) => [dig(step, ['script']), dig(step, ['upload', 'from'])]);
}

function withFallback(named: OptionPath): OptionPath {
  return { ...named, hasFallback: true };
}
