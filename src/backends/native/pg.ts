import { randomUUID } from 'node:crypto';
import { createReadStream } from 'node:fs';
import { Readable } from 'node:stream';
import { escapeIdentifier } from 'pg';
import type { BackendConfig, EngineKind, Env } from '../../model/engine.ts';
import { codeOf } from '../../runtime/failure.ts';
import { bytesOf, type Content, lengthOf } from '../../runtime/files.ts';
import { isTrue, settingsOf } from '../settings.ts';
import type { Condition, Fetched, NoClient, Read, Stored } from '../store.ts';
import { between, type Client, type Objects, type Workspaces } from './client.ts';
import { Database, NOW, orIfMissing, type Query } from './pg-database.ts';
import { poolConfig } from './pg-settings.ts';

const PART_BYTES = 1024 * 1024;

/** There is no client while our table is missing and may not be created. */
export async function pgClient(config: BackendConfig, env: Env, engine: EngineKind): Promise<Client | NoClient> {
  const setting = settingsOf(config, env);
  const database = new Database(poolConfig(setting('conn_str', 'PG_CONN_STR'), env));
  const schema = escapeIdentifier(setting('schema_name', 'PG_SCHEMA_NAME') || 'terraform_remote_state');
  const statesName = (engine === 'opentofu' && setting('table_name', 'PG_TABLE_NAME')) || 'states';
  const objects = new ObjectTable(
    database,
    schema,
    !isTrue(setting('skip_schema_creation', 'PG_SKIP_SCHEMA_CREATION')),
  );
  if (isTrue(setting('skip_table_creation', 'PG_SKIP_TABLE_CREATION')) && !(await objects.exists())) {
    return {
      kind: 'no-client',
      reason: `skip_table_creation is set, and there is no table ${schema}.concourse_objects`,
    };
  }
  const states = new StateTable(database, `${schema}.${escapeIdentifier(statesName)}`);
  return {
    kind: 'client',
    // Backends that differ only in `table_name` hold different environments.
    objects: between(objects, statesName === 'states' ? '' : `tables/${statesName}/`),
    workspaces: states,
    now: () => database.clock.now(),
  };
}

/** Our own table. An object is a row for each MiB, so that it can be streamed. Its first row decides every race. */
class ObjectTable implements Objects {
  private readonly table: string;

  constructor(
    private readonly database: Database,
    private readonly schema: string,
    private readonly mayCreateSchema: boolean,
  ) {
    this.table = `${schema}.concourse_objects`;
  }

  async exists(): Promise<boolean> {
    const sql = 'SELECT 1 WHERE to_regclass($1) IS NOT NULL';
    return (await this.database.rows(`look for ${this.table}`, sql, this.table)).length > 0;
  }

  get<T>(key: string, read: Read<T>): Promise<Fetched<T> | undefined> {
    type Row = { tag: string | null; parts: number; data: Buffer };
    const sql = `SELECT now, tag, parts, data FROM (SELECT ${NOW}) AS clock LEFT JOIN ${this.table} ON key = $1 AND part = $2`;
    return this.database.run(`read ${key}`, async (query) => {
      const [first] = await orIfMissing(query<Row>(sql, [key, 0]), () => []);
      if (!first?.tag) return undefined;
      async function* parts({ tag, parts: count, data }: Row): AsyncIterable<Buffer> {
        yield data;
        for (let part = 1; part < count; part++) {
          const [row] = await query<Row>(sql, [key, part]);
          if (row?.tag !== tag) throw new Error('it was replaced while it was being read');
          yield row.data;
        }
      }
      return { value: await read(Readable.from(parts(first), { objectMode: false })), tag: first.tag };
    });
  }

  putIf(key: string, content: Content, condition: Condition): Promise<Stored> {
    return this.database.run(`write ${key}`, async (query) => {
      const write = (): Promise<Stored> => this.write(query, key, content, condition);
      return orIfMissing(write(), async () => {
        await query('ROLLBACK');
        await this.create(query);
        return write();
      });
    });
  }

