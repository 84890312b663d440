// A long log is cut into segments, which joined are the archive. Sequences, byte offsets and the tree run on through
// all of them. The first event of each later segment says where it stands, so it can be read without those before it.
import { isJsonObject } from '@actect/core/internal';
import type { Tip } from './chain.js';
import { asLedgerError } from './errors.js';
import type { JEPEvent, NewEvent } from './event.js';
import { LF, lineText } from './lines.js';
import { readRecord } from './record.js';
import { isHash, isSize, peakHashes, restoreFrontier } from './tlog/tree.js';

const VERSION = 1;

/** A segment's first line holds at most 53 hashes and two names. */
export const MAX_FIRST_LINE_BYTES = 16 * 1024;

export interface SegmentStart {
  /** The chain before its first event. */
  readonly tip: Tip;
  /** The number of bytes before it. */
  readonly offset: number;
  /** The same for the segment that it follows. */
  readonly previous: number;
}

/** Makes an event the first of a segment. */
export function withSegmentStart(event: NewEvent, { tip, offset, previous }: SegmentStart): NewEvent {
  const jep_segment = { version: VERSION, offset, previous, peaks: peakHashes(tip.tree) };
  return { ...event, metadata: { ...event.metadata, jep_segment } };
}

export function segmentStartOf({ metadata, sequence, prev_hash }: JEPEvent): SegmentStart | undefined {
  const stated: unknown = metadata.jep_segment;
  if (!isJsonObject(stated) || stated.version !== VERSION) return undefined;
  const { offset, previous, peaks } = stated;
  if (!isSize(offset) || !isSize(previous) || previous >= offset || !isHash(prev_hash)) return undefined;
  if (!isSize(sequence) || !Array.isArray(peaks) || !peaks.every(isHash)) return undefined;
  const tree = restoreFrontier(peaks, sequence);
  return tree?.end === sequence
    ? { tip: { size: sequence, hash: prev_hash, tree }, offset, previous }
    : undefined;
}

/** Reads the first line. Whatever is wrong with it is for the reader of the whole segment to report. */
export function segmentStartIn(bytes: Uint8Array): SegmentStart | undefined {
  try {
    return segmentStartOf(readRecord(lineText(bytes.subarray(0, bytes.indexOf(LF) + 1))).event);
  } catch (error) {
    return void asLedgerError(error);
  }
}

/** Names a closed segment by its first and last event, so that names sort as the segments do. */
export function segmentName(start: number, end: number): string {
  return [start, end - 1].map((sequence) => String(sequence).padStart(12, '0')).join('-');
}

export function rangeInName(name: string): { start: number; end: number } | undefined {
  const [, first, last] = /^(\d{12,15})-(\d{12,15})\./.exec(name) ?? [];
  return first === undefined ? undefined : { start: Number(first), end: Number(last) + 1 };
}
