// A log may be given in parts: folders of archived segments, and the ledger that is still written. An audit joins
// them, and so checks each opening against the segments before it.
import type { Segment } from '@actect/jep-ledger';
import type { Source } from './source.js';

/** `size` is in bytes, where it is known. */
type SizedSource = Source & { readonly size?: number };

interface Part {
  readonly source: SizedSource;
  readonly checkpoints: string;
  readonly segments: readonly Segment[];
}

const isLive = ({ segments }: Part) => segments.some(({ end }) => end === undefined);
const overlap = (first: Part, second: Part) => {
  const starts = new Set(first.segments.flatMap(({ start, read }) => (read ? start : [])));
  return (
    (isLive(first) && isLive(second)) || second.segments.some(({ start, read }) => read && starts.has(start))
  );
};
const originOf = ({ checkpoints }: Part) => checkpoints.trimStart().split('\n', 1)[0]?.trim();

export async function joinParts(sources: readonly SizedSource[]): Promise<SizedSource[]> {
  const logs: Part[][] = [];
  for (const source of sources) {
    const segments = sources.length > 1 ? ((await source.readSegments?.()) ?? []) : [];
    const part = {
      source,
      segments,
      checkpoints: segments.length > 0 ? ((await source.readCheckpoints?.()) ?? '') : '',
    };
    // Parts that overlap are copies. Each is audited by itself, or a damaged one would pass unread.
    const log = logs.find(
      (parts) =>
        originOf(part) &&
        originOf(parts[0] as Part) === originOf(part) &&
        !parts.some((other) => overlap(other, part)),
    );
    if (log) log.push(part);
    else logs.push([part]);
  }
  return logs.map((parts) => (parts.length > 1 ? joined(parts) : (parts[0] as Part).source));
}

function joined(parts: readonly Part[]): SizedSource {
  async function readSegments() {
    const byRange = new Map<string, Segment>();
    for (const { source } of parts) {
      for (const segment of (await source.readSegments?.()) ?? []) {
        const range = `${segment.start} ${segment.end}`;
        if (!byRange.get(range)?.read && (segment.read || !byRange.has(range))) byRange.set(range, segment);
      }
    }
    return [...byRange.values()].sort((first, second) => first.start - second.start);
  }
  const names = parts.map(({ source }) => source.name);
  return {
    name: (names.length > 3 ? [names[0], `${names.length - 2} more`, names.at(-1)] : names).join(' + '),
    size: parts.reduce((sum, { source }) => sum + (source.size ?? 0), 0),
    heldElsewhere: parts.every(({ source }) => source.heldElsewhere !== false),
    readSegments,
    readCosignatures: async () =>
      (await Promise.all(parts.map(({ source }) => source.readCosignatures?.()))).join('\n'),
    // In rising order of size, since the last one is taken for the latest.
    readCheckpoints: () =>
      parts
        .toSorted(
          (first, second) => (first.segments.at(-1)?.start ?? 0) - (second.segments.at(-1)?.start ?? 0),
        )
        .map(({ checkpoints }) => checkpoints)
        .join('\n'),
    async *readArchive() {
      for (const { read } of await readSegments()) yield* read?.() ?? [];
    },
  };
}