  async list(prefix: string): Promise<string[]> {
    const sql = `SELECT key FROM ${this.table} WHERE part = 0 AND left(key, length($1)) = $1`;
    return (await this.database.rows<{ key: string }>(`list ${prefix}`, sql, prefix)).map(({ key }) => key);
  }

  async delete(key: string): Promise<void> {
    await this.database.rows(`delete ${key}`, `DELETE FROM ${this.table} WHERE key = $1`, key);
  }

  locate(key: string): string {
    return `the key "${key}" in ${this.table}`;
  }

  /** One part is one statement, so that a put that freezes while it writes a journal holds no lock. */
  private async write(query: Query, key: string, content: Content, condition: Condition): Promise<Stored> {
    const { table } = this;
    const tag = randomUUID();
    const size = 'file' in content ? lengthOf(content) : 0;
    const parts = Math.max(1, Math.ceil(size / PART_BYTES));
    const insert = `INSERT INTO ${table} (key, part, tag, parts, data) VALUES ($1, $2, $3, $4, $5)`;
    const set = 'SET tag = $3, parts = $4, data = $5';
    const head =
      typeof condition === 'object'
        ? `UPDATE ${table} ${set} WHERE key = $1 AND part = $2 AND tag = $6`
        : `${insert} ON CONFLICT (key, part) DO ${condition === 'absent' ? 'NOTHING' : `UPDATE ${set}`}`;
    const sql = `WITH head AS (${head} RETURNING key),
      older AS (DELETE FROM ${table} WHERE part > 0 AND key IN (SELECT key FROM head)) SELECT ${NOW} FROM head`;
    const begin = async (data: Buffer): Promise<boolean> =>
      (await query(sql, [key, 0, tag, parts, data, ...(typeof condition === 'object' ? [condition.tag] : [])])).length >
      0;
    if ('text' in content || parts === 1) return (await begin(bytesOf(content))) ? { tag } : undefined;

    await query('BEGIN');
    let part = 0;
    for await (const data of createReadStream(content.file, { highWaterMark: PART_BYTES })) {
      if (part > 0) await query(insert, [key, part, tag, parts, data]);
      else if (!(await begin(data))) break;
      part++;
    }
    await query(part === parts ? 'COMMIT' : 'ROLLBACK');
    return part === parts ? { tag } : undefined;
  }

  private async create(query: Query): Promise<void> {
    const sql = `CREATE TABLE IF NOT EXISTS ${this.table} (key text, part integer, tag text NOT NULL,
      parts integer NOT NULL, data bytea NOT NULL, PRIMARY KEY (key, part))`;
    // Creating a schema takes a privilege even if it exists, so try without.
    await query(sql).catch(async (error) => {
      if (codeOf(error) !== '3F000' || !this.mayCreateSchema) throw error;
      await query(`CREATE SCHEMA IF NOT EXISTS ${this.schema}`);
      await query(sql);
    });
  }
}

/** The engine's table. We never add or change a row. */
class StateTable implements Workspaces {
  constructor(
    private readonly database: Database,
    private readonly table: string,
  ) {}

  async get<T>(name: string, read: Read<T>, length?: number): Promise<Fetched<T> | undefined> {
    const data = length ? `substr(data, 1, ${length})` : 'data';
    const sql = `SELECT ${NOW}, xmin::text AS tag, ${data} AS data FROM ${this.table} WHERE name = $1`;
    const [row] = await this.database.rows<{ tag: string; data: string | null }>(
      `read the workspace "${name}"`,
      sql,
      name,
    );
    return row && { value: await read(Readable.from(Buffer.from(row.data ?? ''))), tag: row.tag };
  }

  async list(prefix: string): Promise<string[]> {
    const sql = `SELECT name FROM ${this.table} WHERE left(name, length($1)) = $1 ORDER BY name`;
    return (await this.database.rows<{ name: string }>('list the workspaces', sql, prefix)).map(({ name }) => name);
  }

  async delete(name: string): Promise<void> {
    await this.database.rows(`delete the workspace "${name}"`, `DELETE FROM ${this.table} WHERE name = $1`, name);
  }
}
