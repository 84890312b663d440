// The closed segments of an archive `X` lie in the folder `X.segments`. Nothing here needs the writers' lock, unless it says so.
import {
  closeSync,
  createReadStream,
  existsSync,
  fstatSync,
  mkdirSync,
  openSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  statSync,
  writeFileSync,
} from 'node:fs';
import { join } from 'node:path';
import { ArchiveTamperError } from '../errors.js';
import { concatBytes } from '../lines.js';
import {
  MAX_FIRST_LINE_BYTES,
  rangeInName,
  type SegmentStart,
  segmentName,
  segmentStartIn,
} from '../segment.js';
import type { Segment, StorageQuery, StorageView } from '../storage.js';
import { flushFolderOf, ifPresent, OWNER_ONLY, readRange, withFile } from './files.js';

const folderOf = (archive: string) => `${archive}.segments`;

/** The next live segment, from when it is written until it has taken the archive's name. */
const nextOf = (archive: string) => `${archive}.next`;

const firstLineOf = (fd: number) => readRange(fd, 0, MAX_FIRST_LINE_BYTES);

export const startOf = (fd: number) => segmentStartIn(firstLineOf(fd));

const streamOf = (path: string) => createReadStream(path, { highWaterMark: 256 * 1024 });

/** The closed segments in any folder, oldest first. One that has left only its checkpoints there has no `read`. */
export function segmentsIn(folder: string): Segment[] {
  const files = ifPresent(() => readdirSync(folder)) ?? [];
  const present = new Set(files);
  const stems = files.flatMap(
    (file) => /^([\d-]+)\.(?:jsonl|jsonl\.checkpoints|hashes)$/.exec(file)?.[1] ?? [],
  );
  return [...new Set(stems)].sort().flatMap((stem): Segment[] => {
    const range = rangeInName(`${stem}.`);
    if (!range) return [];
    const [name, hashes] = [join(folder, `${stem}.jsonl`), join(folder, `${stem}.hashes`)];
    const bytes = present.has(`${stem}.jsonl`) ? ifPresent(() => statSync(name).size) : undefined;
    if (bytes !== undefined) return [{ name, ...range, bytes, read: () => streamOf(name) }];
    return [
      { name, ...range, readHashes: existsSync(hashes) ? async () => readFileSync(hashes) : undefined },
    ];
  });
}

const closedSegmentsOf = (archive: string) => segmentsIn(folderOf(archive));

/** Opens the live segment for reading. While a writer closes one, or after it died doing so, that is the next file. */
export function openLive(archive: string): number | undefined {
  for (const path of [archive, nextOf(archive), archive]) {
    const fd = ifPresent(() => openSync(path, 'r'));
    if (fd === undefined) continue;
    if (fstatSync(fd).size > 0) return fd;
    closeSync(fd);
  }
  return undefined;
}

/** Every segment, the live one last. A log that was never cut has none. */
export function listSegments(archive: string): Segment[] {
  for (let closed = closedSegmentsOf(archive); ; ) {
    const fd = openLive(archive);
    const [start, bytes] = fd === undefined ? [undefined, 0] : [startOf(fd), fstatSync(fd).size];
    if (fd !== undefined) closeSync(fd);
    const before = closed;
    closed = closedSegmentsOf(archive);
    if (closed.length !== before.length) continue;
    if (closed.length === 0 && !start) return [];
    const first = start?.tip.size ?? closed.at(-1)?.end ?? 0;
    const read = fd === undefined ? undefined : () => readLive(archive, start);
    return [...closed, { name: archive, start: first, bytes, read }];
  }
}

/** Reads the segment that was live when it was listed, even if it has been closed since. */
async function* readLive(archive: string, start: SegmentStart | undefined): AsyncGenerator<Uint8Array> {
  const fd = openLive(archive);
  if (fd === undefined) return;
  if (startOf(fd)?.offset === start?.offset) {
    yield* createReadStream('', { fd, start: 0, end: fstatSync(fd).size - 1, highWaterMark: 256 * 1024 });
    return;
  }
  closeSync(fd);
  yield* closedSegmentsOf(archive)
    .find((closed) => closed.start === (start?.tip.size ?? 0))
    ?.read?.() ?? [];
}

