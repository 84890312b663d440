// Turns a policy into a mandate's capabilities.
import type { ArgumentRules, Capability } from '@actect/act';
import { SESSION_ACTIONS, toolAction, toolName } from '@actect/mcp-bind';
import { usageError } from '../errors.js';
import type { Entry, Policy } from './policy.js';
import { confinedArguments, PRESETS } from './presets.js';
import { confinedResources } from './roots.js';
import type { SessionGroup } from './session.js';
import { assertNoWildcards } from './wildcards.js';

const session = (...names: (keyof typeof SESSION_ACTIONS)[]): string[] =>
  names.map((name) => SESSION_ACTIONS[name]);

/** What a host does by itself: it connects, lists what the server offers, and follows the tasks that it began. */
export const HOST_ACTIONS = [
  ...session('initialize', 'other', 'setLogLevel'),
  ...session('listTools', 'listResources', 'listResourceTemplates', 'listPrompts'),
  ...session('listTasks', 'getTask', 'getTaskResult', 'updateTask', 'cancelTask'),
];

const GROUP_ACTIONS: Record<SessionGroup, string[]> = {
  resources: session(
    'readResource',
    'subscribeResource',
    'unsubscribeResource',
    'listenResources',
    'complete',
  ),
  prompts: session('getPrompt', 'complete'),
  roots: session('roots'),
  sampling: session('sampling'),
};

/** The actions that a policy chooses. Asking for approval does not count: see `Policy.ask`. */
export function chosenActions({ presets, session, entries }: Policy): string[] {
  return [
    ...presets.flatMap((preset) => PRESETS[preset]).map(toolAction),
    ...entries.keys(),
    ...session.flatMap((group) => GROUP_ACTIONS[group]),
  ];
}

export function capabilitiesFor(actions: readonly string[], { entries, roots }: Policy): Capability[] {
  let areRootsUsed = false;
  const capabilities = [...new Set(actions)].flatMap((action) =>
    (entries.get(action) ?? [{}]).map((entry: Entry) => {
      const confined =
        roots.length > 0
          ? (confinedArguments(toolName(action) ?? '', roots) ?? confinedResources(action, roots, entry.args))
          : undefined;
      areRootsUsed ||= confined !== undefined;
      return toCapability(action, entry, confined);
    }),
  );
  assertNoWildcards(capabilities);
  if (roots.length > 0 && !areRootsUsed) {
    throw usageError(
      'a root holds only the tools of the presets and file resources, and none of them is granted; add --preset, or give other tools a "subpath" rule in a policy file',
    );
  }
  return capabilities;
}

type Arguments = Readonly<Record<string, ArgumentRules>>;

function toCapability(
  action: string,
  { args: stated, max_calls, rate }: Entry,
  confined: Arguments | undefined,
): Capability {
  const args = confined ? { ...confined, ...joinArguments(confined, stated ?? {}) } : stated;
  const hasConstraints = [args, max_calls, rate].some((member) => member !== undefined);
  return hasConstraints ? { action, constraints: { args, max_calls, rate } } : { action };
}

function joinArguments(confined: Arguments, stated: Arguments): Arguments {
  return Object.fromEntries(
    Object.entries(stated).map(([name, rules]) => [name, joinRules(confined[name] ?? {}, rules)]),
  );
}

/** A stated rule adds to the preset's, so only another `subpath` takes a path out of the roots. */
function joinRules(
  { any: _confined, ...confined }: ArgumentRules,
  { any: _stated, ...stated }: ArgumentRules,
): ArgumentRules {
  const each = confined.each && stated.each && { each: joinRules(confined.each, stated.each) };
  const joined = { ...confined, ...stated, ...each };
  return Object.keys(joined).some((name) => name !== 'optional') ? joined : { any: true, ...joined };
}
