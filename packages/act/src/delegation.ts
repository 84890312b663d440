// Peer-to-peer delegation, draft-nennemann-act-01 §6.1.
import type { Signer } from '@actect/core';
import { isJsonObject, systemClock } from '@actect/core/internal';
import { assertNarrows, findWidening } from './attenuation.js';
import { assertChainDepth, assertLinked, type ChainOptions, openChain, signEntry } from './chain.js';
import { readMandateClaims } from './claim-shapes.js';
import type {
  ArgumentRules,
  Capability,
  Constraints,
  Mandate,
  MandateChain,
  MandateClaims,
} from './claims.js';
import { assertEnforceable, compileGrant } from './constraints/policy.js';
import { createScope, type RuleOptions } from './constraints/rule.js';
import { ActError, atHop } from './errors.js';
import { jsonEqual } from './json-equal.js';
import { assertKnownInput, type IssueOptions, type MandateInput, toCapability } from './mandate.js';
import { asSent, signAct } from './token.js';

/** What is left out is inherited from the parent, except `jti` and `extensions`. */
export interface DelegationInput extends Partial<Omit<MandateInput, 'iss' | 'sub'>> {
  sub: string;
}

export interface DelegateOptions extends IssueOptions, ChainOptions {}

/**
 * Makes a narrower mandate for another agent, offline. The signer must belong to the parent's `sub`.
 * The parent's signatures are not checked here; whoever accepts the chain checks them.
 */
export async function delegateMandate(
  parentChain: MandateChain,
  input: DelegationInput,
  signer: Signer,
  options: DelegateOptions = {},
): Promise<Mandate> {
  assertKnownInput(input);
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
        del: { depth, max_depth: input.maxDepth ?? del?.max_depth ?? 0, chain },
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

function inheritClaims(input: DelegationInput & { iss?: string }, parent: MandateClaims, iat: number) {
  return {
    iss: input.iss ?? parent.sub,
    sub: input.sub,
    aud: input.aud ?? parent.aud,
    iat,
    nbf: parent.nbf,
    exp: input.lifetime === undefined ? parent.exp : iat + input.lifetime,
    jti: input.jti ?? crypto.randomUUID(),
    wid: input.wid ?? parent.wid,
    task: overlay(parent.task, input.task),
    cap: Array.isArray(input.cap) ? input.cap.map(toCapability) : (input.cap ?? parent.cap),
    limits: overlay(parent.limits, input.limits),
    oversight: overlay(parent.oversight, input.oversight),
  };
}

/** What is not an object stays as it is, for the check of shapes to refuse. */
function overlay(inherited: object | undefined, stated: unknown): unknown {
  if (stated === undefined) return inherited;
  return isJsonObject(stated) ? { ...inherited, ...asSent(stated) } : stated;
}

/** Completes each stated capability from every one of the parent's that it can narrow. */
function inheritCapabilities(
  stated: readonly Capability[],
  parent: MandateClaims,
  options: RuleOptions,
): Capability[] {
  const scope = createScope(options);
  return stated.flatMap((capability) => {
    const sources = parent.cap.filter(({ action }) => action === capability.action);
    const completed = sources.map((source) => inheritConstraints(capability, source));
    const narrower = completed.filter(
      (child, index) => !findWidening(compileGrant(child), compileGrant(sources[index] as Capability), scope),
    );
    // If none is narrower, one is kept for the final check to refuse with its reason.
    const kept = narrower.length > 0 ? narrower : [completed[0] ?? capability];
    assertEnforceable(kept, options, sources);
    return kept.filter((child, index) => kept.findIndex((other) => jsonEqual(child, other)) === index);
  });
}

function inheritConstraints(child: Capability, { constraints: inherited }: Capability): Capability {
  if (!inherited) return child;
  const stated = child.constraints;
  const args = inherited.args &&
    isJsonObject(stated?.args) && { args: inheritArguments(stated.args, inherited.args) };
  return { ...child, constraints: { ...inherited, ...stated, ...args } as Constraints };
}

type Arguments = NonNullable<Constraints['args']>;

/** A stated list keeps the parent's required arguments, and gives up the optional ones that it omits. */
function inheritArguments(stated: Arguments, inherited: Arguments): Arguments {
  const required = Object.entries(inherited).filter(([, rules]) => !rules?.optional);
  const completed = Object.entries(stated).map(([name, rules]) => [
    name,
    overlay(Object.hasOwn(inherited, name) ? inherited[name] : undefined, rules) as ArgumentRules,
  ]);
  return Object.fromEntries([...required, ...completed]);
}
