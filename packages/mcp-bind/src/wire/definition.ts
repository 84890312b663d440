// A definition is what a server says of one tool, or of itself, for the model to read. A pin is a definition's digest.
// docs/wire-format.md gives the method.
import type { Mandate } from '@actect/act';
import { digestJson, type JsonObject } from '@actect/core';
import { SESSION_ACTIONS, toolAction } from './actions.js';
import { foldName } from './message.js';

export interface Definition {
  /** The action whose capability holds the pin: the tool's, or `mcp.session.initialize` for the instructions. */
  readonly action: string;
  readonly value: JsonObject;
  readonly digest: string;
}

/** The digest of a definition that has no canonical form. No pin can equal it. */
export const NO_DIGEST = '';

const TOOL_MEMBERS = new Set(
  ['name', 'title', 'description', 'inputSchema', 'outputSchema', 'annotations'].map(foldName),
);

/** A forgiving JSON reader in a host would take `Instructions` for `instructions`, so every spelling counts. */
export const isInstructions = (member: string) => foldName(member) === 'instructions';

/** `tool` is an item of a reply to `tools/list`. One without a name cannot be called, and defines nothing. */
export function toolDefinition(tool: JsonObject): Definition | undefined {
  if (typeof tool.name !== 'string' || tool.name === '') return undefined;
  return define(toolAction(tool.name), tool, (member) => TOOL_MEMBERS.has(foldName(member)));
}

/** `greeting` is the result of `initialize` or `server/discover`. Having no instructions is a definition too. */
export function instructionsDefinition(greeting: JsonObject): Definition {
  return define(SESSION_ACTIONS.initialize, greeting, isInstructions);
}

function define(action: string, source: JsonObject, isCovered: (member: string) => boolean): Definition {
  // Many languages write null for a member that is not set.
  const value = Object.fromEntries(
    Object.entries(source).filter(([member, content]) => content !== null && isCovered(member)),
  );
  try {
    return { action, value, digest: digestJson(value) };
  } catch {
    return { action, value, digest: NO_DIGEST };
  }
}

/** For each action that a mandate pins, the pins of its capabilities. One without a pin is there as `undefined`. */
type Pins = ReadonlyMap<string, readonly unknown[]>;
const pinsByClaims = new WeakMap<object, Pins>();

function pinsOf({ claims }: Mandate): Pins {
  const known = pinsByClaims.get(claims);
  if (known) return known;
  const pins = new Map<string, unknown[]>();
  for (const { action, constraints } of claims.cap) if (constraints?.pin !== undefined) pins.set(action, []);
  for (const { action, constraints } of claims.cap) pins.get(action)?.push(constraints?.pin);
  pinsByClaims.set(claims, pins);
  return pins;
}

export function hasPins(chain: readonly Mandate[]): boolean {
  return chain.some((mandate) => pinsOf(mandate).size > 0);
}

/** Whether some mandate in the chain pins the action, and has no capability for it that would take this digest. */
export function breaksPin(chain: readonly Mandate[], action: string, digest: string | undefined): boolean {
  return chain.some((mandate) =>
    pinsOf(mandate)
      .get(action)
      ?.every((pin) => pin !== undefined && pin !== digest),
  );
}
