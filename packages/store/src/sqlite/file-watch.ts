// SQLite goes on using a file that was deleted, and lays its write-ahead log over whatever is copied under it.
// Either way a guard would decide on rows that are not the store's any more.
import { type BigIntStats, realpathSync, statSync } from 'node:fs';
import { pathToFileURL } from 'node:url';
import { DatabaseSync } from '@photostructure/sqlite';
import { replaced, StoreError } from '../errors.js';
import type { Connection } from './connection.js';

/** `user_version` is a signed 32-bit number. */
const MAX_NOTED_ORDER = 2 ** 31 - 1;
/** The `user_version` of a database that was found to mix old and new pages. */
const MIXED = -1;

const statOf = (path: string) => statSync(path, { bigint: true, throwIfNoEntry: false });

/**
 * Notices when the files of an open database are removed, replaced or overwritten. The log holds only the pages
 * that changed since they were last copied to the main file, so it fits no older main file. Each writer therefore
 * notes in `user_version`, and so in the log, how far the main file had come.
 */
export class FileWatch {
  readonly #connection: Connection;
  /** The database, its write-ahead log and that log's index. */
  readonly #paths: readonly string[];
  readonly #inodes: readonly (bigint | undefined)[];
  /** The main file when it was last found in order. */
  #examined: BigIntStats | undefined;
  #orderToNote: number | undefined;

  /** The connection must have read from the database, which creates the other two files. */
  constructor(connection: Connection) {
    const path = realpathSync(connection.path);
    this.#connection = connection;
    this.#paths = [connection.path, `${path}-wal`, `${path}-shm`];
    this.#inodes = this.#paths.map((file) => statOf(file)?.ino);
  }

  /** Throws unless the paths still lead to the open files, and these fit each other. */
  check(): void {
    const found = this.#paths.map(statOf);
    const [main] = found;
    if (!main?.size || found.some((stats, index) => stats?.ino !== this.#inodes[index])) {
      throw replaced(this.#connection.name, 'was removed or replaced');
    }
    if (main.ctimeNs !== this.#examined?.ctimeNs || main.size !== this.#examined.size) this.#examine(main);
  }

  /** Runs in a write transaction. */
  note(): void {
    if (this.#orderToNote !== undefined) this.#connection.exec(`PRAGMA user_version = ${this.#orderToNote}`);
    this.#orderToNote = undefined;
  }

  #examine(main: BigIntStats): void {
    const connection = this.#connection;
    // Cached pages would hide an overwritten file.
    connection.exec('PRAGMA shrink_memory');
    const [[noted = 0] = []] = connection.rows<[number]>('PRAGMA user_version');
    const order = orderInMainFile(connection.path);
    if (noted === MIXED || (order ?? noted) < noted) {
      // Closing copies the log into the main file, after which only this mark would tell.
      connection.exec(`PRAGMA user_version = ${MIXED}`);
      throw new StoreError(
        'STORE_CORRUPT',
        `${connection.name} is older than its write-ahead log; restore it again, without the -wal and -shm files`,
      );
    }
    if (order === undefined) return;
    this.#examined = main;
    this.#orderToNote = order > noted ? order : undefined;
  }
}

/** The last order without the log. It is unknown while another process is part of the way through a copy. */
function orderInMainFile(path: string): number | undefined {
  const database = new DatabaseSync(new URL('?immutable=1', pathToFileURL(path)), { readOnly: true });
  try {
    if (!database.prepare(`SELECT 1 FROM sqlite_schema WHERE name = 'state_head'`).get()) return 0;
    return Math.min(database.prepare('SELECT last_order FROM state_head').get().last_order, MAX_NOTED_ORDER);
  } catch {
    return undefined;
  } finally {
    database.close();
  }
}
