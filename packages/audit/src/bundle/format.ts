// A bundle is JSON Lines: a header, then one line for each chosen event. docs/evidence.md describes it.
import { type JsonValue, parseJson } from '@actect/core';
import { asObject, isJsonObject } from '@actect/core/internal';
import type { KeptRequest, TokenId } from '@actect/guard';
import type { Range } from './range.js';

export const BUNDLE_FORMAT = 'actect-bundle';
/** A period's bundle has a version of its own, since a reader of the first would find most of its proofs missing. */
export const BUNDLE_VERSIONS = { selection: 1, period: 2 } as const;
export const BUNDLE_START = /^\s*\{\s*"format"\s*:\s*"actect-bundle"/;

/** In UTF-16 units. It has room for an event of 1 MiB and a request of 16 MiB, escaped. */
export const MAX_BUNDLE_LINE_LENGTH = 64 * 1024 * 1024;

export interface BundleHeader {
  format: typeof BUNDLE_FORMAT;
  version: number;
  mandate?: TokenId;
  /** For a period: it holds every event from `start` up to, and without, `end`. */
  range?: Range;
  /** How many lines follow. Nobody signs it, so it shows only an accident, such as a cut download. */
  events: number;
  checkpoint: string;
}

export interface BundleItem {
  /** The ledger's line as text, since the hash depends on how its numbers are spelt. */
  event: string;
  /** Absent within a range, but for its first and last event. */
  proof?: readonly string[];
  request?: KeptRequest;
}

const isText = (value: JsonValue | undefined) => typeof value === 'string';
const isCount = (value: JsonValue | undefined): value is number =>
  Number.isSafeInteger(value) && Number(value) >= 0;

export const NEEDS_PROOF = 'the line needs "event" and "proof"';

/** Each of these gives what the line holds, or what is wrong with it. */
export function readHeader(line: string): BundleHeader | string {
  const header = parseJson(line);
  const { selection, period } = BUNDLE_VERSIONS;
  if (!isJsonObject(header) || (header.version !== selection && header.version !== period))
    return `this release reads bundles of versions ${selection} and ${period} only`;
  const { version, mandate, events, checkpoint } = header;
  const range = version === period ? asObject(header.range) : undefined;
  if (
    range &&
    !(isCount(range.start) && isCount(range.end) && range.start < range.end && mandate === undefined)
  )
    return 'the header of a period needs a "range" with a "start" and a later "end", and no "mandate"';
  const isScope =
    mandate === undefined || (isJsonObject(mandate) && isText(mandate.iss) && isText(mandate.jti));
  if (isScope && Number.isSafeInteger(events) && isText(checkpoint))
    return { ...header, range } as unknown as BundleHeader;
  return 'the header needs "events" and "checkpoint", and its "mandate" needs "iss" and "jti"';
}

export function readItem(line: string): BundleItem | string {
  const item = parseJson(line);
  const { proof = [] } = asObject(item);
  if (!isJsonObject(item) || !isText(item.event) || !Array.isArray(proof) || !proof.every(isText))
    return NEEDS_PROOF;
  const { request } = item;
  const isRequest =
    request === undefined ||
    (isJsonObject(request) && isText(request.body) && isText(request.approvalSalt ?? ''));
  return isRequest ? (item as unknown as BundleItem) : 'a "request" needs a "body"';
}
