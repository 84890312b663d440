// Verification of mandates, draft-nennemann-act-01 §8. The order of the steps is our own.
import type { KeyResolver, OwnedKey } from '@actect/core';
import {
  assertKeyUsable,
  authenticateToken,
  DEFAULT_CLOCK_TOLERANCE,
  quote,
  systemClock,
} from '@actect/core/internal';
import { assertNarrows } from './attenuation.js';
import { type ChainOptions, type OpenedMandate, openChain, verifyLastEntry } from './chain.js';
import { asList, depthOf, type Mandate, type MandateClaims, startOf } from './claims.js';
import type { RuleOptions } from './constraints/rule.js';
import { ActError, atHop, invalidOption } from './errors.js';
import type { MandateChain } from './mandate-chain.js';
import { ACT } from './token.js';

export interface TimeOptions {
  /** Verifies as of this time, in Unix seconds. Default: the system's time. */
  now?: number;
  /** Seconds. Default 30. */
  clockTolerance?: number;
}

export interface VerifyMandateOptions extends TimeOptions, ChainOptions, RuleOptions {
  /** The verifier's own name, which must be in every link's `aud`; or `'unchecked'`. */
  audience: string;
  /** Who may issue a root mandate. Having a known key does not make anyone an issuer. */
  trustedIssuers: readonly string[];
  /** If given, the leaf's `sub` must be this. */
  subject?: string;
}

export interface VerifiedLink extends Mandate {
  /** The key that signed this mandate. */
  readonly key: OwnedKey;
}

/** The leaf of a verified chain. */
export interface VerifiedMandate extends Mandate {
  /** The leaf, then its ancestors up to the root. */
  readonly chain: readonly VerifiedLink[];
}

/**
 * Verifies a mandate, or a chain given leaf first, up to a trusted issuer.
 *
 * @example
 * ```js
 * import { generateKey, issueMandate, Keyring, verifyMandate } from '@actect/act';
 *
 * const user = await generateKey();
 * const grant = { iss: 'user', sub: 'agent', aud: 'server', task: { purpose: 'Review' } };
 * const { token } = await issueMandate({ ...grant, cap: ['read'] }, user);
 *
 * const keys = new Keyring([{ owner: 'user', key: user.publicKey }]);
 * const { chain } = await verifyMandate(token, keys, { audience: 'server', trustedIssuers: ['user'] });
 * ```
 */
export async function verifyMandate(
  chain: MandateChain,
  keys: KeyResolver,
  options: VerifyMandateOptions,
): Promise<VerifiedMandate> {
  assertOptions(options);
  const now = options.now ?? systemClock();
  const verified = await verifyAuthority(chain, keys, options, now);
  // Step 7: every link is in force. It comes last so that "expired" is only said of a genuine mandate.
  for (const { claims } of verified.chain) assertInForce(claims, now, options);
  return verified;
}

/** The steps that still hold once a mandate has expired, which is all that its record needs. */
export async function verifyAuthority(
  tokens: MandateChain,
  keys: KeyResolver,
  options: VerifyMandateOptions,
  now: number,
): Promise<VerifiedMandate> {
  // Step 1: size, syntax, type, algorithm, phase and claim shapes of each token, and the links between them.
  const opened = openChain(tokens, options);
  // Step 2: the root's issuer is trusted. Keys are sought only afterwards and from the root down,
  // so that a stranger cannot make a resolver fetch anything.
  assertTrustedIssuer((opened[0] as OpenedMandate).claims.iss, options);

  const chain: VerifiedLink[] = [];
  for (const { token, claims, envelope } of opened) {
    try {
      // Step 3: the key belongs to `iss`, is valid now, and made the signature.
      const key = await authenticateToken(envelope, ACT, { keys, owner: claims.iss, now });
      // Step 4: the mandate is meant for this verifier.
      assertAudience(claims, options);
      // Step 5: a delegated mandate is tied to its parent's bytes, and grants no more than the parent.
      const [parent] = chain;
      if (parent) {
        await verifyLastEntry(claims, parent, key.key);
        assertNarrows(claims, parent.claims, options);
      }
      chain.unshift({ token, claims, key });
    } catch (error) {
      throw atHop(error, chain.length);
    }
  }
  // Step 6: the leaf is for the expected agent.
  const { token, claims } = chain[0] as VerifiedLink;
  assertSubject(claims, options);
  return { token, claims, chain };
}

/**
 * Checks again what time can change: each link's period and its key's. For callers that cache
 * {@link verifyMandate}; they must empty that cache when their keys change.
 */
export function assertMandateCurrent({ chain }: VerifiedMandate, options: TimeOptions = {}): void {
  const now = options.now ?? systemClock();
  for (const { claims, key } of chain) {
    try {
      assertKeyUsable(key, { kid: key.key.kid, owner: claims.iss, now }, ACT.refuse);
    } catch (error) {
      throw atHop(error, depthOf(claims));
    }
    assertInForce(claims, now, options);
  }
}

/** Plain JavaScript can leave an option out, and that must never skip a check. */
export function assertOptions(options: VerifyMandateOptions | undefined): void {
  if (typeof options?.audience !== 'string') throw invalidOption('audience', "a name or 'unchecked'");
  // A string has `includes` too, and would trust each of its substrings.
  if (!Array.isArray(options.trustedIssuers)) throw invalidOption('trustedIssuers', 'a list of names');
}

export function assertTrustedIssuer(issuer: string, { trustedIssuers }: VerifyMandateOptions): void {
  if (!trustedIssuers.includes(issuer)) {
    throw new ActError('ACT_ISSUER_UNTRUSTED', `${quote(issuer)} is not a trusted issuer`, { hop: 0 });
  }
}

export function assertAudience({ aud }: MandateClaims, { audience }: VerifyMandateOptions): void {
  if (audience !== 'unchecked' && !asList(aud).includes(audience)) {
    throw new ActError('ACT_AUDIENCE', `the audience does not include ${quote(audience)}`);
  }
}

export function assertSubject(claims: MandateClaims, { subject }: VerifyMandateOptions): void {
  if (subject !== undefined && claims.sub !== subject) {
    throw new ActError('ACT_SUBJECT', `the subject is not ${quote(subject)}`, { hop: depthOf(claims) });
  }
}

function assertInForce(
  claims: MandateClaims,
  now: number,
  { clockTolerance = DEFAULT_CLOCK_TOLERANCE }: TimeOptions,
): void {
  // Both are written so that NaN refuses, and seconds given as text are not joined as text.
  if (!(now - clockTolerance < claims.exp)) {
    throw new ActError('ACT_EXPIRED', 'the mandate has expired', { hop: depthOf(claims) });
  }
  if (!(startOf(claims) - now <= clockTolerance)) {
    throw new ActError('ACT_NOT_YET_VALID', 'the mandate is not valid yet', { hop: depthOf(claims) });
  }
}
