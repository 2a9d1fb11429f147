import { join } from 'node:path';
import { DeleteObjectCommand, GetObjectCommand, ListObjectsV2Command, PutObjectCommand } from '@aws-sdk/client-s3';
import { execa, execaSync } from 'execa';
import { cleanEnv, freshDir, read, tool, unique, writeFiles } from './machine.ts';
import { BUCKET, KEYS, s3Client } from './servers.ts';

// Each backend gives its part of `source`, and a view of what it holds that does not go through the resource.

/** The keys that this test file has used. */
const keys = new Set();

export async function deleteS3States() {
  if (keys.size === 0) return;
  const { objects } = s3();
  const own = (await objects.list('env:/')).filter((name) => keys.has(name.split('/').slice(2).join('/')));
  for (const name of own) await objects.remove(name);
}

export function s3(config = {}, client = s3Client()) {
  const { key = `${unique()}/terraform.tfstate` } = config;
  keys.add(key);
  const objects = {
    get: async (Key) =>
      Buffer.from(await (await client.send(new GetObjectCommand({ Bucket: BUCKET, Key }))).Body.transformToByteArray()),
    put: (Key, Body) => client.send(new PutObjectCommand({ Bucket: BUCKET, Key, Body })),
    remove: (Key) => client.send(new DeleteObjectCommand({ Bucket: BUCKET, Key })),
    list: async (Prefix) =>
      ((await client.send(new ListObjectsV2Command({ Bucket: BUCKET, Prefix }))).Contents ?? []).map(({ Key }) => Key),
  };
  const prefix = config.workspace_key_prefix ?? 'env:';
  const root = `${key}.concourse/`;
  const stateKey = (env) => (env === 'default' ? key : `${prefix}/${env}/${key}`);
  const backend_config = {
    bucket: BUCKET,
    key,
    region: 'us-east-1',
    endpoints: { s3: process.env.TEST_S3 },
    access_key: KEYS.accessKeyId,
    secret_key: KEYS.secretAccessKey,
    use_path_style: true,
    use_lockfile: true,
    skip_credentials_validation: true,
    skip_requesting_account_id: true,
    skip_metadata_api_check: true,
    skip_s3_checksum: true,
    ...config,
  };
  const stored = async () => (await objects.list(`${root}runs/`)).map((name) => name.split('/').slice(-2).join('/'));
  return {
    source: { backend_type: 's3', backend_config },
    objects,
    root,
    stateKey,
    stored,
    state: async (env) => JSON.parse(await objects.get(stateKey(env))),
    setState: (env, state) => objects.put(stateKey(env), JSON.stringify(state, null, 2)),
    workspaces: async () =>
      (await objects.list(`${prefix}/`)).filter((name) => name.endsWith(key)).map((name) => name.split('/')[1]),
    journal: async (env) => JSON.parse(await objects.get(`${root}journals/${env}.json`)),
    setJournal: (env, text) => objects.put(`${root}journals/${env}.json`, text),
    object: (env, name) => objects.get(`${root}runs/${env}/${name}`),
    setObject: (env, name, content) => objects.put(`${root}runs/${env}/${name}`, content),
  };
}

/** The view of a native store. `objects` go by key, and `states` by workspace. */
export function nativeView(objects, states) {
  return {
    state: async (env) => JSON.parse(await states.get(env)),
    setState: (env, state) => states.put(env, JSON.stringify(state, null, 2)),
    allWorkspaces: async () => (await states.list()).filter((name) => name !== 'default'),
    workspaces: async () => (await states.list()).filter(isEnvironment),
    stored: async () => (await objects.list('runs/')).map((name) => name.split('/').slice(-2).join('/')),
    journal: async (env) => JSON.parse(await objects.get(`journals/${env}.json`)),
    setJournal: (env, text) => objects.put(`journals/${env}.json`, text),
    object: (env, name) => objects.get(`runs/${env}/${name}`),
    setObject: (env, name, content) => objects.put(`runs/${env}/${name}`, content),
  };
}

const isEnvironment = (name) => name !== 'default' && !name.startsWith('concourse-tf-');

function workspaceView(states) {
  const state = async (name) => JSON.parse(await states.get(name));
  const setState = (name, data) => states.put(name, JSON.stringify(data));
  const setContent = async (name, value) => {
    const whole = await state(name);
    whole.outputs.content.value = value;
    await setState(name, { ...whole, serial: whole.serial + 2 });
  };
  const holder = async (object) => (await states.list()).find((name) => name.endsWith(object.replace('/', '-')));
  return {
    state,
    setState,
    allWorkspaces: states.list,
    stored: async () =>
      (await states.list()).flatMap((name) => /\d{8}-\d{6}-\w+-\w+$/.exec(name)?.[0].replace(/-(\w+)$/, '/$1') ?? []),
    workspaces: async () => (await states.list()).filter(isEnvironment),
    journal: async (env) => JSON.parse((await state(`concourse-tf-journal-${env}`)).outputs.content.value),
    setJournal: (env, text) => setContent(`concourse-tf-journal-${env}`, text),
    object: async (_env, name) => Buffer.from((await state(await holder(name))).outputs.content.value, 'base64'),
    setObject: async (_env, name, content) => setContent(await holder(name), Buffer.from(content).toString('base64')),
  };
}

