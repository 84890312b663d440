// The mandates of a server's agents on other machines. Each has the terms and pins of the server's own mandate.
import { isDeepStrictEqual } from 'node:util';
import { issueMandate, type Mandate } from '@actect/act';
import type { Home } from '../home.js';
import { requireKey } from '../keys.js';
import type { Lapse } from './lapses.js';
import { pinsIn } from './pinning.js';
import { type AppliedServer, chainOf } from './snapshot.js';

/** An agent keeps its mandate, and so its spent budgets, while that is in force and says what `after` does. */
export async function mandatesForAgents(
  home: Home,
  agents: readonly string[],
  { before, after }: { before?: AppliedServer; after: AppliedServer },
  lapses: ReadonlyMap<string, Lapse>,
): Promise<string[]> {
  const [model] = chainOf(after);
  const { iss, sub: ownAgent, aud, task, cap, limits, oversight, del } = model.claims;
  const kept = (before?.ttl === after.ttl ? (before.agentMandates ?? []) : [])
    .filter((mandate) => !lapses.has(mandate))
    .map((mandate) => chainOf({ mandate })[0])
    .filter((held) =>
      isDeepStrictEqual([termsOf(held), pinsIn(held.claims.cap)], [termsOf(model), pinsIn(cap)]),
    );
  async function sign(sub: string): Promise<Mandate> {
    const { key } = await requireKey(home, [iss], 'grant a mandate');
    const terms = { iss, sub, aud, task, cap, limits, oversight, maxDepth: del?.max_depth };
    return issueMandate({ ...terms, wid: crypto.randomUUID(), lifetime: after.ttl }, key);
  }
  const mandates: string[] = [];
  for (const agent of agents.filter((agent) => agent !== ownAgent))
    mandates.push((kept.find(({ claims }) => claims.sub === agent) ?? (await sign(agent))).token);
  return mandates;
}

/** What a mandate takes from its policy, which is neither its agent, its pins nor what differs each time that it is signed. */
export function termsOf({ claims: { iss, aud, task, cap, limits, oversight, del } }: Mandate): unknown {
  // The order of tools means nothing. That of one tool's alternatives does, and a stable sort keeps it.
  const capabilities = cap
    .map(({ action, constraints: { pin: _pin, ...constraints } = {} }) => ({ action, constraints }))
    .sort((left, right) => Number(left.action > right.action) - Number(left.action < right.action));
  const asked = oversight?.requires_approval_for?.toSorted();
  return { iss, aud, task, capabilities, limits, asked, del };
}
