import { assertVersion, StoreError } from '../errors.js';
import type { PostgresOptions } from '../options.js';
import { Database, type Statement } from './database.js';

/** Tables that are created and versioned together. The one row of `<name>_head` holds the version. */
export interface TableSet {
  readonly name: string;
  readonly version: number;
  /** Takes the schema's quoted name. */
  create(schema: string): string;
}

/** Any fixed number would do; this one spells "actect" in ASCII. */
const CREATION_LOCK = 0x616374656374;

/** Connects, creates the tables unless they exist, and checks their version. */
export async function openDatabase(
  url: string,
  tables: TableSet,
  options: PostgresOptions,
): Promise<Database> {
  const database = await Database.connect(url, options);
  try {
    await ensureTables(database, tables, options);
    const [head] = await database.query<[number]>(
      `SELECT version FROM "${database.schema}".${tables.name}_head`,
    );
    assertVersion(tables.name, head?.[0], tables.version);
    return database;
  } catch (error) {
    await database.close();
    throw error;
  }
}

/** It looks before it creates: `IF NOT EXISTS` races with itself, and needs the right to create. */
async function ensureTables(database: Database, tables: TableSet, { create = true }: PostgresOptions) {
  const { schema } = database;
  await database.transaction(
    [
      ['SELECT pg_advisory_xact_lock($1)', CREATION_LOCK],
      ['SELECT FROM pg_namespace WHERE nspname = $1', schema],
      ['SELECT FROM pg_tables WHERE schemaname = $1 AND tablename = $2', schema, `${tables.name}_head`],
      ['SHOW server_encoding'],
    ],
    ([, schemas, heads, encoding]) => {
      if (heads.rowCount) return [];
      if (!create)
        throw new StoreError('STORE_MISSING', `the schema "${schema}" has no ${tables.name} tables`);
      // In another encoding, one caller's text could fail a transaction that others share.
      if (encoding.rows[0]?.[0] !== 'UTF8') {
        throw new StoreError('STORE_OPTIONS', 'the database must have the encoding UTF8');
      }
      const creation: Statement = [tables.create(`"${schema}"`)];
      return schemas.rowCount ? [creation] : [[`CREATE SCHEMA "${schema}"`], creation];
    },
  );
}
