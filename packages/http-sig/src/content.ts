// Ties a message's content to its signature. The signature protects only the digest field's text, so
// the content has to be hashed as a step of its own (RFC 9421 §7.2.8).
import { digest } from '@actect/core';
import { encodeBase64url } from '@actect/core/internal';
import type { Component } from './components.js';
import type { MessageContext } from './context.js';
import { activeDigests, createDigest, type DigestAlgorithm, hashAll, mismatch } from './digest.js';
import { HttpSigError } from './errors.js';
import { hasContent, type Message } from './message.js';
import { serializeBase64url } from './structured-fields/serialize.js';
import type { Member } from './structured-fields/types.js';

/** Whether the component is the digest of this message's content, and not of the request's. */
export function isContentDigest({ name, parameters }: Component): boolean {
  return name === 'content-digest' && !parameters.has('req');
}

export async function contentDigestField(context: MessageContext, algorithm = 'sha-256'): Promise<string> {
  const body = bodyOf(context);
  if (algorithm === 'sha-256') return `sha-256=${serializeBase64url(sha256Of(context.message))}`;
  return createDigest(body, { algorithms: [algorithm as DigestAlgorithm] });
}

/** Returns only if the covered digests match the content, or if there is neither. */
export async function checkContent(context: MessageContext, components: readonly Component[]): Promise<void> {
  const body = bodyOf(context);
  const covered = components.filter(isContentDigest);
  if (covered.length === 0) {
    if (!hasContent(context.message)) return;
    throw new HttpSigError(
      'SIG_BODY_NOT_COVERED',
      'the message has content, but content-digest is not covered',
    );
  }
  for (const { algorithm, bytes } of activeDigests(coveredMembers(context, covered))) {
    const actual =
      algorithm === 'sha-256'
        ? sha256Of(context.message)
        : encodeBase64url((await hashAll(body, [algorithm])).get(algorithm) as Uint8Array);
    if (encodeBase64url(bytes) === actual) continue;
    const isCoded = context.headers.has('content-encoding');
    throw mismatch(algorithm, isCoded ? '; it must be hashed before it is decompressed' : '');
  }
}

/** With `key`, the field's other members are unsigned and prove nothing. */
function coveredMembers(context: MessageContext, covered: readonly Component[]): [string, Member][] {
  const members = new Map<Member, string>();
  for (const component of covered) {
    const only = component.parameters.get('key');
    for (const [key, member] of context.section(component).dictionary(component.name)) {
      if (only === undefined || only === key) members.set(member, key);
    }
  }
  return Array.from(members, ([member, key]) => [key, member]);
}

const sha256Of = ({ body, bodySha256 }: Message) => bodySha256 ?? digest(body ?? '');

/** A caller who forgot the body must not be told that a message without one was verified. */
function bodyOf({ message: { body }, headers }: MessageContext): Uint8Array | string {
  if (typeof body === 'string' || body instanceof Uint8Array) return body;
  const isAnnounced = headers.has('transfer-encoding') || Number(headers.get('content-length')) > 0;
  if (body === null || (body === undefined && !isAnnounced)) return '';
  throw new HttpSigError('SIG_BODY_UNAVAILABLE', 'give the content as sent in "body", as bytes or text');
}
