// What the home remembers of each file that `adopt` has changed. It is kept in hosts/, beside that file's backup.

import { createHash } from 'node:crypto';
import { rmSync } from 'node:fs';
import { parseJson } from '@actect/core';
import { isJsonObject } from '@actect/core/internal';
import { createFolder, parseFile, replaceFile, writing } from '../files.js';
import type { Home } from '../home.js';
import { assertVersion, recordPath, recordsIn } from '../records.js';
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

/** Holds the file as it would be without our entries. It is the one place in the home that has the host's secrets. */
export function backupPath(home: Home, path: string): string {
  return recordPath(home.hostsPath, path, 'backup');
}

export function readAdoptions(home: Home): Promise<Adoption[]> {
  const read = (file: string) => parseFile(file, 'the record of an adopted file', parseAdoption);
  return Promise.all(recordsIn(home.hostsPath).map(read));
}

function parseAdoption(text: string): Adoption {
  const value = parseJson(text);
  assertVersion(value, ADOPTION_VERSION);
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
  createFolder(home.hostsPath);
  if (backup !== undefined) replaceFile(file, backup);
  const record = { version: ADOPTION_VERSION, host, path, servers, written };
  replaceFile(recordPath(home.hostsPath, path), `${JSON.stringify(record, undefined, 2)}\n`);
  if (backup === undefined) writing(file, () => rmSync(file, { force: true }));
}