/** With `port`, the resource and the engine go through a proxy. */
export function pg(config = {}, port = process.env.TEST_PG_PORT) {
  const database = unique();
  const address = (name, at = process.env.TEST_PG_PORT) =>
    `postgres://tf:pg-secret-91c2@127.0.0.1:${at}/${name}?sslmode=disable`;
  execaSync(tool('psql'), [address('postgres'), '-c', `create database ${database}`]);
  const sql = async (input) =>
    (await execa(tool('psql'), [address(database), '-At', '-v', 'ON_ERROR_STOP=1'], { input, maxBuffer: 1e9 })).stdout;
  const schema = `"${config.schema_name ?? 'terraform_remote_state'}"`;
  const [ours, theirs] = [`${schema}.concourse_objects`, `${schema}.states`];
  const column = async (table, query) =>
    (await sql(`select to_regclass('${table}')`)) ? (await sql(query)).split('\n').filter(Boolean) : [];
  const objects = {
    get: async (key) =>
      Buffer.from(
        (await column(ours, `select encode(data, 'hex') from ${ours} where key = '${key}' order by part`)).join(''),
        'hex',
      ),
    put: (key, content) =>
      sql(`begin; delete from ${ours} where key = '${key}';
        insert into ${ours} values ('${key}', 0, '${unique()}', 1, '\\x${Buffer.from(content).toString('hex')}'); commit`),
    list: (prefix) => column(ours, `select key from ${ours} where part = 0 and key like '${prefix}%' order by key`),
  };
  const states = {
    get: (name) => sql(`select data from ${theirs} where name = '${name}'`),
    put: (name, text) =>
      sql(`insert into ${theirs} (name, data) values ('${name}', $json$${text}$json$)
        on conflict (name) do update set data = excluded.data`),
    list: () => column(theirs, `select name from ${theirs} order by name`),
  };
  const source = { backend_type: 'pg', backend_config: { conn_str: address(database, port), ...config } };
  return { source, sql, ...nativeView(objects, states) };
}

export function local() {
  const path = join(freshDir(), 'terraform.tfstate');
  return {
    source: { backend_config: { path } },
    state: async (env) => JSON.parse(read(`${path}.d`, env, 'terraform.tfstate')),
  };
}

/** The view sees only states that are too small to be split. */
export function consul({ address = process.env.TEST_CONSUL, path = unique() } = {}) {
  const ask = (name, query, options) => fetch(`http://${address}/v1/kv/${path}-env:${name}?${query}`, options);
  const states = {
    get: async (name) => (await ask(name, 'raw')).text(),
    put: (name, body) => ask(name, '', { method: 'PUT', body }),
    list: async () =>
      JSON.parse((await (await ask('', 'keys')).text()) || '[]').flatMap((key) => /-env:([^/]+)$/.exec(key)?.[1] ?? []),
  };
  return { source: { backend_type: 'consul', backend_config: { address, path } }, ...workspaceView(states) };
}

export const STORES = [
  ['s3', s3],
  ['pg', pg],
];

/** The workspace store is several times slower, so only tests of what a store can change run on it. */
export const WORKSPACE_STORE = ['consul', consul];

/** The bare engine on the same backend, as a person or the older resource would run it. */
export async function byHand({ source }, files = {}, engine = tool('terraform')) {
  const backend = JSON.stringify({ terraform: { backend: { [source.backend_type]: source.backend_config } } });
  const cwd = writeFiles(freshDir(), { ...files, 'backend.tf.json': backend });
  const run = (workspace, ...args) =>
    execa(engine, args, {
      cwd,
      extendEnv: false,
      env: { ...cleanEnv(), ...source.env, HOME: cwd, TF_WORKSPACE: workspace },
    });
  await run('default', 'init');
  return Object.assign(run, { cwd });
}

/** Makes the lease of a killed put run out now, in place of waiting for that. */
export async function ageLease(backend, env) {
  const journal = await backend.journal(env).catch(() => ({}));
  if (!journal.lease) return;
  journal.lease.expires = new Date(Date.now() - 1000).toISOString();
  await backend.setJournal(env, JSON.stringify(journal));
}

export const addressesIn = (state) =>
  state.resources.flatMap(({ module, type, name, instances }) =>
    instances.map(
      ({ index_key }) =>
        `${module ? `${module}.` : ''}${type}.${name}${index_key === undefined ? '' : JSON.stringify([index_key])}`,
    ),
  );
