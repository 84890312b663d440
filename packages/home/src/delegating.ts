// New mandates that are made from one that exists: a narrower one for another agent, or the same one again.
import { type Capability, delegateMandate, issueMandate, type Mandate, verifyMandate } from '@actect/act';
import { ActectError } from '@actect/core';
import { systemClock } from '@actect/core/internal';
import { renewalOf } from '@actect/guard/internal';
import { toolName } from '@actect/mcp-bind';
import { codeOf, withAdvice } from './errors.js';
import { audiencesNamed, limitsOf, rootsAt, warnAbout } from './granting.js';
import type { Home } from './home.js';
import { requireIdentity } from './identities.js';
import { requireKey } from './keys.js';
import { isLineRevoked } from './known-mandates.js';
import { audiencesOf, type HeldChain } from './mandate-file.js';
import { noteApprovalsLeft } from './oversight.js';
import { capabilitiesFor, chosenActions, HOST_ACTIONS } from './policy/capabilities.js';
import type { Policy } from './policy/policy.js';
import { findSlips } from './policy/slips.js';
import { didYouMean } from './policy/spelling.js';
import { assertNoWildcards } from './policy/wildcards.js';
import { isRevoked } from './state.js';
import { formatTime, shellWord } from './text.js';
import { readTrust } from './trust.js';

/** Passes on a narrower mandate, and gives the new chain. `file` is where the parent came from, for advice. */
export async function delegateChain(
  home: Home,
  chain: HeldChain,
  policy: Policy,
  { to, file }: { to: string; file: string },
): Promise<HeldChain> {
  const [parent] = chain;
  const trust = await readTrust(home);
  const delegator = await requireKey(home, [parent.claims.sub], 'delegate its mandate');

  const inherited = parent.claims.cap.map(({ action }) => action);
  const chosen = chosenActions(policy);
  const actions =
    chosen.length > 0
      ? [...chosen, ...HOST_ACTIONS.filter((action) => inherited.includes(action))]
      : inherited;
  const isNarrowed = chosen.length + policy.roots.length + policy.origins.length + policy.ask.length > 0;
  const asked = [...(parent.claims.oversight?.requires_approval_for ?? []), ...policy.ask];
  const roots = await rootsAt(home, audiencesOf(parent), policy.roots, parent);
  const input = {
    sub: await requireIdentity(home, trust, to),
    aud: policy.aud && (await audiencesNamed(home, trust, policy.aud)),
    task: policy.purpose === undefined ? undefined : { purpose: policy.purpose },
    cap: isNarrowed
      ? capabilitiesFor([...actions, ...policy.ask], { ...policy, roots }, parent.claims.cap)
      : undefined,
    limits: limitsOf(policy),
    oversight: policy.ask.length > 0 ? { requires_approval_for: [...new Set(asked)] } : undefined,
    lifetime: lifetimeUnder(home, parent, policy.ttl),
    maxDepth: policy.delegable === undefined ? undefined : chain.length + policy.delegable,
  };
  const child = await delegateMandate(chain, input, delegator.key).catch((error) => {
    const toolsIn = (list: readonly string[]) => list.flatMap((action) => toolName(action) ?? []);
    const stray = toolsIn([...actions, ...policy.ask]).find((tool) => !toolsIn(inherited).includes(tool));
    const spelling = stray === undefined ? '' : didYouMean(stray, toolsIn(inherited));
    const advice = parent.claims.del
      ? `a delegated mandate can only narrow its parent, which "actect inspect ${shellWord(file)}" shows${spelling}`
      : 'grant the parent again with --delegable 1';
    throw withAdvice(error, codeOf(error) === 'ACT_EXPIRED' ? 'renew the parent first' : advice);
  });
  for (const slip of findSlips(policy)) home.notes.note(slip);
  assertNoWildcards(child.claims.cap);
  warnAbout(home, child, policy);
  return [child, ...chain];
}

interface RenewOptions {
  readonly ttl?: number;
  /** The renewal of the mandate's parent. */
  readonly under?: HeldChain;
  /** The same capabilities, with further pins. */
  readonly cap?: readonly Capability[];
}

/** Grants the same again under a new id, with fresh budgets and a new expiry. */
export async function renewChain(
  home: Home,
  chain: HeldChain,
  { ttl, under, cap: pinned }: RenewOptions = {},
): Promise<HeldChain> {
  const [{ claims }, ...formerAncestors] = chain;
  const ancestors = under ?? formerAncestors;
  const trust = await readTrust(home);
  const issuer = await requireKey(home, [claims.iss], 'renew the mandate');
  // The file may lie where others can write, and what it says is about to be signed.
  const trustedIssuers = ancestors.length === 0 ? [claims.iss] : trust.issuers;
  await verifyMandate(chain, trust.keys, {
    audience: 'unchecked',
    trustedIssuers,
    now: claims.iat,
  });
  // A mandate that is still live is named by all its renewals, and so ends with any of them.
  if ((await isRevoked(home, chain)) || (claims.exp <= systemClock() && (await isLineRevoked(home, chain)))) {
    throw new ActectError(
      'MCP_MANDATE_REVOKED',
      'the mandate is revoked; to allow it again, use "actect grant"',
    );
  }

  const { sub, aud, task, limits, oversight, wid, del } = claims;
  const cap = pinned ?? claims.cap;
  const lifetime = ttl ?? claims.exp - claims.iat;
  const { extensions, unnamed } = renewalOf(claims, systemClock());
  const input = { sub, aud, task, cap, limits, oversight, wid, maxDepth: del?.max_depth, extensions };
  const [parent] = ancestors;
  const renewed = parent
    ? await delegateMandate(
        ancestors,
        { ...input, lifetime: lifetimeUnder(home, parent, lifetime) },
        issuer.key,
      ).catch((error) => {
        throw codeOf(error) === 'ACT_EXPIRED'
          ? withAdvice(error, 'renew the parent, and delegate from it again')
          : error;
      })
    : await issueMandate({ ...input, iss: claims.iss, lifetime }, issuer.key);
  // A mandate that is renewed can bring one along from version 0.1.0.
  assertNoWildcards(renewed.claims.cap);
  warnAbout(home, renewed);
  for (const { jti, exp } of unnamed) {
    home.notes.note(
      `the renewal has no room to name the earlier mandate ${jti}, so revoking it will not end that one, which lasts until ${formatTime(exp)}`,
    );
  }
  await noteApprovalsLeft(home, chain);
  return [renewed, ...ancestors];
}

/**
 * `--ttl 1h` under a parent of one hour means "as long as the parent", although that began a moment earlier.
 * A lifetime longer than the parent's whole is left for the library to refuse.
 */
function lifetimeUnder(
  home: Home,
  { claims: { iat, exp } }: Mandate,
  lifetime: number | undefined,
): number | undefined {
  if (lifetime === undefined || lifetime > exp - iat || systemClock() + lifetime < exp) return lifetime;
  home.notes.note('the mandate ends when its parent does');
  return undefined;
}
