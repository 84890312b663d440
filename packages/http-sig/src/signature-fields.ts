// Reads Signature-Input and Signature, RFC 9421 §4.
import { quote } from '@actect/core/internal';
import QuickLru from 'quick-lru';
import { type Coverage, toComponent, toCoverage } from './components.js';
import type { MessageContext } from './context.js';
import { HttpSigError } from './errors.js';
import { type SignatureParameters, toSignatureParameters } from './parameters.js';
import { parseEntries } from './structured-fields/parse.js';
import type { InnerList, Item, Member } from './structured-fields/types.js';

export interface Limits {
  /** The longest `Signature-Input`, `Signature` or `Accept-Signature`. Default 16,384. */
  maxFieldBytes?: number;
  /** The most signatures in one message. Default 8. */
  maxSignatures?: number;
  /** The most components in one signature. Default 64. */
  maxComponents?: number;
}

/** What a signature says about itself. */
export interface SignatureInfo {
  /** Labels are not signed, so anyone on the path can change them (§7.2.5). */
  readonly label: string;
  /** In order, written as `@method`, `content-type` or `@query-param;name="id"`. */
  readonly components: readonly string[];
  readonly parameters: SignatureParameters;
}

/** A signature whose components are not read yet, so that a fault in one spoils no other (§4.3). */
export interface SignatureEntry {
  readonly label: string;
  readonly input: InnerList;
  readonly bytes: Uint8Array;
}

export interface ReceivedSignature extends SignatureEntry {
  readonly coverage: Coverage;
  readonly info: SignatureInfo;
}

/** §3.2 step 1. */
export function readSignatures(context: MessageContext, limits: Limits): SignatureEntry[] {
  // A Signature field alone belongs to the drafts that came before the RFC (appendix A).
  const inputField = signatureField(context, 'signature-input');
  if (!inputField) return [];
  const inputs = parseLabelled(inputField, 'Signature-Input', limits);
  const signatures = parseLabelled(signatureField(context, 'signature'), 'Signature', limits);
  if (signatures.size > inputs.size) throw unpaired();
  const entries: SignatureEntry[] = [];
  for (const [label, member] of inputs) {
    const signature = signatures.get(label);
    if (!signature) throw unpaired();
    if (!('value' in signature && signature.value instanceof Uint8Array)) {
      throw new HttpSigError('SIG_FIELD_MALFORMED', 'a signature must be a Byte Sequence (RFC 9421 §4.2)');
    }
    entries.push({ label, input: asInnerList(member), bytes: signature.value });
  }
  return entries;
}

export function requireSignatures(context: MessageContext, limits: Limits): SignatureEntry[] {
  const entries = readSignatures(context, limits);
  if (entries.length === 0) throw new HttpSigError('SIG_MISSING', 'the message has no RFC 9421 signature');
  return entries;
}

/** §3.2 step 2. */
export function openSignature({ label, input, bytes }: SignatureEntry, limits: Limits): ReceivedSignature {
  const coverage = readCoverage(input, limits);
  const parameters = toSignatureParameters(input.parameters);
  const info = { label, components: [...coverage.ids], parameters };
  return { label, input, bytes, coverage, info };
}

// A sender lists the same components in message after message, so each list is parsed and checked once.
// Both caches hold only what follows from the list's text: nothing about a key, a time or a verdict.
const recentLists = /* @__PURE__ */ new QuickLru<string, readonly Item[]>({ maxSize: 32 });
const coverages = new WeakMap<readonly Item[], Coverage>();

export function readCoverage({ items }: InnerList, { maxComponents = 64 }: Limits): Coverage {
  if (!(items.length <= maxComponents)) {
    throw new HttpSigError('SIG_TOO_MANY_COMPONENTS', `a signature has over ${maxComponents} components`);
  }
  let coverage = coverages.get(items);
  if (!coverage) {
    coverage = toCoverage(items.map(toComponent));
    coverages.set(items, coverage);
  }
  return coverage;
}

/** A Dictionary whose keys must be unique (§4.1), which an ordinary parser would not notice. */
export function parseLabelled(
  value: string,
  fieldName: string,
  { maxFieldBytes = 16 * 1024, maxSignatures = 8 }: Limits,
): Map<string, Member> {
  if (!(value.length <= maxFieldBytes)) {
    throw new HttpSigError('SIG_FIELD_TOO_LARGE', `${fieldName} is over ${maxFieldBytes} bytes`);
  }
  const entries = parseEntries(value, fieldName, recentLists);
  if (!(entries.length <= maxSignatures)) {
    throw new HttpSigError('SIG_TOO_MANY_SIGNATURES', `${fieldName} has over ${maxSignatures} signatures`);
  }
  const members = new Map<string, Member>();
  for (const [label, member] of entries) {
    if (members.has(label)) {
      throw new HttpSigError('SIG_LABEL_REPEATED', `${fieldName} has the label ${quote(label)} twice`);
    }
    members.set(label, member);
  }
  return members;
}

export function asInnerList(member: Member): InnerList {
  if ('items' in member) return member;
  throw new HttpSigError('SIG_FIELD_MALFORMED', 'components must be an Inner List (RFC 9421 §4.1)');
}

/** Either field may be a trailer, so that a sender can sign content as it streams (§4.1, §4.2). */
function signatureField(context: MessageContext, name: string): string {
  const header = context.headers.get(name) ?? '';
  const trailer = context.message.trailers?.length ? (context.trailers.get(name) ?? '') : '';
  return header && trailer ? `${header}, ${trailer}` : header || trailer;
}

function unpaired(): HttpSigError {
  return new HttpSigError(
    'SIG_LABEL_UNPAIRED',
    'Signature-Input and Signature must have the same labels (RFC 9421 §4)',
  );
}
