// The difference between what a mandate pins and what was last seen of its server.
import type { Capability } from '@actect/act';
import { canonicalJson, digestJson, type JsonObject, printable } from '@actect/core';
import { SESSION_ACTIONS } from '@actect/mcp-bind';
import { structuredPatch } from 'diff';
import type { SeenDefinitions } from './definitions.js';
import { PIN_OF_NOTHING, subjectOf } from './pins.js';

/** Past this many changed lines the search for a short diff stops, and both definitions are shown whole. */
const MAX_EDITS = 2000;
const CONTEXT_LINES = 3;

export interface PinChange {
  readonly action: string;
  readonly pinned: string;
  /** The digests last seen: none for a tool that has left the list, and two for one that is listed in two ways. */
  readonly seen: readonly string[];
  /** One sentence. */
  readonly summary: string;
  /** The lines of a unified diff, each beginning with "-", "+", " " or "@@". No character in them is invisible. */
  readonly diff: readonly string[];
}

/** The pins among `capabilities` that the server no longer fits. What was never seen has not changed. */
export function pinChanges(capabilities: readonly Capability[], seen: SeenDefinitions): PinChange[] {
  const changes = new Map<string, PinChange>();
  for (const { action, constraints: { pin } = {} } of capabilities) {
    const isKnownGone = seen.hasWholeList && action !== SESSION_ACTIONS.initialize && pin !== PIN_OF_NOTHING;
    const digests = seen.latest.get(action) ?? (isKnownGone ? [] : undefined);
    if (pin === undefined || !digests || (digests.length === 1 && digests[0] === pin)) continue;
    const key = `${action} ${pin}`;
    if (!changes.has(key)) changes.set(key, changeOf(action, pin, digests, seen));
  }
  return [...changes.values()];
}

function changeOf(action: string, pinned: string, seen: readonly string[], kept: SeenDefinitions): PinChange {
  const change = { action, pinned, seen };
  const subject = subjectOf(action);
  if (seen.length === 0) return { ...change, summary: `The server no longer lists ${subject}`, diff: [] };
  const before = definitionIn(kept, pinned);
  const after = seen.filter((digest) => digest !== pinned).map((digest) => definitionIn(kept, digest));
  const summary = [
    seen.length > 1 ? `The server lists ${subject} in two ways` : `The server has changed ${subject}`,
    ...(before ? [] : ['this home does not have the pinned definition']),
    ...(after.every(Boolean) ? [] : ['the new definition was too large to keep']),
  ].join('; ');
  const diff = after.flatMap((definition) => (definition ? diffLines(before, definition) : []));
  return { ...change, summary, diff };
}

/** The owner signs a digest on the strength of the text, so a text that does not have its digest is not shown. */
function definitionIn({ definitions }: SeenDefinitions, digest: string): JsonObject | undefined {
  const definition = digest === PIN_OF_NOTHING ? {} : definitions.get(digest);
  return definition && digestJson(definition) === digest ? definition : undefined;
}

function diffLines(before: JsonObject | undefined, after: JsonObject): string[] {
  const [removed, added] = [before ? linesOf(before) : [], linesOf(after)];
  const textOf = (lines: string[]) => lines.map((line) => `${line}\n`).join('');
  const options = { context: CONTEXT_LINES, maxEditLength: MAX_EDITS };
  const patch = structuredPatch('', '', textOf(removed), textOf(added), '', '', options);
  if (!patch) return [...removed.map((line) => `-${line}`), ...added.map((line) => `+${line}`)];
  return patch.hunks.flatMap(({ lines }, index) => (index === 0 ? lines : ['@@', ...lines]));
}

/** Blanks and private characters, which `printable` keeps. A change to one alone would show as two equal lines. */
const INVISIBLE = /[\p{Co}\p{Cn}\u2800]|(?! )\p{Zs}/gu;

function linesOf(definition: JsonObject): string[] {
  const escaped = (character: string) => `\\u{${character.codePointAt(0)?.toString(16)}}`;
  return JSON.stringify(JSON.parse(canonicalJson(definition)), undefined, 2)
    .split('\n')
    .map((line) => printable(line).replace(INVISIBLE, escaped));
}
