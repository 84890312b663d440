// Pins in a mandate: adding them, and finding where a server no longer fits them.
import type { Capability } from '@actect/act';
import { digestJson } from '@actect/core';
import { quote } from '@actect/core/internal';
import { SESSION_ACTIONS, toolName } from '@actect/mcp-bind';
import type { Definition, Sighting } from '@actect/mcp-bind/internal';
import type { SeenDefinitions } from './definitions.js';

/** The digest of an empty definition. A tool has at least a name, so a tool with this pin never runs. */
export const PIN_OF_NOTHING = digestJson({});

export interface Pinning {
  readonly capabilities: Capability[];
  /** The digests that were added, for `keepDefinitions`. */
  readonly pinned: string[];
  /** The actions that could have a pin, but for which the server gave no definition, or two. */
  readonly undefinedActions: string[];
}

/**
 * Pins each tool, and the server's instructions, to the one digest that `latest` has for it. Without one, an action
 * gets the pin `fallback`, or else none. A pin that is there already is never replaced.
 */
export function withPins(
  capabilities: readonly Capability[],
  latest: SeenDefinitions['latest'],
  fallback?: string,
): Pinning {
  const pinned = new Set<string>();
  const undefinedActions = new Set<string>();
  const withPin = (capability: Capability): Capability => {
    const { action, constraints } = capability;
    const isPinnable = action === SESSION_ACTIONS.initialize || toolName(action) !== undefined;
    if (!isPinnable || constraints?.pin !== undefined) return capability;
    const digests = latest.get(action);
    const seen = digests?.length === 1 ? digests[0] : undefined;
    if (seen === undefined) undefinedActions.add(action);
    else pinned.add(seen);
    const pin = seen ?? fallback;
    return pin === undefined ? capability : { ...capability, constraints: { ...constraints, pin } };
  };
  return {
    capabilities: capabilities.map(withPin),
    pinned: [...pinned],
    undefinedActions: [...undefinedActions],
  };
}

/** All that a server gave when it was asked. */
export function sightingOf(definitions: readonly Definition[]): Sighting {
  const digests = new Map<string, string[]>();
  for (const { action, digest } of definitions)
    digests.set(action, [...new Set([...(digests.get(action) ?? []), digest])].slice(0, 2));
  return { definitions, digests, isWholeList: true };
}

/** What an action's definition describes, for a sentence. */
export function subjectOf(action: string): string {
  const tool = toolName(action);
  return tool === undefined ? "the server's instructions" : `the tool ${quote(tool)}`;
}
