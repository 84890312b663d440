// How mandates link into a chain, draft-nennemann-act-01 §6.
import type { Signer, Verifier } from '@actect/core';
import {
  decodeBase64url,
  encodeBase64url,
  quote,
  sha256,
  signChecked,
  type UnverifiedToken,
} from '@actect/core/internal';
import { readMandateClaims } from './claim-shapes.js';
import { type DelegationEntry, depthOf, type Mandate, type MandateClaims } from './claims.js';
import { ActError, atHop } from './errors.js';
import { jsonEqual } from './json-equal.js';
import { type MandateChain, tokensToDecode } from './mandate-chain.js';
import { type DecodeOptions, openAct } from './token.js';

export interface ChainOptions extends DecodeOptions {
  /** The most hops below the root. Default 10. */
  maxChainDepth?: number;
}

const DEFAULT_MAX_CHAIN_DEPTH = 10;

export interface OpenedMandate extends Mandate {
  readonly envelope: UnverifiedToken;
}

export function assertChainDepth(
  depth: number,
  { maxChainDepth = DEFAULT_MAX_CHAIN_DEPTH }: ChainOptions,
): void {
  if (!(depth <= maxChainDepth)) {
    throw new ActError('ACT_CHAIN_TOO_LONG', `the chain is over the limit of ${maxChainDepth} delegations`);
  }
}

export const missingMandate = () => new ActError('ACT_MANDATE_MISSING', 'there is no mandate');

/** Decodes a chain and checks all of its structure, which needs no key. The result has the **root first**. */
export function openChain(chain: MandateChain, options: ChainOptions): OpenedMandate[] {
  const tokens = tokensToDecode(chain);
  if (tokens.length === 0) throw missingMandate();
  assertChainDepth(tokens.length - 1, options);
  const opened: OpenedMandate[] = [];
  for (const token of tokens.toReversed()) {
    try {
      const envelope = openAct(token, options);
      const claims = readMandateClaims(envelope.claims);
      assertLinked(claims, opened);
      opened.push({ token, claims, envelope });
    } catch (error) {
      throw atHop(error, opened.length);
    }
  }
  return opened;
}

/** Checks that a mandate is the next link after `ancestors`, which has the root first. */
export function assertLinked(child: MandateClaims, ancestors: readonly Mandate[]): void {
  const parent = ancestors.at(-1)?.claims;
  if (!parent) {
    if (depthOf(child) === 0) return;
    throw new ActError(
      'ACT_CHAIN_INCOMPLETE',
      'the chain ends in a delegated mandate; its ancestors must follow it',
    );
  }
  if (!parent.del) throw new ActError('ACT_NOT_DELEGABLE', 'the parent mandate does not allow delegation');
  const entries = child.del?.chain ?? [];
  const last = entries.at(-1);
  if (last?.jti !== parent.jti || !jsonEqual(parent.del.chain, entries.slice(0, -1))) {
    throw new ActError('ACT_CHAIN_MISMATCH', 'the mandate was not delegated from the one that follows it');
  }
  // An entry's signature covers the parent alone, so anyone could paste it into a mandate of their own.
  if (child.iss !== parent.sub || last.delegator !== parent.sub) {
    throw new ActError('ACT_CHAIN_DELEGATOR', `only ${quote(parent.sub)} may delegate the parent mandate`);
  }
  const maxDepth = Math.min(parent.del.max_depth, child.del?.max_depth ?? 0);
  if (entries.length > maxDepth) {
    throw new ActError('ACT_DEPTH_EXCEEDED', `delegation is allowed to depth ${maxDepth} only`);
  }
  // Budgets and revocations are kept by issuer and identifier.
  if (ancestors.some(({ claims }) => claims.iss === child.iss && claims.jti === child.jti)) {
    throw new ActError('ACT_CHAIN_DUPLICATE', 'two mandates in the chain have the same "iss" and "jti"');
  }
}

export async function signEntry({ token, claims }: Mandate, signer: Signer): Promise<DelegationEntry> {
  return {
    delegator: claims.sub,
    jti: claims.jti,
    sig: encodeBase64url(await signChecked(sha256(token), signer)),
  };
}

/** Earlier entries equal the parent's own, which were verified at their hop. */
export async function verifyLastEntry(child: MandateClaims, parent: Mandate, key: Verifier): Promise<void> {
  const signature = decodeBase64url(child.del?.chain.at(-1)?.sig ?? '');
  if (!signature || !(await key.verify(sha256(parent.token), signature))) {
    throw new ActError('ACT_CHAIN_SIGNATURE', 'the delegator did not sign this parent mandate');
  }
}
