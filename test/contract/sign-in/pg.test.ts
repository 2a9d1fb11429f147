import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from '@jest/globals';
import { execa } from 'execa';
import { withoutCredentials } from '../../../src/backends/credentials.ts';
import { engineOn, expectAlike, fileOf, withSettings } from '../../support/alike.ts';
import { stopEmulators, tls } from '../../support/emulators.ts';
import { tool, unique } from '../../support/machine.ts';
import { resource, start } from '../../support/resource.ts';
import { startPostgres } from '../../support/servers.ts';

afterAll(stopEmulators);

describe('pg, on a server that wants TLS and a password or a certificate', () => {
  const PASSWORD = "p@ss: w'ord\\/";
  const server = {};
  beforeAll(async () => {
    const { key, cert, file, dir } = await tls();
    const hba =
      'hostssl all tf 127.0.0.1/32 trust\nhostssl all test 127.0.0.1/32 cert\nhostssl all all 127.0.0.1/32 scram-sha-256\n';
    const files = { 'server.key': key, 'server.crt': cert, 'pg_hba.conf': hba };
    const { port, stop } = await startPostgres({ files, settings: ['ssl=on', 'ssl_ca_file=server.crt'] });
    const roles = `create user ci superuser password $$${PASSWORD}$$; create user test superuser`;
    await execa(tool('psql'), [`postgres://tf@127.0.0.1:${port}/postgres`, '-c', roles]);
    Object.assign(server, { port, stop, ca: file, key: join(dir, 'key') });
  });
  afterAll(() => server.stop('SIGQUIT'));
  const url = (port, query = '', host = '127.0.0.1') =>
    `postgres://ci:${encodeURIComponent(PASSWORD)}@${host}:${port}/postgres${query}`;
  const formatted = (port) => `port=${port} dbname=postgres user=ci`;
  const sourceWith = (config, env = {}, engine = undefined) => ({
    backend_type: 'pg',
    backend_config: { schema_name: `Odd "${unique()}`, ...config },
    env,
    engine,
  });
  const checked = (source) => resource({ source }, { env_name: 'default' }).check();

  /** Has the engine write a state as it is set up for a stored plan, and gives its lineage. */
  async function written(source) {
    const engine = engineOn(withoutCredentials({ type: 'pg', config: source.backend_config }, source.env), source);
    const state = { version: 4, serial: 1, lineage: unique(), outputs: { a: { value: 'a', type: 'string' } } };
    expect((await engine.init()).stderr).toBe('');
    expect((await engine.run('state', 'push', '-force', fileOf(JSON.stringify(state)))).stderr).toBe('');
    return JSON.parse((await engine.run('state', 'pull')).stdout).lineage;
  }

  const place = (port) => ({ PGHOST: '127.0.0.1', PGPORT: port, PGDATABASE: 'postgres', PGUSER: 'ci' });

  test.each([
    ['a URL, with TLS by default', ({ port }) => [{ conn_str: url(port) }]],
    [
      'key=value pairs and verify-full',
      ({ port, ca }) => [
        {
          conn_str: `host=127.0.0.1 port=${port} dbname=postgres user=ci password='p@ss: w\\'ord\\\\/' sslmode=verify-full sslrootcert=${ca}`,
        },
      ],
    ],
    ['PG* variables', ({ port }) => [{}, { ...place(port), PGPASSWORD: PASSWORD, PG_CONN_STR: 'sslmode=require' }]],
    [
      'a password file',
      ({ port }) => [
        { conn_str: 'sslmode=require' },
        {
          ...place(port),
          PGPASSFILE: fileOf({ content: "other:*:*:*:no\n*:*:*:ci:p@ss\\: w'ord\\\\/\n", mode: 0o600 }),
        },
      ],
    ],
    [
      'a client certificate',
      ({ port, ca, key }) => [
        { conn_str: `postgres://test@127.0.0.1:${port}/postgres` },
        { PGSSLCERT: ca, PGSSLKEY: key },
      ],
    ],
    ["OpenTofu's table_name", ({ port }) => [{ conn_str: url(port), table_name: 'own' }, {}, 'opentofu']],
    [
      'a file in -backend-config',
      ({ port }) => [
        { schema_name: undefined },
        { TF_CLI_ARGS_init: `-backend-config=${fileOf(`conn_str = "${url(port)}"\nschema_name = "filed"`)}` },
      ],
    ],
  ])('%s', async (_, arrange) => {
    const source = sourceWith(...arrange(server));
    const lineage = await written(source);
    expect(await checked(source)).toMatchObject([{ lineage }]);
  });

  // No engine that is installed takes these, so the state is written under other settings.
  test.each([
    ['passfile', (port) => `${formatted(port)} host=127.0.0.1 passfile=${fileOf("*:*:*:ci:p@ss\\: w'ord\\\\/\n")}`],
    ['hostaddr', (port) => url(port, '?hostaddr=127.0.0.1&target_session_attrs=read-write', 'db.localhost')],
  ])('we follow %s, as OpenTofu 1.12 does', async (_, connStr) => {
    const { port } = server;
    const source = sourceWith({ conn_str: url(port) });
    const lineage = await written(source);
    expect(await checked(withSettings({ source }, { conn_str: connStr(port) }))).toMatchObject([{ lineage }]);
  });

  test.each([
    ['a wrong password', ({ port }) => url(port).replace('ci:', 'ci:x'), 'password authentication failed'],
    ['an unknown issuer', ({ port }) => url(port, '?sslmode=verify-ca'), 'self-signed certificate'],
    [
      'a wrong name',
      ({ port, ca }) => url(port, `?sslmode=verify-full&sslrootcert=${ca}`, 'localhost'),
      'does not match',
    ],
  ])('%s is refused', async (_, connStr, refusal) => {
    await expectAlike(sourceWith({ conn_str: connStr(server) }), () => undefined, undefined, refusal);
  });

  test.each(['postgres://ci@127.0.0.1:1,127.0.0.1:2/postgres', 'host=127.0.0.1,127.0.0.1 port=1'])(
    'we refuse the several hosts in %s',
    async (conn_str) => {
      expect((await start('check', { source: { env_name: 'prod', ...sourceWith({ conn_str }) } }).done).log).toContain(
        'lists several hosts',
      );
    },
  );
});
