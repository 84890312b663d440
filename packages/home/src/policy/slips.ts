// Parts of a policy that are valid, but that its author probably did not mean. Each would leave a limit idle.
import { asObject, quote } from '@actect/core/internal';
import type { Tool } from '@actect/gateway/internal';
import { toolName } from '@actect/mcp-bind';
import type { Entry, Policy } from './policy.js';
import { PRESETS } from './presets.js';
import { didYouMean } from './spelling.js';

/** By tool, the names of its arguments, where all of them are known. */
type KnownTools = ReadonlyMap<string, readonly string[] | undefined>;

/** One warning for each slip. `listed` is what the server offers, if it was asked. */
export function findSlips(policy: Policy, listed?: readonly Tool[]): string[] {
  const { entries, ask, presets } = policy;
  const known = listed ? toolsOfServer(listed) : toolsOfPresets(policy);
  const source = listed ? 'the server' : 'the preset';
  const set = [...entries.values()].flat().flatMap((entry) => entry.marks ?? []);
  const marks = [...set, ...(policy.presetMarks ?? []), ...Object.values(PRESETS).map(({ mark }) => mark)];
  return [...new Set([...entries.keys(), ...ask])].flatMap((action) => {
    const tool = toolName(action);
    if (tool === undefined) return [];
    const alternatives = entries.get(action) ?? [];
    const idle = [...findIdleAsk(tool, alternatives), ...findStrayMarks(alternatives, marks)];
    if (known.has(tool)) return [...idle, ...findStrayArguments(tool, alternatives, known.get(tool))];

    const advice = didYouMean(tool, [...known.keys()]);
    // Beside a preset, a policy may name another server's tools. But a slip after --ask leaves a write unasked.
    const isStrayAsk = !entries.has(action) && presets.some((name) => name.endsWith('-write'));
    if (!listed && !advice && !isStrayAsk) return idle;
    return [...idle, `${quote(tool)} is not a tool of ${source}${advice || '; check the spelling'}`];
  });
}

function toolsOfServer(tools: readonly Tool[]): KnownTools {
  return new Map(
    tools.map(({ name, inputSchema: { properties, additionalProperties } }) => [
      name,
      properties && !additionalProperties ? Object.keys(asObject(properties)) : undefined,
    ]),
  );
}

function toolsOfPresets({ presets }: Policy): KnownTools {
  const tools = presets.flatMap((name) => Object.entries(PRESETS[PRESETS[name].partOf ?? name].tools));
  return new Map(tools.map(([name, args]) => [name, Object.keys(args)]));
}

function findStrayArguments(
  tool: string,
  alternatives: readonly Entry[],
  known?: readonly string[],
): string[] {
  if (!known) return [];
  const keys = alternatives.flatMap(({ args = {}, total }) => [
    ...Object.keys(args),
    ...(total ? [total.argument] : []),
  ]);
  return [...new Set(keys.map(argumentOf))]
    .filter((name) => !known.includes(name))
    .map(
      (name) =>
        `${quote(tool)} has no argument ${quote(name)}${didYouMean(name, known) || '; check the spelling'}`,
    );
}

/** The argument that a key names, or that it points into. */
function argumentOf(key: string): string {
  return key.startsWith('/')
    ? (key.split('/')[1] as string).replaceAll('~1', '/').replaceAll('~0', '~')
    : key;
}

function findIdleAsk(tool: string, alternatives: readonly Entry[]): string[] {
  const open = alternatives.findIndex(({ args }) => args === undefined);
  if (open < 0 || alternatives[open]?.ask || !alternatives.slice(open).some(({ ask }) => ask)) return [];
  return [
    `${quote(tool)} has an alternative with "ask" that is never reached, since an earlier one takes any arguments; give that one "args" for the calls that may run unasked`,
  ];
}

/** Another server's policy may set any mark, so only a near miss counts as a slip. It would never hold a call. */
function findStrayMarks(alternatives: readonly Entry[], known: readonly string[]): string[] {
  return alternatives
    .flatMap(({ ask_after = [], refuse_after = [] }) => [...ask_after, ...refuse_after])
    .filter((mark) => !known.includes(mark) && didYouMean(mark, known))
    .map((mark) => `no tool here sets the mark ${quote(mark)}${didYouMean(mark, known)}`);
}
