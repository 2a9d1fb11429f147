import { join } from 'node:path';
import { execa } from 'execa';
import { parse } from 'yaml';
import { s3 } from './backends.ts';
import { freshDir, read, unique, writeFiles } from './machine.ts';
import { start } from './resource.ts';

const same = (a, b) => JSON.stringify(a) === JSON.stringify(b);

function fill(value, variables) {
  if (Array.isArray(value)) return value.map((item) => fill(item, variables));
  if (value && typeof value === 'object') {
    return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, fill(item, variables)]));
  }
  if (typeof value !== 'string') return value;
  const whole = /^\(\(([^()]+)\)\)$/.exec(value)?.[1];
  return variables[whole] ?? value.replace(/\(\(([^()]+)\)\)/g, (text, name) => variables[name] ?? text);
}

/**
 * Plays a pipeline against the built executables, by Concourse's rules for the order of versions, `passed`, triggers,
 * the implicit get and a put's inputs. Resources of other types hold whatever the test pushes to them.
 */
export class Concourse {
  builds = [];
  /** What was put to resources of other types. */
  sent = [];
  private readonly resources = new Map();
  private readonly jobs;

  /** Up to version 7 a put mounts every input. From 8 it mounts those that its params name. */
  constructor(
    file,
    variables = {},
    private readonly settings: { major?: number; folder?: string } = {},
  ) {
    const pipeline = fill(parse(read(file), { version: '1.1' }), variables);
    const folder = settings.folder ?? unique();
    this.jobs = pipeline.jobs;
    for (const { name, type, source } of pipeline.resources) {
      const backend = type === 'terraform' && s3({ key: `${folder}/${source.backend_config.key}` });
      this.resources.set(name, { backend, source: { ...source, ...backend.source }, versions: [], files: new Map() });
    }
  }

  backend = (name) => this.resources.get(name).backend;
  versions = (name) => this.resources.get(name).versions;
  buildsOf = (job) => this.builds.filter((build) => build.job === job);

  /** A new commit, pull request or tick. */
  push(name, files = {}) {
    const version = { ref: unique() };
    this.resources.get(name).files.set(version.ref, files);
    this.versions(name).push(version);
  }

  /** A changed source, such as a rotated secret, wipes the resource's history. */
  changeSource(name, change) {
    const resource = this.resources.get(name);
    Object.assign(resource, { source: { ...resource.source, ...change }, versions: [] });
  }

  /** Checks, and runs what that triggers, until nothing is left to do. */
  async settle() {
    for (let round = 0; round < 10; round++) {
      for (const name of this.resources.keys()) await this.check(name);
      const due = this.jobs.filter((job) => this.isTriggered(job));
      if (due.length === 0) return;
      for (const { name } of due) await this.run(name);
    }
    throw new Error('The pipeline triggers itself for ever.');
  }

  /** Starts a job, as a person or a trigger does. A failed step ends the build. */
  async run(name) {
    const job = this.jobs.find((each) => each.name === name);
    const inputs = this.inputsOf(job);
    if (!inputs) throw new Error(`No versions satisfy the job "${name}".`);
    const build = { job: name, inputs, seen: { ...inputs }, log: '', succeeded: false, artifacts: {}, variables: {} };
    this.builds.push(build);
    for (const step of job.plan) if (!(await this.perform(build, fill(step, build.variables)))) return build;
    return Object.assign(build, { succeeded: true });
  }

  private async check(name) {
    const resource = this.resources.get(name);
    if (!resource.backend) return;
    const { answer, log } = await start('check', { source: resource.source, version: resource.versions.at(-1) }).done;
    if (!answer) throw new Error(log);
    // Only a new version reorders anything, and then all that were returned move to the top.
    const isAmong = (list) => (version) => list.some((other) => same(other, version));
    if (!answer.every(isAmong(resource.versions))) {
      resource.versions = [...resource.versions.filter((version) => !isAmong(answer)(version)), ...answer];
    }
  }

  private inputsOf({ plan }) {
    const chosen = plan
      .filter(({ get }) => get)
      .map(({ get, passed: [upstream] = [] }) => {
        if (!upstream) return [get, this.versions(get).at(-1)];
        // The newest successful build counts, its put before its get, and only while its version is in the history.
        const offered = this.buildsOf(upstream)
          .filter(({ succeeded }) => succeeded)
          .map(({ seen }) => seen[get]);
        return [get, offered.findLast((version) => this.versions(get).some((known) => same(known, version)))];
      });
    return chosen.every(([, version]) => version) ? Object.fromEntries(chosen) : undefined;
  }

  private isTriggered(job) {
    const inputs = this.inputsOf(job);
    const isNew = (name) => !this.buildsOf(job.name).some((build) => same(build.inputs[name], inputs[name]));
    return inputs && job.plan.some(({ get, trigger }) => trigger && isNew(get));
  }

  private async perform(build, step) {
    const mounted = (names) => Object.fromEntries(names.map((name) => [name, { dir: build.artifacts[name] }]));
    const everything = () => writeFiles(freshDir(), mounted(Object.keys(build.artifacts)));
    if (step.get) return this.fetch(build, step.get, build.inputs[step.get], step.params);
    if (step.load_var) {
      return Object.assign(build.variables, { [`.:${step.load_var}`]: read(everything(), step.file).trim() });
    }
    if (step.task) {
      const { inputs, run } = step.config;
      const cwd = writeFiles(freshDir(), mounted(inputs.map(({ name }) => name)));
      const { all, failed } = await execa(run.path, run.args, { cwd, all: true, reject: false });
      build.log += all;
      return !failed;
    }

    const { backend, source, versions } = this.resources.get(step.put);
    if (!backend) return this.sent.push({ ...step, file: (path) => read(everything(), path) });
    const named = JSON.stringify(step.params).match(/(?<=")[\w-]+(?=["/])/g);
    const inputs = mounted(
      Object.keys(build.artifacts).filter((name) => this.settings.major === 7 || named.includes(name)),
    );
    const { version, log } = await start(
      'out',
      { source, params: step.params },
      { inputs, env: { BUILD_JOB_NAME: build.job } },
    ).done;
    build.log += log;
    if (!version) return false;
    if (!versions.some((known) => same(known, version))) versions.push(version);
    build.seen[step.put] = version;
    return this.fetch(build, step.put, version, step.get_params);
  }

  private async fetch(build, name, version, params) {
    const { backend, source, files } = this.resources.get(name);
    if (!backend) {
      return Object.assign(build.artifacts, {
        [name]: join(
          writeFiles(freshDir(), { content: { dir: 'examples' }, ...prefixed(files.get(version.ref)) }),
          'content',
        ),
      });
    }
    const { code, dir, log } = await start('in', { source, version, params }).done;
    build.log += log;
    build.artifacts[name] = dir;
    return code === 0;
  }
}

/** A repository holds the `examples` directory, with the pushed files over it. */
const prefixed = (files) =>
  Object.fromEntries(Object.entries(files).map(([path, content]) => [`content/${path}`, content]));
