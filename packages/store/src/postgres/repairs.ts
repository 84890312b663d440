// Changes to whole tables, after damage. Unlike a guard's daily work, they need the rights of the tables' owner.
import type { PostgresOptions } from '../options.js';
import { Database, type Statement } from './database.js';

const LEDGER_TABLES = ['ledger_head', 'ledger', 'ledger_checkpoints', 'witness_head'];

export function dropPostgresStore(url: string, options: PostgresOptions): Promise<void> {
  return change(url, options, (schema) => [
    [`DROP TABLE IF EXISTS "${schema}".state_head, "${schema}".state`],
  ]);
}

/** Moves the ledger's tables to a new schema, where they can still be read. Gives that schema's name. */
export async function setPostgresLedgerAside(url: string, options: PostgresOptions): Promise<string> {
  const aside = `actect_until_${new Date().toISOString().replace(/\D/g, '')}`;
  await change(url, options, (schema) => [
    [`CREATE SCHEMA "${aside}"`],
    ...LEDGER_TABLES.map(
      (table): Statement => [`ALTER TABLE IF EXISTS "${schema}".${table} SET SCHEMA "${aside}"`],
    ),
  ]);
  return aside;
}

async function change(url: string, options: PostgresOptions, statements: (schema: string) => Statement[]) {
  const database = await Database.connect(url, options);
  await database.transaction([], () => statements(database.schema)).finally(() => database.close());
}
