import type { Pool, PoolClient } from 'pg';
import { StoreError, unavailable } from '../errors.js';
import { type PostgresOptions, readTimeoutMs } from '../options.js';
import { failingLate } from './client.js';

export type Statement = readonly [sql: string, ...parameters: unknown[]];

export interface Answer {
  readonly rows: unknown[][];
  readonly rowCount: number | null;
}

type Answers<Statements> = { [Index in keyof Statements]: Answer };
type Send = (statements: readonly Statement[]) => Promise<Answer[]>;

/** PostgreSQL manual, appendix A, "Error Codes". */
const UNDEFINED_TABLE = '42P01';

/** One writer, and a few readers that need not wait for it. */
const MAX_CONNECTIONS = 4;

/** An unescaped `/`, `?` or `#` would move part of a password to where error messages quote it. */
const CONNECTION_URL = /^postgres(?:ql)?:\/\/[^/?#]*(?:\/[^@?#]*)?(?:\?[^@#]*)?$/;
const SCHEMA_NAME = /^(?!pg_)[a-z_][a-z0-9_]{0,62}$/;

/** Connections that pipeline their statements, give up at a deadline and are replaced when they fail. */
export class Database {
  readonly schema: string;
  readonly #pool: Pool;
  readonly #timeoutMs: number;
  readonly #begin: Statement;
  readonly #running = new Set<Promise<unknown>>();
  #closing: Promise<void> | undefined;

  static async connect(url: string, { schema = 'actect', ...options }: PostgresOptions): Promise<Database> {
    const connectionString = String(url).trim();
    if (!CONNECTION_URL.test(connectionString)) {
      const form = 'postgres://user:password@host/database, with any / ? # or @ in its parts percent-encoded';
      throw new StoreError('STORE_OPTIONS', `the URL must have the form ${form}`);
    }
    if (!SCHEMA_NAME.test(schema)) {
      throw new StoreError('STORE_OPTIONS', 'a schema name is up to 63 of a-z, 0-9 and _, and not pg_…');
    }
    const timeoutMs = readTimeoutMs(options);
    const { default: pg } = await import('pg').catch(() => {
      throw new StoreError('STORE_DRIVER_MISSING', 'PostgreSQL needs the "pg" package: npm install pg');
    });
    const pool = new pg.Pool({
      Client: failingLate(pg.Client),
      connectionString,
      fallback_application_name: 'actect',
      max: MAX_CONNECTIONS,
      connectionTimeoutMillis: timeoutMs,
      allowExitOnIdle: true,
      pipeline: true,
    });
    return new Database(pool, schema, timeoutMs);
  }

  private constructor(pool: Pool, schema: string, timeoutMs: number) {
    this.schema = schema;
    this.#pool = pool;
    this.#timeoutMs = timeoutMs;
    // An unheard error event would end the process. The pool drops a failed idle connection, and the
    // statements on a busy one reject.
    pool.on('error', ignore).on('connect', (client) => client.on('error', ignore));
    // Statements after the lock must see what its last holder wrote, whatever the server's default
    // isolation. The idle timeout takes the lock from a replica that freezes while holding it.
    this.#begin = [
      `BEGIN ISOLATION LEVEL READ COMMITTED;
       SET LOCAL statement_timeout = ${timeoutMs};
       SET LOCAL idle_in_transaction_session_timeout = ${timeoutMs};
       SELECT set_config('synchronous_commit', 'on', true) WHERE current_setting('synchronous_commit') = 'off'`,
    ];
  }

  async query<Row extends readonly unknown[]>(...statement: Statement): Promise<Row[]> {
    const [answer] = await this.#withConnection((send) => send([statement]));
    return (answer as Answer).rows as unknown as Row[];
  }

  /**
   * A transaction in two round trips: `reads`, and then the statements that `decide` makes of their
   * answers. If the connection fails after the second is sent, it rejects and may yet have committed.
   */
  transaction<const Reads extends readonly Statement[]>(
    reads: Reads,
    decide: (answers: Answers<Reads>) => readonly Statement[],
  ): Promise<Answer[]> {
    return this.#withConnection(async (send) => {
      const [, ...answers] = await send([this.#begin, ...reads]);
      return send([...decide(answers as Answers<Reads>), ['COMMIT']]);
    });
  }

  close(): Promise<void> {
    // An ending pool never answers those who are still waiting for a connection.
    this.#closing ??= Promise.allSettled(this.#running).then(() => this.#pool.end());
    return this.#closing;
  }

  async #withConnection<Result>(work: (send: Send) => Promise<Result>): Promise<Result> {
    if (this.#closing) throw new StoreError('STORE_CLOSED', 'the store is closed');
    const running = this.#run(work);
    this.#running.add(running);
    return running.finally(() => this.#running.delete(running));
  }

  async #run<Result>(work: (send: Send) => Promise<Result>): Promise<Result> {
    const client = await this.#checkOut();
    try {
      const result = await work((statements) => this.#send(client, statements));
      client.release();
      return result;
    } catch (error) {
      // Dropping the connection rolls back, and unlike ROLLBACK it needs no answer from the server.
      client.connection.stream.destroy();
      client.release(true);
      throw error;
    }
  }

  async #checkOut(): Promise<PoolClient> {
    try {
      return await this.#pool.connect();
    } catch (error) {
      throw unavailable('PostgreSQL', error);
    }
  }

  async #send(client: PoolClient, statements: readonly Statement[]): Promise<Answer[]> {
    const { stream } = client.connection;
    const giveUp = () => stream.destroy(new Error(`no answer within ${this.#timeoutMs} ms`));
    const deadline = setTimeout(giveUp, this.#timeoutMs);
    try {
      stream.cork();
      const answers = statements.map(([text, ...values]) => client.query({ text, values, rowMode: 'array' }));
      stream.uncork();
      return await Promise.all(answers);
    } catch (error) {
      if ((error as { code?: string }).code === UNDEFINED_TABLE) {
        throw new StoreError('STORE_CORRUPT', `the schema "${this.schema}" has lost one of its tables`);
      }
      throw unavailable('PostgreSQL', error);
    } finally {
      clearTimeout(deadline);
    }
  }
}

function ignore(): void {}
