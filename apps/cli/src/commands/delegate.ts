import { delegateMandate, issueMandate, type Mandate, verifyMandate } from '@actect/act';
import { ActectError } from '@actect/core';
import { systemClock } from '@actect/core/internal';
import { renewalOf } from '@actect/guard/internal';
import { codeOf, withAdvice } from '@actect/home/internal/errors';
import type { Home } from '@actect/home/internal/home';
import { requireIdentity } from '@actect/home/internal/identities';
import { requireKey } from '@actect/home/internal/keys';
import { audiencesOf, readMandateFile } from '@actect/home/internal/mandate-file';
import { capabilitiesFor, chosenActions, HOST_ACTIONS } from '@actect/home/internal/policy/capabilities';
import { type PolicyFlags, policyFrom } from '@actect/home/internal/policy/flags';
import { findSlips } from '@actect/home/internal/policy/slips';
import { didYouMean } from '@actect/home/internal/policy/spelling';
import { isRevoked } from '@actect/home/internal/state';
import { formatTime, shellWord } from '@actect/home/internal/text';
import { readTrust } from '@actect/home/internal/trust';
import { toolName } from '@actect/mcp-bind';
import { note } from '../output.js';
import { audiencesNamed, limitsOf, type OutputFlags, publish, rootsAt } from './grant.js';

export async function delegate(
  home: Home,
  flags: PolicyFlags & OutputFlags & { to: string },
  file: string,
): Promise<void> {
  const chain = await readMandateFile(file);
  const [parent] = chain;
  const trust = await readTrust(home);
  const delegator = await requireKey(home, [parent.claims.sub], 'delegate its mandate');
  const policy = await policyFrom(flags);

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
    sub: await requireIdentity(home, trust, flags.to),
    aud: policy.aud && (await audiencesNamed(home, trust, policy.aud)),
    task: policy.purpose === undefined ? undefined : { purpose: policy.purpose },
    cap: isNarrowed
      ? capabilitiesFor([...actions, ...policy.ask], { ...policy, roots }, parent.claims.cap)
      : undefined,
    limits: limitsOf(policy),
    oversight: policy.ask.length > 0 ? { requires_approval_for: [...new Set(asked)] } : undefined,
    lifetime: lifetimeUnder(parent, policy.ttl),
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
  for (const slip of findSlips(policy)) note(slip);
  publish([child, ...chain], flags, policy);
}

/** Grants the same again under a new id, with fresh budgets and a new expiry. */
export async function renew(
  home: Home,
  flags: Partial<OutputFlags> & { ttl?: number },
  file: string,
): Promise<void> {
  const chain = await readMandateFile(file);
  const [{ claims }, ...ancestors] = chain;
  const trust = await readTrust(home);
  const issuer = await requireKey(home, [claims.iss], 'renew the mandate');
  // The file may lie where others can write, and what it says is about to be signed.
  const trustedIssuers = ancestors.length === 0 ? [claims.iss] : trust.issuers;
  await verifyMandate(chain, trust.keys, {
    audience: 'unchecked',
    trustedIssuers,
    now: claims.iat,
  });
  if (await isRevoked(home, chain)) {
    throw new ActectError(
      'MCP_MANDATE_REVOKED',
      'the mandate is revoked; to allow it again, use "actect grant"',
    );
  }

  const { sub, aud, task, cap, limits, oversight, wid, del } = claims;
  const lifetime = flags.ttl ?? claims.exp - claims.iat;
  const { extensions, unnamed } = renewalOf(claims, systemClock());
  const input = { sub, aud, task, cap, limits, oversight, wid, maxDepth: del?.max_depth, extensions };
  const [parent] = ancestors;
  const renewed = parent
    ? await delegateMandate(
        ancestors,
        { ...input, lifetime: lifetimeUnder(parent, lifetime) },
        issuer.key,
      ).catch((error) => {
        throw codeOf(error) === 'ACT_EXPIRED'
          ? withAdvice(error, 'renew the parent, and delegate from it again')
          : error;
      })
    : await issueMandate({ ...input, iss: claims.iss, lifetime }, issuer.key);
  publish([renewed, ...ancestors], { out: flags.out ?? file, json: flags.json });
  for (const { jti, exp } of unnamed) {
    note(
      `the renewal has no room to name the earlier mandate ${jti}, so revoking it will not end that one, which lasts until ${formatTime(exp)}`,
    );
  }
}

/**
 * `--ttl 1h` under a parent of one hour means "as long as the parent", although that began a moment earlier.
 * A lifetime longer than the parent's whole is left for the library to refuse.
 */
function lifetimeUnder({ claims: { iat, exp } }: Mandate, lifetime: number | undefined): number | undefined {
  if (lifetime === undefined || lifetime > exp - iat || systemClock() + lifetime < exp) return lifetime;
  note('the mandate ends when its parent does');
  return undefined;
}
