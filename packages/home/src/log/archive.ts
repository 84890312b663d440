// Moves a log's old segments to a folder, where each verifies by itself. The home keeps the hashes of their events,
// so that it can still prove that any checkpoint extends any earlier one.

import { createReadStream, existsSync, realpathSync } from 'node:fs';
import { rename, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { ActectError, type PublicKey } from '@actect/core';
import { readEvidence } from '@actect/guard';
import { rootOf, segmentName, segmentStartOf } from '@actect/jep-ledger/internal';
import {
  FileStorage,
  type LedgerStorage,
  replayArchive,
  type Segment,
  signCheckpoint,
} from '@actect/jep-ledger/node';
import { flushFolderOf, segmentsIn } from '@actect/jep-ledger/node/internal';
import { usageError } from '../errors.js';
import { createFolder, OWNER_ONLY_FILE, replaceFile, unwritableFile } from '../files.js';
import type { Home } from '../home.js';
import { type LocalKey, requireKey } from '../keys.js';
import { withLock } from '../records.js';
import { hasState, openState } from '../state.js';
import { closing, logKeyName, openLedgerStorage } from '../storage.js';
import { keysOf, readTrust } from '../trust.js';

export interface ArchivedSegment {
  readonly file: string;
  /** The sequences of its first event, and after its last. */
  readonly start: number;
  readonly end: number;
  /** The time of its last call, or of its last entry if it has no call. */
  readonly date: number;
}

/** A closed segment that a checkpoint has been found to cover. */
type Sealed = Omit<ArchivedSegment, 'file'> & { segment: Segment; rootHash: string; hashes: Buffer };

const HASH_BYTES = 32;

/** It may be killed at any point, and run again: a segment leaves the home only once its copy has verified. */
export async function archiveSegments(
  home: Home,
  { before, to }: { before: number; to: string },
): Promise<ArchivedSegment[]> {
  home.assertExists();
  if (!hasState(home)) return [];
  const log = await requireKey(home, [logKeyName(home)], 'seal the segments that it archives');
  await assertFolderFits(home, to, log.owner);
  return withLock(join(home.path, 'archive'), async () => {
    await closing(openState(home), (state) => state.closeSegment());
    return closing(openLedgerStorage(home, { create: false }), async (storage) => {
      const archived: ArchivedSegment[] = [];
      for (const sealed of await sealedSegments(home, storage, log.owner)) {
        const { segment, start, end, date, hashes } = sealed;
        if (date >= before) break;
        const file = await copy(sealed, to, log);
        await storage.dropSegment?.(segment, hashes);
        archived.push({ file, start, end, date });
      }
      return archived;
    });
  });
}

async function assertFolderFits(home: Home, folder: string, origin: string): Promise<void> {
  createFolder(folder);
  const own = `${new FileStorage(home.ledgerPath).path}.segments`;
  if (existsSync(own) && realpathSync(own) === realpathSync(folder))
    throw usageError(`${folder} is where the segments are now; name another folder`);
  const [first] = segmentsIn(folder);
  const [other] = first ? (await new FileStorage(first.name).readCheckpoints()).split('\n', 1) : [];
  if (other && other.trim() !== origin)
    throw usageError(
      `${folder} holds segments of another log than ${origin}; give each log a folder of its own`,
    );
}

/** The log key is about to sign for each segment's end, so all that leads from there to the last checkpoint is checked. */
async function sealedSegments(home: Home, storage: LedgerStorage, origin: string): Promise<Sealed[]> {
  const checkpoints = await storage.readCheckpoints();
  const segments = ((await storage.readSegments?.()) ?? []).filter(({ readHashes }) => !readHashes);
  const closed = segments.flatMap((segment) => {
    const { start, end } = segment;
    return end === undefined
      ? []
      : {
          segment,
          start,
          end,
          date: 0,
          rootHash: '',
          hashes: Buffer.alloc(segment.read ? HASH_BYTES * (end - start) : 0),
        };
  });
  async function* bytes() {
    for (const { read } of segments) yield* read?.() ?? [];
  }
  let index = 0;
  const { findings, sealed } = await replayArchive(bytes(), {
    checkpoints,
    origin,
    keys: keysOf(await readTrust(home), origin),
    earlierSegments: 'unchecked',
    onEvent(event) {
      if (event.sequence === closed[index]?.end) {
        const { tree } = segmentStartOf(event)?.tip ?? {};
        (closed[index++] as Sealed).rootHash = tree ? rootOf(tree) : '';
      }
      const [ended, current] = [closed[index - 1], closed[index]];
      const evidence = event.tool_name === 'actect.segment' ? readEvidence(event) : undefined;
      if (ended && evidence?.kind === 'segment')
        ended.date = evidence.lastCall ?? evidence.latest ?? evidence.time;
      if (current?.segment.read && current.start <= event.sequence && event.sequence < current.end)
        current.hashes.write(event.event_hash, HASH_BYTES * (event.sequence - current.start), 'hex');
    },
  });
  const fault = findings.find(({ severity }) => severity === 'error');
  if (fault || closed.some(({ segment, rootHash }) => !segment.read || rootHash === '')) {
    throw new ActectError(
      fault?.code ?? 'LEDGER_SEGMENT_MISMATCH',
      `nothing was archived, since the ledger does not verify; "${home.command('verify')}" names the fault`,
    );
  }
  return closed.filter(({ end }) => end < (sealed?.size ?? 0));
}

async function copy(
  { segment, start, end, rootHash }: Sealed,
  folder: string,
  log: LocalKey,
): Promise<string> {
  const file = join(folder, `${segmentName(start, end)}.jsonl`);
  const { note } = await signCheckpoint({ origin: log.owner, size: end, rootHash }, log.key);
  if (!existsSync(file)) {
    const draft = `${file}.tmp`;
    await writeFile(draft, segment.read?.() ?? [], { mode: OWNER_ONLY_FILE, flush: true })
      .then(() => rename(draft, file))
      .catch((error) => Promise.reject(error instanceof ActectError ? error : unwritableFile(file, error)));
  }
  if (!(await holds(file, { note, start, end }, log.key.publicKey))) {
    throw new ActectError(
      'LEDGER_SEGMENT_MISMATCH',
      `${file} is not a true copy of its segment, which stays in the home; move that file away, and archive again`,
    );
  }
  replaceFile(`${file}.checkpoints`, note);
  flushFolderOf(file);
  return file;
}

async function holds(
  file: string,
  { note, start, end }: { note: string; start: number; end: number },
  key: PublicKey,
): Promise<boolean> {
  let events = 0;
  const { verified, sealed } = await replayArchive(createReadStream(file), {
    checkpoints: note,
    keys: [key],
    earlierSegments: 'unchecked',
    onEvent: () => void events++,
  });
  return verified && sealed !== undefined && events === end - start;
}
