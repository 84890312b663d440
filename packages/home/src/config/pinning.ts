// The pins of a server's next mandate: the definitions that its guards have seen, since `apply` cannot start it.
import type { Capability } from '@actect/act';
import { asObject } from '@actect/core/internal';
import type { Tool } from '@actect/gateway/internal';
import { SESSION_ACTIONS, toolAction, toolName } from '@actect/mcp-bind';
import { keepDefinitions, type SeenDefinitions } from '../definitions.js';
import type { Home } from '../home.js';
import type { PinChange } from '../pin-changes.js';
import { withPins } from '../pins.js';
import { type AppliedServer, chainOf } from './snapshot.js';

export function pinsIn(capabilities: readonly Capability[]): Map<string, string> {
  return new Map(
    capabilities.flatMap(({ action, constraints: { pin } = {} }) => (pin ? [[action, pin]] : [])),
  );
}

/**
 * The last pin of each action, whether `former` has it or an earlier mandate had. Otherwise a changed tool would be
 * accepted unseen by leaving the policy and coming back.
 */
export function lastPins(
  former: readonly Capability[],
  { pinned, definitions }: SeenDefinitions,
): Capability[] {
  const earlier = pinned.map((pin): [string, string] => {
    const name = definitions.get(pin)?.name;
    return [typeof name === 'string' ? toolAction(name) : SESSION_ACTIONS.initialize, pin];
  });
  return [...new Map([...earlier, ...pinsIn(former)])].map(([action, pin]) => ({
    action,
    constraints: { pin },
  }));
}

/** An action keeps the pin that it had, unless a person has accepted the change. Any other is pinned as last seen. */
export function pinnedAs(
  capabilities: readonly Capability[],
  seen: SeenDefinitions,
  former: readonly Capability[],
  accepted: readonly PinChange[],
): Capability[] {
  const digests = new Map(seen.latest);
  for (const [action, pin] of pinsIn(former)) digests.set(action, [pin]);
  for (const change of accepted) digests.set(change.action, change.seen);
  return withPins(capabilities, digests).capabilities;
}

/** Keeps the text of what a mandate pins, so that a later change can be shown beside it. */
export async function keepPinned(home: Home, server: AppliedServer): Promise<void> {
  const { aud, cap } = chainOf(server)[0].claims;
  const pinned = [...pinsIn(cap).values()];
  if (pinned.length > 0) await keepDefinitions(home, aud as string, { pinned });
}

/** The server's tools, if a guard has seen the whole list. A policy's spelling is checked against them. */
export function toolsSeen({ hasWholeList, latest, definitions }: SeenDefinitions): Tool[] | undefined {
  if (!hasWholeList) return undefined;
  return [...latest].flatMap(([action, [digest = '']]) => {
    const name = toolName(action);
    const inputSchema = asObject(definitions.get(digest)?.inputSchema);
    return name === undefined ? [] : ({ name, inputSchema } as Tool);
  });
}
