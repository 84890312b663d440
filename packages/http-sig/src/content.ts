// Ties a message's content to its signature. The signature protects only the digest field's text, so
// the content has to be hashed as a step of its own (RFC 9421 §7.2.8).
import { digest, type MaybePromise } from '@actect/core';
import type { Component } from './components.js';
import type { MessageContext } from './context.js';
import { checkDigests, createDigest, type DigestAlgorithm } from './digest.js';
import { HttpSigError } from './errors.js';
import type { Message } from './message.js';
import { serializeBase64url } from './structured-fields/serialize.js';
import type { Member } from './structured-fields/types.js';

/** Whether the component is the digest of this message's content, and not of the request's. */
export function isContentDigest({ name, parameters }: Component): boolean {
  return name === 'content-digest' && !parameters.has('req');
}

export function contentDigestField(
  context: MessageContext,
  algorithm: DigestAlgorithm = 'sha-256',
): MaybePromise<string> {
  const body = bodyOf(context);
  return algorithm === 'sha-256'
    ? sha256Field(context.message)
    : createDigest(body, { algorithms: [algorithm] });
}

/** Succeeds only if the covered digests match the content, or if there is neither. */
export function checkContent(
  context: MessageContext,
  components: readonly Component[],
): MaybePromise<unknown> {
  const body = bodyOf(context);
  const covered = components.filter(isContentDigest);
  if (covered.length === 0) {
    if (body.length === 0) return;
    throw new HttpSigError(
      'SIG_BODY_NOT_COVERED',
      'the message has content, but content-digest is not covered',
    );
  }
  // Nearly every sender writes the very text that we would, and then there is nothing to parse.
  const onlyValue = covered.length === 1 && covered[0]?.id === 'content-digest' && context.value(covered[0]);
  if (onlyValue && onlyValue.length === SHA_256_FIELD_LENGTH && onlyValue === sha256Field(context.message))
    return;
  const members = covered.flatMap((component) => coveredMembers(context, component));
  return checkDigests(body, members);
}

/** With `key`, the field's other members are unsigned and prove nothing. */
function coveredMembers(context: MessageContext, component: Component): [string, Member][] {
  const dictionary = context.section(component).dictionary(component.name);
  const only = component.parameters.get('key') as string | undefined;
  // The base has been built, so the member is there.
  return only === undefined ? [...dictionary] : [[only, dictionary.get(only) as Member]];
}

const SHA_256_FIELD_LENGTH = 'sha-256=::'.length + 44;

function sha256Field({ body, bodySha256 }: Message): string {
  return `sha-256=${serializeBase64url(bodySha256 ?? digest(body ?? ''))}`;
}

/** A caller who forgot the body must not have the message signed or verified as one without any. */
export function bodyOf({ message: { body, unframed }, headers }: MessageContext): Uint8Array | string {
  if (typeof body === 'string' || body instanceof Uint8Array) return body;
  const isAnnounced = headers.has('transfer-encoding') || Number(headers.get('content-length')) > 0;
  if (body === null || (body === undefined && !isAnnounced && !unframed)) return '';
  throw new HttpSigError('SIG_BODY_UNAVAILABLE', 'give the content as sent in "body", as bytes or text');
}
