// Takes the guards out of a host's entries again. The servers stay in actect.yaml, with their policies.
import { existsSync } from 'node:fs';
import { withAdvice } from '../errors.js';
import { malformedFile } from '../files.js';
import type { Home } from '../home.js';
import { type Adoption, backupPath, digestOf, readAdoptions, writeAdoption } from './adoptions.js';
import { applyEdits, unwrap } from './edits.js';
import {
  assertWritable,
  type Entry,
  entriesOf,
  hostFiles,
  readHostFile,
  writeHostFile,
} from './host-file.js';
import { HOSTS, type HostName } from './hosts.js';
import { readLaunch } from './launch.js';
import { unwrapRemote } from './remote-entries.js';

export interface Restoration {
  readonly path: string;
  readonly text: string;
  /** Whether it is the backup, byte for byte. Otherwise the file was edited meanwhile, and those edits stay. */
  readonly isExact: boolean;
  /** The entries that would run unguarded again. */
  readonly entries: readonly Entry[];
}

interface UndoOptions {
  readonly file?: string;
  confirm(restorations: readonly Restoration[]): boolean | Promise<boolean>;
}

/** Gives what was restored, or nothing if that was declined. Without `file`, it takes each adopted file of the host. */
export async function undoAdoption(
  home: Home,
  host: HostName,
  { file, confirm }: UndoOptions,
): Promise<Restoration[] | undefined> {
  const [chosen] = file === undefined ? [] : hostFiles(host, file);
  const adopted = (await readAdoptions(home)).filter(
    (adoption) => adoption.written && (chosen ? adoption.path === chosen : adoption.host === host),
  );
  const present = adopted.filter((adoption) => isRestorable(home, adoption));
  const restore = (adoption: Adoption) => withoutGuards(home, adoption, readHostFile(adoption.path));
  for (const { path } of present) assertWritable(path);
  if (present.length > 0 && !(await confirm(present.map(restore)))) return undefined;

  return present.map((adoption) => {
    // A running host may have saved the file while we waited for the answer.
    const restoration = restore(adoption);
    writeHostFile(adoption.path, restoration.text);
    writeAdoption(home, { ...adoption, written: undefined });
    return restoration;
  });
}

/** The backup of a file that is gone, emptied or damaged may be the last copy of its entries, so it is kept and named. */
function isRestorable(home: Home, { host, path }: Adoption): boolean {
  const backup = backupPath(home, path);
  if (!existsSync(backup)) return existsSync(path);
  let loss = 'is gone';
  try {
    if (existsSync(path)) {
      if (entriesOf(HOSTS[host], path, readHostFile(path)).length > 0) return true;
      loss = 'lists no servers any more';
    }
  } catch (error) {
    throw withAdvice(error, `mend it or copy its backup ${backup} over it, and run this again`);
  }
  home.notes.note(
    `${path} ${loss}; copy its backup ${backup} there, or delete that, since it may hold secrets`,
  );
  return false;
}

/** `text` is the file as it is now. */
export function withoutGuards(
  home: Home,
  { host, path, servers, written }: Adoption,
  text: string,
): Restoration {
  const backup =
    written && existsSync(backupPath(home, path)) ? readHostFile(backupPath(home, path)) : undefined;
  const names = new Set<string | undefined>(Object.values(servers));
  const guarded = entriesOf(HOSTS[host], path, text).flatMap((entry) => {
    if (entry.kind !== 'command') return [];
    const { home: itsHome, server, program } = readLaunch(entry.words) ?? {};
    // Either the entry may have been renamed, or the home moved.
    const isOurs = names.has(server) && (itsHome === home.path || servers[entry.id] === server);
    return isOurs && (program || entry.url !== undefined) ? { entry, program } : [];
  });
  const entries = guarded.map(({ entry }) => entry);
  if (backup !== undefined && digestOf(text) === written)
    return { path, text: backup, isExact: true, entries };

  const before = entriesOf(HOSTS[host], path, backup ?? '');
  const hadNoArgs = new Set(
    before.filter((entry) => entry.kind === 'command' && !entry.args).map(({ id }) => id),
  );
  const remote = new Map(
    before.flatMap((entry) => (entry.kind === 'remote' ? [[entry.id, entry.members]] : [])),
  );
  const edits = guarded.flatMap(({ entry, program }) => {
    if (program) return unwrap(text, entry, program - 1, !hadNoArgs.has(entry.id));
    if (entry.members.get('env')?.keyStart !== undefined)
      return unwrapRemote(text, entry.members, remote.get(entry.id));
    throw malformedFile(
      path,
      "the host's file",
      `the "env" of ${entry.name} is now a table of its own; write it on one line, in { and }`,
    );
  });
  return { path, text: applyEdits(text, edits), isExact: false, entries };
}
