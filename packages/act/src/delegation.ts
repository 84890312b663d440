// Peer-to-peer delegation, draft-nennemann-act-01 §6.1.
import type { Signer } from '@actect/core';
import { systemClock } from '@actect/core/internal';
import { assertNarrows } from './attenuation.js';
import { assertChainDepth, assertLinked, type ChainOptions, openChain, signEntry } from './chain.js';
import { readMandateClaims } from './claim-shapes.js';
import type { Mandate } from './claims.js';
import { ActError, atHop } from './errors.js';
import { inheritCapabilities, inheritClaims } from './inheritance.js';
import { assertKnownInput } from './input.js';
import type { IssueOptions, MandateInput } from './mandate.js';
import type { MandateChain } from './mandate-chain.js';
import { asSent, signAct } from './token.js';

/** What is left out is inherited from the parent, except `jti` and `extensions`. */
export interface DelegationInput extends Partial<Omit<MandateInput, 'iss' | 'sub'>> {
  sub: string;
}

export interface DelegateOptions extends IssueOptions, ChainOptions {}

/**
 * Makes a narrower mandate for another agent, offline. The signer must belong to the parent's `sub`.
 * The parent's signatures are not checked here; whoever accepts the chain checks them.
 *
 * @example
 * ```js
 * import { delegateMandate, generateKey, issueMandate } from '@actect/act';
 *
 * const [user, agent] = [await generateKey(), await generateKey()];
 * const grant = { iss: 'user', sub: 'agent', aud: 'server', task: { purpose: 'Review' } };
 * const root = await issueMandate({ ...grant, cap: ['read', 'write'], maxDepth: 1 }, user);
 * const child = await delegateMandate(root, { sub: 'helper', cap: ['read'], lifetime: 60 }, agent);
 * const chain = [child.token, root.token]; // The helper presents both.
 * ```
 */
export async function delegateMandate(
  parentChain: MandateChain,
  input: DelegationInput,
  signer: Signer,
  options: DelegateOptions = {},
): Promise<Mandate> {
  assertKnownInput(input, options);
  const ancestors = openChain(parentChain, options);
  const parent = ancestors.at(-1) as Mandate;
  const depth = ancestors.length;
  assertChainDepth(depth, options);
  const iat = Math.floor(options.now ?? systemClock());
  if (iat >= parent.claims.exp)
    throw new ActError('ACT_EXPIRED', 'the parent mandate has expired', { hop: depth - 1 });
  try {
    const { del } = parent.claims;
    const chain = [...(del?.chain ?? []), await signEntry(parent, signer)];
    const stated = readMandateClaims(
      asSent({
        ...inheritClaims(input, parent.claims, iat),
        del: { depth, max_depth: Math.max(depth, input.maxDepth ?? del?.max_depth ?? 0), chain },
        ...input.extensions,
      }),
    );
    assertLinked(stated, ancestors);
    const claims = input.cap
      ? { ...stated, cap: inheritCapabilities(stated.cap, parent.claims, options) }
      : stated;
    assertNarrows(claims, parent.claims, options);
    return { token: await signAct(claims, signer, options), claims };
  } catch (error) {
    throw atHop(error, depth);
  }
}
