// What the home remembers of each file that `adopt` has changed. It is kept in hosts/, beside that file's backup.
import { createHash } from 'node:crypto';
import { existsSync, readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { parseJson } from '@actect/core';
import { isJsonObject } from '@actect/core/internal';
import { createFolder, parseFile, replaceFile, writing } from '../files.js';
import type { Home } from '../home.js';
import { HOSTS, type HostName } from './hosts.js';

const ADOPTION_VERSION = 1;

export interface Adoption {
  readonly host: HostName;
  /** The real path of the host's file. */
  readonly path: string;
  /** By an entry's id, its server in actect.yaml. It outlasts `--undo`, so that an entry gets its own policy back. */
  readonly servers: Readonly<Record<string, string>>;
  /** The digest of the text that `adopt` wrote. It is absent after `--undo`. */
  readonly written?: string;
}

export function digestOf(text: string): string {
  return createHash('sha256').update(text).digest('hex');
}

const folderOf = (home: Home) => join(home.path, 'hosts');
const stemOf = (home: Home, path: string) => join(folderOf(home), digestOf(path).slice(0, 16));

/** Holds the file as it would be without our entries. It is the one place in the home that has the host's secrets. */
export function backupPath(home: Home, path: string): string {
  return `${stemOf(home, path)}.backup`;
}

export function readAdoptions(home: Home): Promise<Adoption[]> {
  const files = existsSync(folderOf(home)) ? readdirSync(folderOf(home)).sort() : [];
  return Promise.all(
    files
      .filter((file) => /^[0-9a-f]+\.json$/.test(file))
      .map((file) => parseFile(join(folderOf(home), file), 'the record of an adopted file', parseAdoption)),
  );
}

function parseAdoption(text: string): Adoption {
  const value = parseJson(text);
  if (!isJsonObject(value) || value.version !== ADOPTION_VERSION)
    throw new Error(`its "version" is not ${ADOPTION_VERSION}, so a newer actect may have written it`);
  if (
    !Object.hasOwn(HOSTS, String(value.host)) ||
    typeof value.path !== 'string' ||
    !isJsonObject(value.servers)
  )
    throw new Error('it is not what "actect adopt" writes');
  return value as unknown as Adoption;
}

/** Without `backup`, the file's earlier backup is deleted. */
export function writeAdoption(home: Home, { host, path, servers, written }: Adoption, backup?: string): void {
  const file = backupPath(home, path);
  createFolder(folderOf(home));
  if (backup !== undefined) replaceFile(file, backup);
  const record = { version: ADOPTION_VERSION, host, path, servers, written };
  replaceFile(`${stemOf(home, path)}.json`, `${JSON.stringify(record, undefined, 2)}\n`);
  if (backup === undefined) writing(file, () => rmSync(file, { force: true }));
}
