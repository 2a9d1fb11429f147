// Reads a connection as the engine's driver, lib/pq, does. Its defaults are not those of libpq or of node-postgres.

import { existsSync } from 'node:fs';
import { userInfo } from 'node:os';
import type { ConnectionOptions } from 'node:tls';
import type { PoolConfig } from 'pg';
import type { Env } from '../../model/engine.ts';
import { Failure } from '../../runtime/failure.ts';
import { isFile, readEngineFile } from '../../runtime/files.ts';
import { trustedCertificates, trusting } from '../../runtime/network/trust.ts';
import { atHome, readNamedFile } from '../settings.ts';

export type Options = Record<string, string | undefined>;

const VARIABLES = {
  host: 'PGHOST',
  hostaddr: 'PGHOSTADDR',
  port: 'PGPORT',
  dbname: 'PGDATABASE',
  user: 'PGUSER',
  password: 'PGPASSWORD',
  sslmode: 'PGSSLMODE',
  sslcert: 'PGSSLCERT',
  sslkey: 'PGSSLKEY',
  sslrootcert: 'PGSSLROOTCERT',
  options: 'PGOPTIONS',
  application_name: 'PGAPPNAME',
  connect_timeout: 'PGCONNECT_TIMEOUT',
};
const URL_FORM =
  /^postgres(?:ql)?:\/\/(?:([^:/?#]*)(?::([^/?#]*))?@)?(\[[^\]]*\]|[^:/?#]*)(?::(\d*))?(?:\/([^?#]*))?(?:\?([^#]*))?(?:#.*)?$/;
const URL_WITH_SEVERAL_HOSTS = /^\s*postgres(?:ql)?:\/\/(?:[^/?#]*@)?[^@/?#]*,[^@/?#]*(?:[/?#]|$)/;
const SEVERAL_HOSTS =
  "The backend's connection lists several hosts, and this resource cannot choose among them by target_session_attrs. " +
  'Name one host that always leads to the primary, such as a load balancer or a DNS name.';
const PAIR = /\s*([^\s=]+)\s*=\s*(?:'((?:[^'\\]|\\.)*)'|(?!')((?:[^\s\\]|\\.)*))/gsy;

/** Returns undefined if the text is neither a URL nor `key=value` pairs. */
export function parseConnStr(given: string): Options | undefined {
  const text = given.trim();
  if (!/^postgres(ql)?:\/\//.test(text)) {
    const pairs = [...text.matchAll(PAIR)];
    if (pairs.map(([whole]) => whole).join('') !== text) return undefined;
    return Object.fromEntries(
      pairs.map(([, key, quoted, bare = '']) => [key, (quoted ?? bare).replace(/\\(.)/gs, '$1')]),
    );
  }
  const [matched, user, password, host, port, dbname, query] = URL_FORM.exec(text) ?? [];
  try {
    const parts = Object.entries({ user, password, host: host?.replace(/^\[|\]$/g, ''), port, dbname });
    const all = [...parts.map(([key, value = '']) => [key, decodeURIComponent(value)]), ...new URLSearchParams(query)];
    return matched ? Object.fromEntries(all.filter(([, value]) => value)) : undefined;
  } catch {
    return undefined;
  }
}

export function formatConnStr(options: Options): string {
  return Object.entries(options)
    .map(([key, value = '']) => `${key}='${value.replace(/['\\]/g, '\\$&')}'`)
    .join(' ');
}

/** The options in force: those of `conn_str`, over the `PG*` variables, over the defaults. */
export function withDefaults(own: Options, env: Env): Options {
  const fromEnv = Object.entries(VARIABLES).flatMap(([key, name]) =>
    env[name] === undefined ? [] : [[key, env[name]]],
  );
  const options = { host: 'localhost', port: '5432', ...Object.fromEntries(fromEnv), ...own };
  return { ...options, user: options.user ?? (env.USER || userInfo().username) };
}

/** The text of the password file that the driver would read. */
export function passwordFile({ passfile }: Options, env: Env): string {
  const file = passfile || env.PGPASSFILE || atHome('~/.pgpass', env);
  return isFile(file) ? readEngineFile(file, "The backend's password file") : '';
}

export function poolConfig(connStr: string, env: Env): PoolConfig {
  if (URL_WITH_SEVERAL_HOSTS.test(connStr)) throw new Failure(SEVERAL_HOSTS);
  const own = parseConnStr(connStr);
  if (!own)
    throw new Failure(
      "The backend's conn_str is neither a postgres:// URL nor a list of key=value. Escape a password in a URL.",
    );
  const options = withDefaults(own, env);
  const { host = '', hostaddr, port, user, role } = options;
  if (`${host}${hostaddr}${port}`.includes(',')) throw new Failure(SEVERAL_HOSTS);
  // With `hostaddr`, `host` is only the name in the server's certificate and in the password file.
  const address = hostaddr || host;
  return {
    host: address,
    port: Number(port),
    user,
    database: databaseOf(options),
    password: () => options.password ?? passwordInFile(options, env),
    ssl: address.startsWith('/') ? false : tlsOf(options, env),
    options: [options.options, role && `-c role=${role.replaceAll(' ', '\\ ')}`].filter(Boolean).join(' '),
    application_name: options.application_name ?? 'concourse-terraform-resource',
    connectionTimeoutMillis: 1000 * (Number(options.connect_timeout) || 30),
  };
}

/**
 * lib/pq hands `database` to the server as it is, and `dbname` under that same name. If both are set, it sends them in
 * a random order, and the last one wins.
 */
function databaseOf({ database, dbname, user }: Options): string | undefined {
  if (database !== undefined && dbname !== undefined && database !== dbname) {
    throw new Failure(
      `The backend's conn_str has database=${database}, but its dbname, its path or PGDATABASE names "${dbname}". ` +
        'The engine would choose between the two at random. Name the database once, as dbname in conn_str.',
    );
  }
  return database || dbname || user;
}

/** Like lib/pq, this looks an entry up by `dbname`, and never by `database`. */
function passwordInFile(options: Options, env: Env): string {
  const { host = '', port, dbname = '', user } = options;
  const wanted = [[host, host.startsWith('/') && 'localhost'], [port], [dbname], [user]];
  const entries = passwordFile(options, env)
    .split(/\r?\n/)
    .map((line) =>
      [...`${line}:`.matchAll(/((?:[^:\\]|\\.)*):/g)].map(([, field = '']) => field.replace(/\\(.)/g, '$1')),
    );
  const fits = (fields: string[]): boolean =>
    fields.length === 5 && wanted.every((values, index) => ['*', ...values].includes(fields[index]));
  return entries.find(fits)?.[4] ?? '';
}

function tlsOf(options: Options, env: Env): ConnectionOptions | false {
  const { sslrootcert: root, host } = options;
  const mode = options.sslmode || 'require';
  const inline = options.sslinline === 'true';
  if (mode === 'disable') return false;
  if (!['require', 'verify-ca', 'verify-full'].includes(mode)) {
    throw new Failure(`The pg backend has no sslmode "${mode}". Use require, verify-ca, verify-full or disable.`);
  }
  const load = (value: string, setting: string): string | Buffer => (inline ? value : readNamedFile(value, setting));
  const cert = options.sslcert || atHome('~/.postgresql/postgresql.crt', env);
  const key = options.sslkey || atHome('~/.postgresql/postgresql.key', env);
  // `require` verifies the issuer only if there is a file to verify it by.
  const verifies = mode !== 'require' || Boolean(root && existsSync(root));
  return {
    host,
    rejectUnauthorized: verifies,
    ...(verifies && trusting(root ? load(root, 'sslrootcert') : trustedCertificates(env))),
    ...(mode !== 'verify-full' && { checkServerIdentity: () => undefined }),
    ...((inline || existsSync(cert)) && { cert: load(cert, 'sslcert'), key: load(key, 'sslkey') }),
  };
}
