/** Cuts items into lists that each weigh up to `most`. By default an item weighs 1. */
export function* inPortions<Item>(
  items: Iterable<Item>,
  most: number,
  weigh = (_item: Item) => 1,
): Generator<Item[]> {
  let [portion, weight] = [[] as Item[], 0];
  for (const item of items) {
    const added = weigh(item);
    if (weight + added > most && portion.length > 0) {
      yield portion;
      [portion, weight] = [[], 0];
    }
    portion.push(item);
    weight += added;
  }
  if (portion.length > 0) yield portion;
}
