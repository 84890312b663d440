import { type Attributes, button, type Child, fill, html } from './dom.js';
import { MAX_PRINTED_ROWS, whenPrinted } from './print.js';
import { number } from './words.js';

/** A list that builds its items a batch at a time, as evidence may hold thousands. It prints whole. */
export function growingList<Item>(
  attributes: Attributes,
  items: readonly Item[],
  render: (item: Item) => Child,
  batch = 10,
): Child {
  const list = html('ul', attributes);
  let onScreen = batch;
  const resize = (length: number) => {
    for (const extra of [...list.children].slice(length)) extra.remove();
    const added = items
      .slice(list.childElementCount, length)
      .map((item) => html('li', { tabindex: -1 }, render(item)));
    for (const element of added) list.append(element);
    const left = items.length - list.childElementCount;
    fill(more, `Show more (${number(left)} left)`).hidden = left === 0;
    return added[0];
  };
  const more = button({ class: 'more' }, () => {
    // Each batch doubles the list, so that the end is a few presses away.
    onScreen *= 2;
    resize(onScreen)?.focus();
  });
  resize(onScreen);
  whenPrinted(list, (isPrinting) => resize(isPrinting ? Math.max(onScreen, MAX_PRINTED_ROWS) : onScreen));
  return items.length > 0 && [list, items.length > batch && more];
}
