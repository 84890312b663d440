// Joins a log's segments into one run of bytes, and names a segment that is missing, out of place or cut.
import type { Segment } from '@actect/jep-ledger';
import type { FindingCode } from '../result.js';
import type { Source } from '../source.js';
import type { FileLine } from '../source-line.js';
import { openBytes } from './bytes.js';

export interface SegmentFault {
  readonly code: FindingCode & `AUDIT_SEGMENT_${string}`;
  readonly message: string;
}

const [LF, CLOSING_BRACE] = [0x0a, 0x7d];

const eventsFrom = (start: number, end: number) =>
  `events ${start.toLocaleString('en')} to ${(end - 1).toLocaleString('en')}`;

/** Those that a reading of the source covers. The oldest may have been archived, and are then no fault. */
export async function segmentsOf(source: Source): Promise<Segment[]> {
  const segments = (await source.readSegments?.()) ?? [];
  const kept = segments.slice(
    Math.max(
      0,
      segments.findIndex(({ readHashes }) => !readHashes),
    ),
  );
  const start = segments[0]?.start ?? 0;
  // A log that is asked for by name must account for itself from its first event.
  return start > 0 && source.origin !== undefined
    ? [{ name: source.name, start: 0, end: start }, ...kept]
    : kept;
}

/** The bytes of these segments of a source, or of all of it if it has none. Tell `joined` of each event that is read. */
export async function openSegments(
  source: Source,
  segments: readonly Segment[],
  onBytes = (_total: number) => {},
) {
  if (segments.length === 0) return { ...(await openBytes(source, onBytes)), joined: undefined };
  const joined = new JoinedSegments(segments);
  return { isBundle: false, bytes: joined.read(onBytes), joined };
}

export class JoinedSegments {
  readonly faults: SegmentFault[] = [];
  /** The sequence of the next event. The reader keeps it up to date through `pass`. */
  #next: number | undefined;
  /** Those begun so far, each with its first line among the joined ones. */
  readonly begun: FileLine[] = [];
  #current: Segment | undefined;
  readonly #segments: readonly Segment[];

  constructor(segments: readonly Segment[]) {
    this.#segments = segments;
  }

  pass(sequence: number): void {
    if (this.#next === undefined && sequence !== this.#current?.start) this.noteBreak();
    this.#next = sequence + 1;
  }

  /** Takes note that the chain broke. If it did at a segment's first event, that is not the segment that belongs there. */
  noteBreak(): void {
    const segment = this.#current;
    if (!segment || (this.#next ?? segment.start) !== segment.start) return;
    const message = `${segment.name} is not the segment that begins at event ${segment.start.toLocaleString('en')}: it was swapped or renamed, or its start was cut off`;
    this.faults.push({ code: 'AUDIT_SEGMENT_MISPLACED', message });
  }

  /** It ends at the first fault after some events, since the chain cannot go on from there. */
  async *read(onBytes: (total: number) => void): AsyncGenerator<Uint8Array> {
    let [line, total] = [1, 0];
    for (const segment of this.#segments) {
      const { name, start, end, read } = segment;
      const fault = this.#faultBefore(segment);
      if (fault) this.faults.push(fault);
      if (fault && this.#current) return;
      if (!read) continue;

      this.#current = segment;
      this.begun.push({ name, line });
      let last: number | undefined;
      for await (const chunk of (await openBytes({ name, readArchive: read })).bytes) {
        for (let at = chunk.indexOf(LF); at !== -1; at = chunk.indexOf(LF, at + 1)) line++;
        last = chunk.at(-1);
        yield chunk;
        total += chunk.length;
        onBytes(total);
      }
      if (end === undefined) return;
      // An editor may have dropped the final newline.
      if (last === CLOSING_BRACE) yield Uint8Array.of(LF);
      if (last === CLOSING_BRACE) line++;
      const reached = this.#next ?? start;
      if (reached >= end) continue;
      const message = `${name} was cut: it lacks its ${eventsFrom(reached, end)}`;
      this.faults.push({ code: 'AUDIT_SEGMENT_CUT', message });
      return;
    }
  }

  #faultBefore({ name, start, end, read, readHashes }: Segment): SegmentFault | undefined {
    const next = this.#next ?? start;
    const missing = (message: string) => ({ code: 'AUDIT_SEGMENT_MISSING', message }) as const;
    if (start > next)
      return missing(`no segment holds ${eventsFrom(next, start)}, which come before ${name}`);
    if (start < next) {
      const message = `${name} begins at event ${start.toLocaleString('en')}, which the segment before it holds too: one of them is an older copy, or of another log`;
      return { code: 'AUDIT_SEGMENT_MISPLACED', message };
    }
    if (read) return undefined;
    if (end === undefined) return missing(`the live segment, ${name}, is missing or empty`);
    const fate = readHashes ? 'was archived; give its folder too' : 'is missing';
    return missing(`the segment with ${eventsFrom(start, end)} of ${name} ${fate}`);
  }
}
