import { groupBy } from '../group-by.js';
import type { Item } from '../item.js';
import type { Story } from '../story.js';

/**
 * Everything by time. Ledgers count whole seconds and items come from several, so within a second each
 * item takes its place among the calls, which the audit has put in order.
 */
export function inOrder(story: Story): Item[] {
  const positions = new Map<Item, number>(story.calls.map((call, index) => [call, index]));
  const firstUse = new Map<string, number>();
  const lastUse = new Map<string | undefined, number>();
  for (const [index, call] of story.calls.entries()) {
    for (const { id } of story.chainOf(call)) {
      if (!firstUse.has(id)) firstUse.set(id, index);
      lastUse.set(id, index);
    }
  }
  const bySecond = groupBy(story.calls, ({ time }) => time);
  const end = story.calls.length;
  const positionOf = (item: Item): number => {
    if (item.kind === 'mandate') return (firstUse.get(item.id) ?? end) - 0.2;
    if (item.kind === 'record') return (lastUse.get(item.mandate) ?? end) + 0.2;
    const next = bySecond
      .get(item.time)
      ?.find(({ source, line }) => source === item.source && line > item.line);
    return ((next && positions.get(next)) ?? end) - 0.1;
  };
  return story.items
    .map((item) => ({ item, position: positions.get(item) ?? positionOf(item) }))
    .sort((a, b) => a.item.time - b.item.time || a.position - b.position)
    .map(({ item }) => item);
}
