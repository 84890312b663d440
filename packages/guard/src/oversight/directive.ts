// A directive is an operator's signed word to all the guards of a store: pause, resume, or clear marks. It works
// once. The token is our own addition.
import type { Signer } from '@actect/core';
import { DEFAULT_CLOCK_TOLERANCE, quote, signToken, systemClock } from '@actect/core/internal';
import { McpBindError } from '../errors.js';
import type { MarkChoice } from '../state/restrictions.js';
import type { Trust } from '../trust.js';
import { isListed, type StatementClaims, statementFormat, verifyStatement } from './statement.js';

export const DIRECTIVE = statementFormat('actect-directive+jwt', 'MCP_DIRECTIVE_INVALID');

const KINDS = ['pause', 'resume', 'clear_marks'] as const;
/** Short, since a directive that is held back would lift what its signer never saw. */
export const DIRECTIVE_LIFETIME = 300;

/** `subject` and `marks` choose what `clear_marks` clears. By default that is every mark of everyone. */
export type Directive = MarkChoice & { readonly directive: (typeof KINDS)[number] };
export type DirectiveClaims = Directive & StatementClaims & { readonly aud: string };

export interface SignDirectiveOptions {
  /** The operator. */
  iss: string;
  /** That of the overseer who will take it. */
  audience: string;
  now?: number;
}

export function signDirective(
  { directive, subject, marks }: Directive,
  signer: Signer,
  { iss, audience: aud, now = systemClock() }: SignDirectiveOptions,
): Promise<string> {
  const claims = { iss, aud, iat: Math.floor(now), jti: crypto.randomUUID(), directive, subject, marks };
  return signToken(claims, signer, { typ: DIRECTIVE.type });
}

export async function verifyDirective(
  token: string,
  trust: Trust,
  options: { audience: string; now: number; clockTolerance?: number },
): Promise<DirectiveClaims> {
  const { audience, now, clockTolerance = DEFAULT_CLOCK_TOLERANCE } = options;
  const claims = await verifyStatement<DirectiveClaims>(token, DIRECTIVE, { keys: trust.keys, now });
  const { iss, aud, iat, directive, subject = '', marks = [] } = claims;
  const refuse = (detail: string) => DIRECTIVE.refuse('MALFORMED', detail);
  if (!KINDS.includes(directive) || typeof subject !== 'string' || !Array.isArray(marks))
    throw refuse(
      'it must say "pause", "resume" or "clear_marks", and choose by a "subject" and a list of "marks"',
    );
  if (aud !== audience) throw refuse(`it is not addressed to ${quote(audience)}`);
  if (now < iat - clockTolerance || now >= iat + DIRECTIVE_LIFETIME)
    throw refuse(`it holds for ${DIRECTIVE_LIFETIME} s from its signing; sign another`);
  if (!isListed(trust.operators, iss)) {
    throw new McpBindError(
      'MCP_DIRECTIVE_WRONG_OPERATOR',
      `${quote(iss)} is no operator; only an operator may pause, resume or clear marks`,
    );
  }
  return claims;
}
