// test/fixtures/<release>/<scenario>/ holds what that release stored when it played the scenario. A fixture never
// changes, so neither does a scenario that has one.
//
// A saved plan holds the backend's settings. So each fixture has a fixed key, and its server is named in `env`.
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join, relative } from 'node:path';
import { execa } from 'execa';
import { consul, s3 } from './backends.ts';
import { APPLICATION, AZURE_SECRET, azurerm } from './emulators.ts';
import { cleanEnv, filesUnder, freshDir, read, writeFiles } from './machine.ts';
import { repo, resource, running } from './resource.ts';

const FIXTURES = 'test/fixtures';

/** Shell text that prints `name: content`, or `name: absent`, for a path that no search can find. */
const showHidden = (name, path) => `echo ${name}: $(cat $(echo ${btoa(path)} | base64 -d) || echo absent)`;

/** Each place gives a backend, what that holds as files by name, and a way to put such files back. */
const PLACES = {
  s3(name) {
    const backend = s3({ key: `${name}/terraform.tfstate`, endpoints: undefined });
    const source = { ...backend.source, env: { AWS_ENDPOINT_URL_S3: process.env.TEST_S3 } };
    const { objects, root, stateKey } = backend;
    return {
      backend: { ...backend, source },
      async contents() {
        const files = { 'prod.tfstate': await objects.get(stateKey('prod')) };
        for (const key of await objects.list(root)) files[key.slice(root.length)] = await objects.get(key);
        return files;
      },
      async restore(dir) {
        for (const key of await objects.list(root)) await objects.remove(key);
        await copyToS3(dir, backend);
      },
    };
  },
  consul(name) {
    const backend = consul({ path: name });
    const source = { backend_type: 'consul', backend_config: { path: name } };
    const env = { CONSUL_HTTP_ADDR: process.env.TEST_CONSUL };
    return inWorkspaces({ ...backend, source: { ...source, env } });
  },
  async azurerm(name) {
    return inWorkspaces(await azurerm({ ...APPLICATION, client_secret: AZURE_SECRET, container_name: name }));
  },
};

function inWorkspaces(backend) {
  return {
    backend,
    async contents() {
      const files = {};
      for (const name of await backend.allWorkspaces()) files[name] = JSON.stringify(await backend.state(name));
      return files;
    },
    async restore(dir) {
      for (const name of readdirSync(dir)) await backend.setState(name, JSON.parse(read(dir, name)));
    },
  };
}

export async function copyToS3(dir, { objects, root, stateKey }) {
  for (const file of filesUnder(dir)) {
    await objects.put(file.endsWith('.tfstate') ? stateKey('prod') : root + relative(dir, file), readFileSync(file));
  }
}

/** The files of each scenario, as of the commit in which they say `word`. */
export const COMMITS = {
  update: (word) =>
    repo(
      `variable "word" {}
      ${running('it', 'echo created: $(cat note.txt)', 'triggers_replace = var.word')}
      ${running('end', 'echo destroyed: $(cat note.txt)', '', 'destroy')}
      output "word" { value = var.word }`,
      { 'repo/note.txt': `${word} note` },
    ),
  ignored: (word) =>
    repo(
      running('it', `echo named: $(cat assets/kept.txt ../build/image.txt); ${showHidden('ignored', 'assets/other')}`),
      {
        'repo/.terraformignore': 'assets/\n!assets/kept.txt',
        'repo/assets/kept.txt': `${word} asset\n`,
        'repo/assets/other': word,
        'build/image.txt': `${word} image\n`,
      },
    ),
  modules: (word) => ({
    'repo/stacks/app/main.tf': 'module "shared" { source = "../../modules/shared" }',
    'repo/modules/shared/main.tf': running('it', `sh ../../scripts/run.sh; ${showHidden('beside', '../../other')}`),
    'repo/scripts/run.sh': `echo script: ${word}`,
    'repo/other': word,
  }),
};

export async function committed(files) {
  const dir = join(writeFiles(freshDir(), files), 'repo');
  const identity = ['-c', 'user.name=Test Author', '-c', 'user.email=author@example.com'];
  for (const args of [['init'], ['add', '.'], ['commit', '-m', 'Add it']]) {
    await execa('git', [...identity, ...args], { cwd: dir, env: cleanEnv(), extendEnv: false });
  }
  return { repo: { dir } };
}

const PLAN = { terraform_source: 'repo', plan_only: true };

/** An applied commit, and a pending plan of the next. */
async function update(put) {
  await put({ terraform_source: 'repo', vars: { word: 'first' } }, await committed(COMMITS.update('first')));
  return put({ ...PLAN, vars: { word: 'second' } }, COMMITS.update('second'), 'planner');
}

/** Each `play` resolves to the put that made the pending plan. */
const SCENARIOS = {
  update: { place: 's3', play: update },
  workspaces: { place: 'consul', play: update },
  approved: {
    place: 's3',
    settings: { encryption_key: 'fixture key', guard: { approvals: 2 } },
    async play(put) {
      const plan = await put({ ...PLAN, vars: { word: 'first' } }, COMMITS.update('first'), 'planner');
      await put({ action: 'approve', plan: 'infra' }, { 'infra/version.json': JSON.stringify(plan.version) }, 'first');
      return plan;
    },
  },
  ignored: { place: 's3', play: (put) => put(PLAN, COMMITS.ignored('old')) },
  modules: {
    place: 's3',
    play: (put) => put({ ...PLAN, terraform_source: 'repo/stacks/app', bundle: 'modules' }, COMMITS.modules('old')),
  },
  'client-secret': {
    place: 'azurerm',
    play: (put) => put(PLAN, repo(running('it', 'echo secret in env: $(env | grep -c ^ARM_CLIENT_SECRET=.)'))),
  },
};

async function placeOf(release, scenario) {
  const { place: kind, settings } = SCENARIOS[scenario];
  const place = await PLACES[kind](`${release.replaceAll('.', '-')}-${scenario}`);
  return { place, infra: resource(place.backend, settings), dir: join(FIXTURES, release, scenario) };
}

/** Puts a fixture on its server. Gives the resource, and the version of its pending plan. */
export async function restoreFixture(release, scenario) {
  const { place, infra, dir } = await placeOf(release, scenario);
  await place.restore(join(dir, 'stored'));
  return { infra, version: JSON.parse(read(dir, 'version.json')) };
}

/** Plays a scenario with the executables in `dist`, and writes what they stored. */
export async function makeFixture(release, scenario, dist) {
  const { place, infra, dir } = await placeOf(release, scenario);
  if (existsSync(dir)) throw new Error(`${dir} exists, and a fixture never changes.`);
  const put = (params, inputs, person) =>
    infra.put(params, inputs, { dist, env: { BUILD_JOB_NAME: 'earlier', BUILD_CREATED_BY: person } });
  const { version } = await SCENARIOS[scenario].play(put);
  writeFiles(join(dir, 'stored'), await place.contents());
  writeFiles(dir, { 'version.json': `${JSON.stringify(version)}\n` });
}
