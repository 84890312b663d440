// Makes the reader's files into the audit's sources, as `actect verify` does with a ledger's path or a folder's.
import type { Segment, Source } from '@actect/audit';
import { joinParts } from '@actect/audit/internal';
import { rangeInName } from '@actect/jep-ledger/internal';
import { groupBy } from '../group-by.js';
import { chunksOf, folderOf, type GivenFile, stemOf } from './given-file.js';
import type { Selection } from './selection.js';

/** A ledger and the folders that its older segments were moved to become one source. */
export function sourcesOf({
  evidence,
  segmentFiles,
  ownCheckpoints,
  cosignatures,
  names,
}: Selection): Promise<Source[]> {
  const folders = groupBy(segmentFiles, folderOf);
  // The segments in a home have no checkpoints of their own, and may have been dropped without their folder.
  const unsealed = [...folders.keys()].filter((folder) => !folders.get(folder)?.some(isCheckpoints));
  const continuing = evidence.filter(({ start }) => start > 0);
  const sources = evidence.map((given): Source => {
    const own = continuing.length === 1 && given.start > 0 ? unsealed : [];
    const closed = [...new Set([`${given.path}.segments/`, ...own])].flatMap((folder) => {
      const files = folders.get(folder) ?? [];
      folders.delete(folder);
      return files;
    });
    const name = names.get(given) as string;
    const read = () => chunksOf(given.file);
    const segments = segmentsIn(closed);
    const start = given.start || (segments.at(-1)?.end ?? 0);
    return {
      name,
      readArchive: read,
      readCheckpoints: () => ownCheckpoints.get(given)?.file.text() ?? '',
      // Each names its own log, and the audit passes over those of another.
      readCosignatures: async () =>
        (await Promise.all(cosignatures.map(({ file }) => file.text()))).join('\n'),
      readSegments: () =>
        start > 0 ? [...segments, { name, start, read: given.file.size > 0 ? read : undefined }] : [],
      heldElsewhere: given.isKept,
    };
  });
  return joinParts([...[...folders].map(([folder, files]) => archiveOf(folder, files)), ...sources]);
}

function archiveOf(folder: string, files: readonly GivenFile[]): Source {
  const segments = segmentsIn(files);
  const checkpoints = inOrder(files.filter(isCheckpoints));
  return {
    name: folder.slice(0, -1) || 'the segments',
    async *readArchive() {
      for (const { read } of segments) yield* read?.() ?? [];
    },
    readCheckpoints: async () => (await Promise.all(checkpoints.map(({ file }) => file.text()))).join('\n'),
    readSegments: () => segments,
    heldElsewhere: false,
  };
}

const isCheckpoints = ({ role }: GivenFile) => role === 'checkpoints of a segment';

const inOrder = (files: readonly GivenFile[]) =>
  files.toSorted((a, b) => stemOf(a).localeCompare(stemOf(b), 'en'));

/** A segment that has left only its hashes was archived, and one that has left only its checkpoints is missing. */
function segmentsIn(files: readonly GivenFile[]): Segment[] {
  const byRange = groupBy(inOrder(files), (given) => stemOf(given).split('.', 1)[0]);
  return [...byRange].flatMap(([stem, parts]): Segment[] => {
    const range = rangeInName(`${stem}.`) as { start: number; end: number };
    // Two files for one range are both read, so that the audit names the second.
    const copies = parts.filter(({ role }) => role === 'segment');
    if (copies.length > 0)
      return copies.map(({ path, file }) => ({ name: path, ...range, read: () => chunksOf(file) }));
    const hashes = parts.find(({ role }) => role === 'hashes of an archived segment')?.file;
    const readHashes = hashes && (async () => new Uint8Array(await hashes.arrayBuffer()));
    return [{ name: `${stem}.jsonl`, ...range, readHashes }];
  });
}
