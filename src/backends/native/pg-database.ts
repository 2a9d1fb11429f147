import { Pool, type PoolConfig } from 'pg';
import { codeOf, Failure, messageOf } from '../../runtime/failure.ts';
import { fullDiskText, isTransient } from '../../runtime/network/failures.ts';
import { withRetries } from '../../runtime/network/retry.ts';
import { ServerClock } from '../../runtime/network/server-clock.ts';

export type Query = <Row>(sql: string, values?: unknown[]) => Promise<Row[]>;

/** Every statement that runs here may select this, which keeps the server's clock fresh at no cost. */
export const NOW = 'clock_timestamp() AS now';

/** A few connections. Work is retried as a whole, and each failure is explained. */
export class Database {
  readonly clock = new ServerClock();
  readonly name: string;
  private readonly pool: Pool;

  constructor(config: PoolConfig) {
    this.name = `the database "${config.database}" on ${config.host}:${config.port}`;
    this.pool = new Pool({ ...config, max: 4, allowExitOnIdle: true, keepAlive: true, query_timeout: 60_000 });
    // A connection that breaks fails its query, or else is simply replaced.
    this.pool.on('error', () => {}).on('connect', (client) => client.on('error', () => {}));
  }

  /** One statement. A table that has yet to be created has no rows. */
  rows<Row>(doing: string, sql: string, ...values: string[]): Promise<Row[]> {
    return this.run(doing, (query) => orIfMissing(query<Row>(sql, values), () => []));
  }

  /** `work` has one connection to itself. If it fails, that is closed, which rolls its transaction back. */
  async run<T>(doing: string, work: (query: Query) => Promise<T>): Promise<T> {
    const attempt = async (): Promise<T> => {
      const client = await this.pool.connect();
      const query: Query = async (sql, values) => {
        const { rows } = await client.query(sql, values);
        this.clock.note(rows[0]?.now?.toISOString?.());
        return rows;
      };
      try {
        const result = await work(query);
        client.release();
        return result;
      } catch (error) {
        client.release(true);
        throw error;
      }
    };
    try {
      return await withRetries(attempt, mayPass);
    } catch (error) {
      throw error instanceof Failure
        ? error
        : new Failure(`Could not ${doing} in ${this.name}: ${fullDiskText(error) ?? cause(error)}`);
    }
  }
}

/** Does `otherwise` where the table, or its schema, has yet to be created. */
export function orIfMissing<T>(work: Promise<T>, otherwise: () => T | Promise<T>): Promise<T> {
  return work.catch((error) =>
    ['42P01', '3F000'].includes(codeOf(error) ?? '') ? otherwise() : Promise.reject(error),
  );
}

function isAnswer(error: unknown): boolean {
  return (error as { severity?: string }).severity !== undefined;
}

/** The classes are lost connections, deadlocks, exhausted resources and shutdowns. The rest is a race to create the table. */
function mayPass(error: unknown): boolean {
  if (isAnswer(error)) return /^(08|40|53300|57P0|23505|42P06|42P07|42710)/.test(codeOf(error) ?? '');
  return isTransient(error) && !/SSL|SASL/.test(messageOf(error));
}

function cause(error: unknown): string {
  if (!isAnswer(error)) {
    const reason = codeOf(error) === 'ECONNREFUSED' ? 'connection refused' : messageOf(error) || codeOf(error);
    return `the server is unreachable (${reason}). Check conn_str, its sslmode, and the network.`;
  }
  const answer = `the server answered: ${messageOf(error)}`;
  if (codeOf(error) !== '42501') return answer;
  return `${answer}\nBeside what the backend needs, this resource needs SELECT, INSERT, UPDATE and DELETE on concourse_objects, and CREATE on the schema to make that table.`;
}
