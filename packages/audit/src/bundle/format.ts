// A bundle is JSON Lines: a header, then one line for each chosen event. docs/evidence.md describes it.
import { type JsonValue, parseJson } from '@actect/core';
import { isJsonObject } from '@actect/core/internal';
import type { KeptRequest, TokenId } from '@actect/guard';

export const BUNDLE_FORMAT = 'actect-bundle';
export const BUNDLE_VERSION = 1;
export const BUNDLE_START = /^\s*\{\s*"format"\s*:\s*"actect-bundle"/;

/** In UTF-16 units. It has room for an event of 1 MiB and a request of 16 MiB, escaped. */
export const MAX_BUNDLE_LINE_LENGTH = 64 * 1024 * 1024;

export interface BundleHeader {
  format: typeof BUNDLE_FORMAT;
  version: typeof BUNDLE_VERSION;
  mandate?: TokenId;
  /** How many lines follow. Nobody signs it, so it shows only an accident, such as a cut download. */
  events: number;
  checkpoint: string;
}

export interface BundleItem {
  /** The ledger's line as text, since the hash depends on how its numbers are spelt. */
  event: string;
  proof: readonly string[];
  request?: KeptRequest;
}

const isText = (value: JsonValue | undefined) => typeof value === 'string';

/** Each of these gives what the line holds, or what is wrong with it. */
export function readHeader(line: string): BundleHeader | string {
  const header = parseJson(line);
  if (!isJsonObject(header) || header.version !== BUNDLE_VERSION)
    return `this release reads bundles of version ${BUNDLE_VERSION} only`;
  const { mandate, events, checkpoint } = header;
  const isScope =
    mandate === undefined || (isJsonObject(mandate) && isText(mandate.iss) && isText(mandate.jti));
  if (isScope && Number.isSafeInteger(events) && isText(checkpoint)) return header as unknown as BundleHeader;
  return 'the header needs "events" and "checkpoint", and its "mandate" needs "iss" and "jti"';
}

export function readItem(line: string): BundleItem | string {
  const item = parseJson(line);
  if (!isJsonObject(item) || !isText(item.event) || !Array.isArray(item.proof) || !item.proof.every(isText)) {
    return 'the line needs "event" and "proof"';
  }
  const { request } = item;
  const isRequest =
    request === undefined ||
    (isJsonObject(request) && isText(request.body) && isText(request.approvalSalt ?? ''));
  return isRequest ? (item as unknown as BundleItem) : 'a "request" needs a "body"';
}
