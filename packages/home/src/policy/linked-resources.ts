// A tool may link to a `ui://` resource, which the host reads in order to show the tool's result (MCP Apps).

import type { Tool } from '@actect/gateway/internal';
import { SESSION_ACTIONS, toolAction } from '@actect/mcp-bind';
import { chosenActions } from './capabilities.js';
import type { Entry, Policy } from './policy.js';

/** The entry that lets a host read just the resources to which these tools link, if there are any. */
export function linkedResourcesOf(tools: readonly Tool[]): Entry | undefined {
  const uris = new Set(tools.flatMap(({ uiResource }) => uiResource ?? []));
  return uris.size > 0 ? { args: { uri: { one_of: [...uris] } } } : undefined;
}

/** Adds the resources to which the `granted` tools link, unless the policy allows every resource anyway. */
export function withLinkedResources(
  policy: Policy,
  listed: readonly Tool[],
  granted: readonly string[],
): Policy {
  const { readResource } = SESSION_ACTIONS;
  const linked = linkedResourcesOf(listed.filter(({ name }) => granted.includes(toolAction(name))));
  const stated = policy.entries.get(readResource);
  if (!linked || (!stated && chosenActions(policy).includes(readResource))) return policy;
  if (stated?.some(({ args }) => JSON.stringify(args) === JSON.stringify(linked.args))) return policy;
  return { ...policy, entries: new Map(policy.entries).set(readResource, [...(stated ?? []), linked]) };
}