/** What a transaction sees of a log whose live segment is open as `fd`, and has `size` bytes. */
export function viewOf(
  archive: string,
  live: { fd: number; size: number; start: SegmentStart | undefined },
  { offset, maxBytes }: StorageQuery,
): StorageView {
  const base = live.start?.offset ?? 0;
  const end = Math.min(base + live.size, offset + maxBytes);
  const bytes = readRange(live.fd, Math.max(0, offset - base), end - base);
  const view = { size: base + live.size, segmentOffset: live.start?.offset, bytes };
  if (offset >= base || maxBytes === 0) return view;

  const pieces: Uint8Array[] = [bytes];
  let reached = { offset: base, line: firstLineOf(live.fd) };
  // A reader without the lock may find segments that were closed after it opened the live one.
  const closed = closedSegmentsOf(archive).filter(({ start }) => start < (live.start?.tip.size ?? 0));
  for (const { name } of closed.reverse()) {
    const earlier = ifPresent(() =>
      withFile(name, 'r', (fd) => {
        const line = firstLineOf(fd);
        const start = segmentStartIn(line)?.offset ?? 0;
        // After a cut, or a change of line endings, its offsets would lead to other bytes.
        if (start + fstatSync(fd).size !== reached.offset) return undefined;
        pieces.unshift(readRange(fd, Math.max(0, offset - start), Math.min(end, reached.offset) - start));
        return { offset: start, line };
      }),
    );
    if (!earlier) break;
    reached = earlier;
    if (reached.offset <= offset) return { ...view, bytes: concatBytes(pieces) };
  }
  return { ...view, bytes: new Uint8Array(), resumesWith: reached.line };
}

/**
 * Needs the lock. The first rename is the step that counts. Before it the next file means nothing, and after it
 * that file is the live segment, whose name anyone with the lock may put right.
 */
export function closeLive(archive: string, start: SegmentStart | undefined, opening: Uint8Array): void {
  const name = segmentName(start?.tip.size ?? 0, (segmentStartIn(opening) as SegmentStart).tip.size);
  const closed = join(folderOf(archive), `${name}.jsonl`);
  if (existsSync(closed)) {
    throw new ArchiveTamperError(
      'LEDGER_SEGMENT_MISMATCH',
      `${closed} exists already, so ${archive} is an older copy`,
    );
  }
  mkdirSync(folderOf(archive), { recursive: true, mode: 0o700 });
  writeFileSync(nextOf(archive), opening, { mode: OWNER_ONLY, flush: true });
  flushFolderOf(archive);
  renameSync(archive, closed);
  flushFolderOf(closed);
  restoreLive(archive);
}

/** Needs the lock, and is for a live file that is missing or empty. */
export function restoreLive(archive: string): void {
  if (!existsSync(nextOf(archive))) return;
  renameSync(nextOf(archive), archive);
  flushFolderOf(archive);
}

/** Refuses to begin a log beside the segments of another. */
export function assertNoSegments(archive: string): void {
  if (closedSegmentsOf(archive).length === 0) return;
  throw new ArchiveTamperError(
    'LEDGER_SEGMENT_MISMATCH',
    `the archive cannot be continued: its live segment, ${archive}, is missing or empty`,
  );
}

/** Puts a closed segment's hashes in the place of its events. */
export function replaceWithHashes({ name }: Segment, hashes: Uint8Array): void {
  const path = name.replace(/\.jsonl$/, '.hashes');
  writeFileSync(path, hashes, { mode: OWNER_ONLY, flush: true });
  flushFolderOf(path);
  rmSync(name, { force: true });
}
