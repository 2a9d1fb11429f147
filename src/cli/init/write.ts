// The text of the pipeline.

import { join } from 'node:path';
import type { Fields } from '../../runtime/json.ts';
import { Alias, Anchors, shareSources } from './anchors.ts';
import type { Dependencies } from './dependencies.ts';
import { groupsOf } from './groups.ts';
import { Names } from './names.ts';
import type { Named } from './sources.ts';
import { entries, entry, flow } from './yaml-text.ts';

export interface Blueprint {
  readonly stacks: readonly (Named & { readonly source: Fields })[];
  readonly dependencies: Dependencies;
  readonly cycles: readonly string[];
  /** The `source` of the resource type, and what all git resources share. */
  readonly image: Fields;
  readonly git: Fields;
  readonly drift: { readonly timer: string; readonly interval: string } | undefined;
}

export function pipelineText(blueprint: Blueprint): string {
  const { stacks, dependencies, cycles, image, git, drift } = blueprint;
  const names = new Names();
  const anchors = new Anchors(names);
  const gits = anchors.share(
    'repository',
    stacks.map(() => git),
  );
  const sources = shareSources(
    stacks.map(({ source }) => source),
    anchors,
  );
  const read = new Set([...dependencies.values()].flat());

  const resources = stacks.flatMap((stack, index) => {
    const { name, backend, watched, unwatched } = stack;
    const paths = {
      paths: watched.map(pathspec),
      ...(unwatched.length > 0 && { ignore_paths: unwatched.map(pathspec) }),
    };
    const anchor = read.has(name) ? names.take(name.replace(/[^\w-]/g, '_')) : undefined;
    const own = [
      ...resource(`${name}-source`, 'git', { ...gits[index], ...paths }),
      ...(backend
        ? []
        : [
            '  # Its state is in a local file. Move that to a backend first, or the plan will create everything again.',
          ]),
      ...resource(name, 'terraform', sources[index], anchor),
    ];
    if (!anchor) return [own];
    const note =
      [...read][0] === name ? ['  # Never put, so its versions are only states, and a plan starts no other plan.'] : [];
    return [[...own, ...note, ...resource(`${name}-state`, 'terraform', { '<<': new Alias(anchor), track: 'states' })]];
  });
  const timer = drift ? [resource(drift.timer, 'time', { interval: drift.interval })] : [];
  const jobs = stacks.flatMap((stack) => jobsOf(stack, blueprint));
  const groups = groupsOf(stacks).map(({ name, stacks: members }) => [
    `  - name: ${flow(name)}`,
    '    jobs: [',
    ...members.map((stack, index) => {
      const own = jobsOf(stack, blueprint).map((job) => flow(job.name));
      return `      ${own.join(', ')}${index < members.length - 1 ? ',' : ']'}`;
    }),
  ]);
  const shared = [...anchors.maps].flatMap(([name, map]) => [`  ${name}: &${name}`, ...entries(4, map)]);

  const parts = [
    [
      '# A commit starts plan-<stack>, whose log ends with the plan. Read it there, and then start apply-<stack>,',
      '# which applies exactly that plan or refuses. "env_name: default" adopts the state that each stack already has.',
      '# Credentials for providers go under "env", beside "env_name".',
      ...(drift ? ['# drift-<stack> goes red when something was changed by hand. It changes nothing.'] : []),
      ...cycles.map((cycle) => `# These stacks read each other's states in a cycle: ${cycle}`),
    ],
    ['resource_types:', ...resource('terraform', 'registry-image', image)],
    shared.length > 0 ? ['# Concourse ignores this key. It only holds the anchors.', 'shared:', ...shared] : [],
    ...section('resources', [...timer, ...resources]),
    ...section(
      'jobs',
      jobs.map(({ lines }) => lines),
    ),
    ...section('groups', groups),
  ];
  return parts.flatMap((lines) => (lines.length > 0 ? [lines.join('\n')] : [])).join('\n\n');
}

function jobsOf({ name, path }: Named, { dependencies, drift }: Blueprint): { name: string; lines: string[] }[] {
  const source = `${name}-source`;
  const states = (dependencies.get(name) ?? []).map((other) => `${other}-state`);
  const terraform_source = join(source, path);
  const job = (verb: string, gets: readonly Fields[], put: Fields) => ({
    name: `${verb}-${name}`,
    lines: [
      `  - name: ${flow(`${verb}-${name}`)}`,
      '    serial: true',
      '    plan:',
      ...gets.map((get) => `      - ${flow(get)}`),
      `      - put: ${flow(name)}`,
      ...entries(8, put),
    ],
  });
  // With a fetched state among its inputs, the put knows that state's sensitive outputs, and masks them.
  const inputs = states.length > 0 && { inputs: [source, ...states] };
  const gets = (trigger: boolean): Fields[] => [source, ...states].map((get) => ({ get, ...(trigger && { trigger }) }));
  const jobs = [
    job('plan', gets(true), { ...inputs, params: { terraform_source, plan_only: true } }),
    job('apply', [{ get: name, passed: [`plan-${name}`] }], { params: { plan: name } }),
  ];
  if (!drift) return jobs;
  // An adopted state has no saved inputs until its first apply, so this plans from the repository.
  const params = { terraform_source, action: 'preview', fail_on: 'drift' };
  return [...jobs, job('drift', [{ get: drift.timer, trigger: true }, ...gets(false)], { ...inputs, params })];
}

function resource(name: string, type: string, source: unknown, anchor?: string): string[] {
  return [`  - name: ${flow(name)}`, `    type: ${type}`, ...entry(4, 'source', source, anchor)];
}

function section(key: string, [first, ...rest]: readonly string[][]): string[][] {
  return first ? [[`${key}:`, ...first], ...rest] : [];
}

/** The git resource passes its `paths` through a shell, unquoted. So a wildcard stands in for what a shell would misread. */
function pathspec(path: string): string {
  const safe = path.replace(/[^\p{L}\p{N}_./@+,=%-]/gu, (character) => '?'.repeat(Buffer.byteLength(character)));
  // A pattern, unlike a plain path, does not cover what lies within a directory.
  return safe === path ? path : `${safe}${/\.(tf|tofu|tfvars|json)$/.test(path) ? '' : '/*'}`;
}
