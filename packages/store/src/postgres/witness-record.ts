// What a log's witnesses have cosigned, as one text beside the ledger's tables. The home gives it its meaning.
import type { PostgresOptions } from '../options.js';
import { openDatabase, type TableSet } from './schema.js';

const VERSION = 1;

const WITNESS_TABLES: TableSet = {
  name: 'witness',
  version: VERSION,
  create: (schema) => `
    CREATE TABLE ${schema}.witness_head (version integer PRIMARY KEY, record text NOT NULL);
    INSERT INTO ${schema}.witness_head VALUES (${VERSION}, '')`,
};

export interface SharedText {
  read(): Promise<string>;
  /** Replaces the text with what `change` makes of it, while no other process does. */
  update(change: (text: string) => string): Promise<void>;
  close(): Promise<void>;
}

export async function openPostgresWitnessRecord(url: string, options: PostgresOptions): Promise<SharedText> {
  const database = await openDatabase(url, WITNESS_TABLES, options);
  const table = `"${database.schema}".witness_head`;
  return {
    read: async () => (await database.query<[string]>(`SELECT record FROM ${table}`))[0]?.[0] ?? '',
    async update(change) {
      await database.transaction([[`SELECT record FROM ${table} FOR UPDATE`]], ([{ rows }]) => [
        [`UPDATE ${table} SET record = $1`, change(String(rows[0]?.[0] ?? ''))],
      ]);
    },
    close: () => database.close(),
  };
}
