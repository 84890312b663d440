// What the application requires of a signature, RFC 9421 §3.2.1.
import type { ReplayStore } from '@actect/core';
import { DEFAULT_CLOCK_TOLERANCE, quote } from '@actect/core/internal';
import { parseComponent } from './components.js';
import type { MessageContext } from './context.js';
import { HttpSigError } from './errors.js';
import type { SignatureParameters } from './parameters.js';
import type { SignatureInfo } from './signature-fields.js';

export interface SignatureRequirements {
  /** What the signature must cover, in any order. It may cover more. */
  components: readonly string[];
  /** What it must also cover, where the message has them. */
  componentsIfPresent?: readonly string[];
  /** Parameters that it must have, besides those that `maxAge`, `maxLifetime` and `replay` need. */
  requiredParameters?: readonly string[];
  /** The most seconds since `created`. Default 300. `expires` is checked whenever it is present. */
  maxAge?: number | 'unchecked';
  /** The most seconds from `created` to `expires`. If set, both are required. */
  maxLifetime?: number;
  /** Seconds by which the signer's clock may differ. Default 30. */
  clockTolerance?: number;
  /** Records each `nonce`, which is then required, and refuses its second use. */
  replay: ReplayStore | 'unchecked';
}

const DEFAULT_MAX_AGE = 300;

/** Returns the last instant at which the signature is acceptable. */
export function checkPolicy(
  context: MessageContext,
  info: SignatureInfo,
  policy: SignatureRequirements,
  now: number,
): number {
  checkCoverage(context, info.components, policy);
  checkPresence(info.parameters, policy);
  return checkTime(info.parameters, policy, now);
}

function checkCoverage(
  context: MessageContext,
  covered: readonly string[],
  policy: SignatureRequirements,
): void {
  const check = (text: string, onlyIfPresent: boolean) => {
    if (covered.includes(text)) return;
    const component = parseComponent(text);
    if (covered.includes(component.id) || (onlyIfPresent && !context.has(component))) return;
    throw new HttpSigError('SIG_NOT_COVERED', `the signature does not cover ${quote(component.id)}`);
  };
  for (const text of policy.components) check(text, false);
  for (const text of policy.componentsIfPresent ?? []) check(text, true);
}

function checkPresence(parameters: SignatureParameters, policy: SignatureRequirements): void {
  const { requiredParameters = [], maxAge, maxLifetime, replay } = policy;
  const need = (name: string) => {
    if (Object.hasOwn(parameters, name)) return;
    throw new HttpSigError('SIG_PARAMETER_MISSING', `the signature has no ${quote(name)} parameter`);
  };
  for (const name of requiredParameters) need(name);
  if (maxAge !== 'unchecked' || maxLifetime !== undefined) need('created');
  // A nonce is remembered for as long as its signature is good, so that has to end.
  if (maxLifetime !== undefined || (maxAge === 'unchecked' && replay !== 'unchecked')) need('expires');
  if (replay !== 'unchecked') need('nonce');
}

/** Each comparison is written so that a NaN refuses. */
function checkTime(parameters: SignatureParameters, policy: SignatureRequirements, now: number): number {
  const { created = -Infinity, expires = Infinity } = parameters;
  const { maxAge = DEFAULT_MAX_AGE, maxLifetime = Infinity } = policy;
  const { clockTolerance = DEFAULT_CLOCK_TOLERANCE } = policy;
  if (!(created - now <= clockTolerance)) {
    throw new HttpSigError('SIG_NOT_YET_VALID', `the signature is dated ${created - now} s in the future`);
  }
  if (expires < created) throw new HttpSigError('SIG_LIFETIME', 'the signature expires before it is created');
  if (!(expires - created <= maxLifetime)) {
    throw new HttpSigError('SIG_LIFETIME', `the signature's lifetime is over ${maxLifetime} s`);
  }
  if (!(now - expires <= clockTolerance)) {
    throw new HttpSigError('SIG_EXPIRED', `the signature expired ${now - expires} s ago`);
  }
  // Number() keeps a setting read from the environment, "300", from being joined as text.
  const stale = maxAge === 'unchecked' ? Infinity : created + Number(maxAge);
  if (!(now - stale <= clockTolerance)) {
    throw new HttpSigError('SIG_TOO_OLD', `the signature is over ${maxAge} s old`);
  }
  return Math.min(expires, stale) + Number(clockTolerance);
}

/** The last step, so that only an authentic message can use up a nonce or a place in the store. */
export async function claimNonce(store: ReplayStore, id: string, until: number, now: number): Promise<void> {
  if (!(await store.claim(id, until, now))) {
    throw new HttpSigError('SIG_REPLAY', 'the nonce has been used before (RFC 9421 §7.2.2)');
  }
}
