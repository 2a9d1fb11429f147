import { join } from 'node:path';
import { stripVTControlCharacters } from 'node:util';
import { execa } from 'execa';
import { cleanEnv, freshDir, linesOf, project, read, script, tool, writeFiles } from './machine.ts';

export const ENGINES = ['terraform', 'opentofu'];
let builds = 0;

/** Starts one of the built executables as Concourse would: in a fresh directory, in a build of its own. */
export function start(
  step,
  request,
  { inputs = {}, env = {}, concourse = true, wrapper = [], dir = freshDir(), dist = join(project, 'dist') } = {},
) {
  writeFiles(dir, inputs);
  const id = String(++builds);
  const build = {
    BUILD_ID: id,
    BUILD_NAME: id,
    BUILD_JOB_NAME: 'deploy',
    BUILD_PIPELINE_NAME: 'web',
    BUILD_TEAM_NAME: 'main',
    ...(concourse && { ATC_EXTERNAL_URL: 'https://ci.example.com' }),
  };
  const [command, ...args] = [...wrapper, join(dist, step), ...(step === 'check' ? [] : [dir])];
  const child = execa(command, args, {
    input: typeof request === 'string' ? request : JSON.stringify(request),
    cwd: '/',
    env: { ...cleanEnv(), ...(step === 'check' ? {} : build), ...env },
    extendEnv: false,
    detached: true,
    forceKillAfterDelay: false,
    reject: false,
  });
  let soFar = '';
  child.stderr.on('data', (chunk) => {
    soFar += chunk;
  });
  const done = child.then(({ exitCode, stdout, stderr }) => {
    const answer = exitCode === 0 ? JSON.parse(stdout) : undefined;
    return {
      code: exitCode,
      stdout,
      answer,
      dir,
      build: id,
      colouredLog: stderr,
      log: stripVTControlCharacters(stderr),
      version: answer?.version,
      metadata: Object.fromEntries((answer?.metadata ?? []).map(({ name, value }) => [name, value])),
      file: (name) => read(dir, name),
      json: (name) => JSON.parse(read(dir, name)),
    };
  });
  return { child, dir, done, build: id, log: () => stripVTControlCharacters(soFar) };
}

export async function succeeds({ done }) {
  const result = await done;
  if (result.code !== 0) throw new Error(`The step failed:\n${result.log}`);
  return result;
}

/** Every refusal prints a message, no stack and no answer. */
export async function fails({ done }) {
  const result = await done;
  if (result.code === 0) throw new Error(`The step succeeded:\n${result.log}`);
  if (result.stdout !== '' || /This is a bug|\n +at .*\.js:/.test(result.log)) {
    throw new Error(`The step failed badly:\n${result.stdout}${result.log}`);
  }
  return { ...result, error: result.log.slice(result.log.lastIndexOf('\nError: ') + 1) };
}

/** A resource in a pipeline. Its environment is `prod`, unless `settings` say otherwise. */
export function resource(backend, settings = {}) {
  const source = { env_name: 'prod', ...backend.source, ...settings };
  const concourse = Boolean(source.backend_type);
  const out = (params, inputs = {}, options = {}) =>
    start('out', { source, params }, { inputs, concourse, ...options });
  const into = (version, params) => start('in', { source, version, params }, { concourse });
  const self = {
    backend,
    source,
    with: (more) => resource(backend, { ...settings, ...more }),
    check: async (version) => (await succeeds(start('check', { source, version }))).answer,
    failedCheck: () => fails(start('check', { source })),
    get: (version, params) => succeeds(into(version, params)),
    failedGet: (version, params) => fails(into(version, params)),
    startPut: out,
    put: (...args) => succeeds(out(...args)),
    failedPut: (...args) => fails(out(...args)),
    /** Applies the configuration in `repo`. */
    apply: (inputs, params, options) => self.put({ terraform_source: 'repo', ...params }, inputs, options),
    failedApply: (inputs, params, options) => self.failedPut({ terraform_source: 'repo', ...params }, inputs, options),
    /** A plan job's put, and the get of the job that follows. `inputs` is what that job then gives its put. */
    plan: async (inputs, params, options) => {
      const put = await self.apply(inputs, { plan_only: true, ...params }, options);
      const got = await self.get(put.version);
      return { ...got, put, id: put.version.plan_id, inputs: { infra: { dir: got.dir } } };
    },
    applyPlan: (plan, params, inputs, options) =>
      self.put({ plan: 'infra', ...params }, { ...plan.inputs, ...inputs }, options),
    refusePlan: (plan, params, inputs, options) =>
      self.failedPut({ plan: 'infra', ...params }, { ...plan.inputs, ...inputs }, options),
    outputs: async ({ version }) => (await self.get(version)).json('metadata'),
  };
  return self;
}

export const repo = (main, more = {}) => ({ 'repo/main.tf': main, ...more });

/** One resource, and one output that shows its value. */
export const holding = (value) =>
  repo(`resource "terraform_data" "it" { input = "${value}" }\noutput "value" { value = terraform_data.it.output }\n`);

/** A resource that runs a shell command when it is created, or with `when` destroyed. */
export const running = (name, command, more = '', when = 'create') => `resource "terraform_data" "${name}" {
  ${more}
  provisioner "local-exec" {
    when    = ${when}
    command = ${JSON.stringify(command)}
  }
}
`;

/** A file outside every step's directory, in which commands leave a line each. */
export function trace() {
  const path = join(freshDir(), 'trace');
  return { path, lines: () => linesOf(path), echo: (text) => `echo "${text}" >> ${path}` };
}

/** An `engine_path` that notes each command. `before` is shell text that runs first. */
export function watchedEngine(before = '', engine = tool('terraform')) {
  const calls = trace();
  const dir = writeFiles(freshDir(), { engine: script(`${calls.echo('$*')}\n${before}\nexec ${engine} "$@"`) });
  return {
    path: join(dir, 'engine'),
    calls: calls.lines,
    commands: () => calls.lines().map((line) => line.split(' ')[0]),
  };
}
