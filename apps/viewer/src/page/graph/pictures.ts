// What to draw. Nobody can read thousands of boxes, so a large run is drawn by kind of call, or around one call.
import { groupBy } from '../group-by.js';
import {
  actorOf,
  type Call,
  type Item,
  isRoutine,
  type Mandate,
  standingOf,
  type Tone,
  titleOf,
} from '../item.js';
import type { Actions, Story } from '../story.js';
import { count, number } from '../words.js';

const MAX_BOXES = 40;
const MAX_NEIGHBOURS = 15;

export interface Box {
  readonly id: string;
  readonly title: string;
  readonly caption: string;
  readonly tone: Tone;
  /** Mandates and records are round, and calls square. */
  readonly round: boolean;
  readonly current?: boolean;
  choose(): void;
}

export interface Picture {
  readonly explanation: string;
  readonly diagrams: Diagram[];
}

export interface Diagram {
  readonly title?: string;
  readonly direction: 'TB' | 'LR';
  readonly boxes: Box[];
  /** A dashed arrow passes authority, and a solid one shows order. */
  readonly arrows: { from: string; to: string; dashed: boolean }[];
}

const ARROWS = 'Dashed arrows pass authority, and solid ones show the order that the agents signed.';

const isDrawn = (item: Item) => item.kind !== 'approval' && item.kind !== 'revocation' && !isRoutine(item);

/** Every step, if they are few enough. */
export function wholeRun(story: Story, actions: Actions, current?: Item): Picture | undefined {
  const items = story.items.filter((item) => isDrawn(item) || item === current);
  if (items.length > MAX_BOXES) return undefined;
  // Records form a graph of their own, which would tangle with that of the calls.
  const records = items.filter(({ kind }) => kind === 'record');
  const calls = items.filter(({ kind }) => kind !== 'record');
  return {
    explanation: `${ARROWS} Select a box to see its rule and tokens.`,
    diagrams: [
      { title: 'Mandates and calls', ...steps(calls, story, actions, current) },
      { title: "The agents' closing records", ...steps(records, story, actions, current) },
    ],
  };
}

/** The steps nearest to one. A mandate leads to all of its calls, so the search does not pass through it. */
export function surroundings(story: Story, actions: Actions, current: Item): Picture {
  const found = new Set([current]);
  for (const item of found) {
    if (item.kind === 'mandate' && item !== current) continue;
    for (const next of [...story.before(item), ...story.after(item)]) {
      if (found.size < MAX_NEIGHBOURS && isDrawn(next)) found.add(next);
    }
  }
  const explanation = `The ${count(found.size, 'step')} nearest to the one outlined. ${ARROWS}`;
  return { explanation, diagrams: [steps([...found], story, actions, current)] };
}

function steps(items: Item[], story: Story, actions: Actions, current?: Item): Diagram {
  const shown = new Set(items);
  const boxes = items.map((item) => ({
    ...boxOf(item),
    current: item === current,
    choose: () => actions.open(item),
  }));
  const arrows = items.flatMap((item) =>
    story
      .before(item)
      .filter((from) => shown.has(from))
      .map(({ id, kind }) => ({ from: id, to: item.id, dashed: kind === 'mandate' })),
  );
  return { direction: 'TB', boxes, arrows: withoutImplied(arrows) };
}

/** Under the `poc` profile a call names every earlier one. An order that other arrows already show needs none. */
function withoutImplied(arrows: Diagram['arrows']): Diagram['arrows'] {
  const kept = new Set(arrows);
  const leaving = groupBy(
    arrows.filter(({ dashed }) => !dashed),
    ({ from }) => from,
  );
  for (const arrow of [...leaving.values()].flat()) {
    kept.delete(arrow);
    const reached = new Set([arrow.from]);
    for (const id of reached)
      for (const next of leaving.get(id) ?? []) if (kept.has(next)) reached.add(next.to);
    if (!reached.has(arrow.to)) kept.add(arrow);
  }
  return arrows.filter((arrow) => kept.has(arrow));
}

function boxOf(item: Item): Omit<Box, 'choose'> {
  const { tone, word } = standingOf(item);
  const box = { id: item.id, tone, round: item.kind !== 'call' };
  if (item.kind === 'mandate')
    return { ...box, title: item.claims.sub, caption: item.valid ? `Mandate from ${item.claims.iss}` : word };
  if (item.kind === 'record') return { ...box, title: item.claims.sub, caption: `Record · ${word}` };
  return { ...box, title: titleOf(item), caption: `${word} · ${actorOf(item)}` };
}

/** One box for each line of delegation, and under it one for each tool and verdict. Trouble is drawn first. */
export function byKind(story: Story, actions: Actions): Picture {
  const lineOf = (mandates: Mandate[]) =>
    JSON.stringify(mandates.map(({ claims, valid }) => [claims.iss, claims.sub, valid]));
  const lines = groupBy(story.mandates, (mandate) => lineOf([mandate, ...story.chainOf(mandate)]));
  const calls = story.calls.filter(isDrawn);
  const lineNumbers = new Map<string | undefined, number>(
    [...lines.values()].flatMap((mandates, index) => mandates.map(({ id }) => [id, index] as const)),
  );
  const kinds = groupBy(
    calls,
    (call) => `${lineNumbers.get(call.mandate)} ${standingOf(call).word}: ${call.action}`,
  );
  const ranked = [...kinds].sort(([, a], [, b]) => urgency(b) - urgency(a) || b.length - a.length);

  const boxes = new Map<string, Box>();
  const arrows: Diagram['arrows'] = [];
  let drawn = 0;
  const add = (id: string, group: Item[], chain: Mandate[]) => {
    if (boxes.has(id)) return;
    boxes.set(id, groupBox(id, group, actions));
    if (chain.length === 0) return;
    const from = lineOf(chain);
    arrows.push({ from, to: id, dashed: true });
    add(from, lines.get(from) ?? [], chain.slice(1));
  };
  for (const [id, group] of ranked) {
    if (boxes.size >= MAX_BOXES) break;
    add(id, group, story.chainOf(group[0] as Call));
    drawn += group.length;
  }
  const omitted =
    drawn < calls.length
      ? ` Another ${number(calls.length - drawn)} do not fit, and are only in the timeline; faults and refusals come first.`
      : '';
  const explanation = `${count(drawn, 'call')}, grouped by agent, tool and verdict.${omitted} Select a box to list its calls; from a call, "Show in the graph" draws the steps around it.`;
  return { explanation, diagrams: [{ direction: 'LR', boxes: [...boxes.values()], arrows }] };
}

function urgency([call]: Call[]): number {
  return call?.valid ? Number(call.verdict !== 'allowed') : 2;
}

function groupBox(id: string, group: Item[], actions: Actions): Box {
  const first = group[0] as Item;
  const { word } = standingOf(first);
  const caption = `${word} · ${count(group.length, first.kind)}`;
  const choose = () =>
    group.length === 1
      ? actions.open(first)
      : actions.list(`${titleOf(first)}: ${word.toLowerCase()}`, group);
  return { ...boxOf(first), id, caption, choose };
}
