import { join } from 'node:path';
import { DeleteObjectCommand, GetObjectCommand, ListObjectsV2Command, PutObjectCommand } from '@aws-sdk/client-s3';
import { execa, execaSync } from 'execa';
import { cleanEnv, freshDir, read, tool, unique, writeFiles } from './machine.ts';
import { BUCKET, KEYS, s3Client } from './servers.ts';

// Each backend gives its part of `source`, and a view of what it holds that does not go through the resource.

export function s3(config = {}, client = s3Client()) {
  const { key = `${unique()}/terraform.tfstate` } = config;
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

export function pg() {
  const database = unique();
  const address = (name) =>
    `postgres://tf:pg-secret-91c2@127.0.0.1:${process.env.TEST_PG_PORT}/${name}?sslmode=disable`;
  execaSync(tool('psql'), [address('postgres'), '-c', `create database ${database}`]);
  const sql = async (input) =>
    (await execa(tool('psql'), [address(database), '-At', '-v', 'ON_ERROR_STOP=1'], { input, maxBuffer: 1e9 })).stdout;
  const table = 'terraform_remote_state.states';
  const names = async () => (await sql(`select name from ${table} order by name`)).split('\n').filter(Boolean);
  const state = async (like) => JSON.parse(await sql(`select data from ${table} where name like '${like}'`));
  const setState = (like, data) =>
    sql(`update ${table} set data = $json$${JSON.stringify(data)}$json$ where name like '${like}'`);
  const setContent = async (like, value) => {
    const whole = await state(like);
    whole.outputs.content.value = value;
    await setState(like, { ...whole, serial: whole.serial + 2 });
  };
  const objectName = (name) => `concourse-tf-%-${name.replace('/', '-')}`;
  return {
    source: { backend_type: 'pg', backend_config: { conn_str: address(database) } },
    sql,
    state,
    setState,
    allWorkspaces: names,
    stored: async () =>
      (await names()).flatMap((name) => /\d{8}-\d{6}-\w+-\w+$/.exec(name)?.[0].replace(/-(\w+)$/, '/$1') ?? []),
    workspaces: async () => (await names()).filter((name) => name !== 'default' && !name.startsWith('concourse-tf-')),
    journal: async (env) => JSON.parse((await state(`concourse-tf-journal-${env}`)).outputs.content.value),
    setJournal: (env, text) => setContent(`concourse-tf-journal-${env}`, text),
    object: async (_env, name) => Buffer.from((await state(objectName(name))).outputs.content.value, 'base64'),
    setObject: (_env, name, content) => setContent(objectName(name), Buffer.from(content).toString('base64')),
  };
}

export function local() {
  const path = join(freshDir(), 'terraform.tfstate');
  return {
    source: { backend_config: { path } },
    state: async (env) => JSON.parse(read(`${path}.d`, env, 'terraform.tfstate')),
  };
}

export function consul({ address }) {
  return { source: { backend_type: 'consul', backend_config: { address, path: unique() } } };
}

export const STORES = [
  ['s3', s3],
  ['pg', pg],
];

/** The bare engine on the same backend, as a person or the older resource would run it. */
export async function byHand({ source }, files = {}, engine = tool('terraform')) {
  const backend = JSON.stringify({ terraform: { backend: { [source.backend_type]: source.backend_config } } });
  const cwd = writeFiles(freshDir(), { ...files, 'backend.tf.json': backend });
  const run = (workspace, ...args) =>
    execa(engine, args, { cwd, extendEnv: false, env: { ...cleanEnv(), HOME: cwd, TF_WORKSPACE: workspace } });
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
