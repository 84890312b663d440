// Turns a policy into a mandate's capabilities.
import type { ArgumentRules, Capability } from '@actect/act';
import { SESSION_ACTIONS, toolAction, toolName } from '@actect/mcp-bind';
import { usageError } from '../errors.js';
import type { Entry, Policy } from './policy.js';
import { heldTools, marksOf, oneOrList, PRESETS, toolsOf } from './presets.js';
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

export const GROUP_ACTIONS: Record<SessionGroup, string[]> = {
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
export function chosenActions({ version, presets, session, entries }: Policy): string[] {
  return [
    ...presets.flatMap((preset) => Object.keys(toolsOf(preset, version))).map(toolAction),
    ...entries.keys(),
    ...session.flatMap((group) => GROUP_ACTIONS[group]),
  ];
}

/** A root mandate has no parent from which a preset's tools could inherit their limits. */
export function assertPresetsHeld(policy: Policy): void {
  for (const preset of policy.presets) {
    const { needs } = PRESETS[preset];
    if (!needs || policy[needs].length > 0) continue;
    const what = needs === 'roots' ? '--root DIR, or "root"' : '--origin URL, or "origin"';
    throw usageError(`the preset ${preset} needs ${what} in the policy file`);
  }
}

/** `parent` has the capabilities of the mandate that is being delegated. */
export function capabilitiesFor(
  actions: readonly string[],
  policy: Policy,
  parent: readonly Capability[] = [],
): Capability[] {
  const { entries, roots, origins } = policy;
  const held = heldTools(policy);
  const heldByRoots = heldTools({
    ...policy,
    origins: [],
    presets: policy.presets.filter((name) => PRESETS[name].needs),
  });
  let areRootsUsed = false;
  const capabilities = [...new Set(actions)].flatMap((action) =>
    (entries.get(action) ?? [{}]).map((entry: Entry) => {
      const tool = toolName(action) ?? '';
      const resources = roots.length > 0 ? confinedResources(action, roots, entry.args) : undefined;
      const confined = held.get(tool) ?? resources ?? confinedPrompts(action, origins);
      areRootsUsed ||= heldByRoots.has(tool) || resources !== undefined;
      const inherited = parent.filter((source) => source.action === action);
      return toCapability(
        action,
        withMarks(entry, action, policy, inherited),
        confined && withinParent(confined, inherited),
      );
    }),
  );
  assertNoWildcards(capabilities);
  if (roots.length > 0 && !areRootsUsed) {
    throw usageError(
      'a root holds only the tools of the presets and file resources, and none of them is granted; add --preset, or give other tools a "subpath" rule in a policy file',
    );
  }
  if (origins.length > 0 && !actions.includes(toolAction('fetch'))) {
    throw usageError(
      'an origin holds only the tool "fetch", which is not granted; add --preset fetch, or give other tools a "url" rule in a policy file',
    );
  }
  return capabilities;
}

const CONTENT_ACTIONS = session('readResource', 'getPrompt');

/** An entry's own marks add to its preset's, and to those of the mandate that is being delegated. */
function withMarks(entry: Entry, action: string, policy: Policy, inherited: readonly Capability[]): Entry {
  const tool = toolName(action);
  const ofPresets = tool !== undefined || CONTENT_ACTIONS.includes(action) ? marksOf(policy, tool) : [];
  const stated = [...ofPresets, ...(entry.marks ?? [])];
  if (stated.length === 0) return entry;
  const kept = inherited.flatMap(({ constraints }) => constraints?.marks ?? []);
  return { ...entry, marks: [...new Set([...kept, ...stated])] };
}

type Arguments = Readonly<Record<string, ArgumentRules>>;

/** The fetch server has a prompt that fetches a URL, just as its tool does. */
function confinedPrompts(action: string, origins: readonly string[]): Arguments | undefined {
  if (action !== SESSION_ACTIONS.getPrompt || origins.length === 0) return undefined;
  return {
    name: { any: true },
    arguments: { any: true, optional: true },
    '/arguments/url': { url: oneOrList(origins), optional: true },
  };
}

/** A preset of version 2 may know an optional argument that the parent's did not, and a child cannot add one. */
function withinParent(confined: Arguments, inherited: readonly Capability[]): Arguments {
  const isAllowed = (name: string) =>
    inherited.length === 0 ||
    inherited.some(({ constraints: { args } = {} }) => !args || Object.hasOwn(args, name));
  return Object.fromEntries(
    Object.entries(confined).filter(([name, rules]) => !(rules.any && rules.optional) || isAllowed(name)),
  );
}

function toCapability(
  action: string,
  { args: stated, ...others }: Entry,
  confined: Arguments | undefined,
): Capability {
  const args = confined ? { ...confined, ...joinArguments(confined, stated ?? {}) } : stated;
  const constraints = { ...(args && { args }), ...others };
  return Object.keys(constraints).length > 0 ? { action, constraints } : { action };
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
  return Object.keys(joined).some((name) => name !== 'optional' && name !== 'nullable')
    ? joined
    : { any: true, ...joined };
}
