import { fill, html } from '../dom.js';
import { type Item, isRoutine } from '../item.js';
import { spanOf } from '../period.js';
import type { Story } from '../story.js';
import { number } from '../words.js';
import { agentOf, KINDS, matcher } from './filters.js';

const TIME_FORM = 'YYYY-MM-DD hh:mm:ss';

/** The controls above the timeline. */
export class FilterBar {
  readonly element: HTMLFormElement;
  readonly #story: Story;
  readonly #items: readonly Item[];
  readonly #kinds: ReturnType<typeof chip>[];
  readonly #agent: NameChoice;
  readonly #server: NameChoice;
  // Not datetime-local, which cannot take a time that was copied from the page.
  readonly #from = html('input', { placeholder: TIME_FORM });
  readonly #until = html('input', { placeholder: TIME_FORM });
  readonly #search = html('input', { type: 'search', placeholder: 'A tool, code, id, time or argument' });
  readonly #plumbing = html('input', { type: 'checkbox' });
  readonly #problem = html('p', { class: 'problem', role: 'alert' });

  constructor(story: Story, items: readonly Item[]) {
    this.#story = story;
    this.#items = items;
    this.#kinds = Object.entries(KINDS)
      .filter(([name, test]) => name === 'All' || items.some((item) => test(item) && !isRoutine(item)))
      .map(([name, test]) => chip(name, test));
    this.#agent = new NameChoice(items.map((item) => agentOf(item, story)));
    this.#server = new NameChoice(story.calls.map(({ audience }) => audience));
    const routine = items.filter(isRoutine).length;
    const field = (label: string, control: HTMLElement) =>
      html('label', { class: 'field' }, html('span', {}, label), control);
    this.element = html(
      'form',
      { class: 'filters' },
      html(
        'div',
        { role: 'radiogroup', 'aria-label': 'Show' },
        this.#kinds.map(({ label }) => label),
      ),
      routine > 0 && html('label', {}, this.#plumbing, ` Session messages (${number(routine)})`),
      html(
        'div',
        { class: 'fields' },
        field('Agent', this.#agent.element),
        field('Server', this.#server.element),
        field('From (UTC)', this.#from),
        field('Through (UTC)', this.#until),
        field('Search', this.#search),
      ),
      this.#problem,
    );
  }

  /** Gives the items that match, and counts each kind of them. */
  apply(among: ReadonlySet<Item> | undefined): Item[] {
    const [from, until] = [spanOf(this.#from.value), spanOf(this.#until.value)];
    const isUnread = (this.#from.value.trim() && !from) || (this.#until.value.trim() && !until);
    fill(
      this.#problem,
      !!isUnread && 'That time is not used. Write it as 2030-01-31 09:00:00, or its beginning.',
    );
    const filter = {
      text: this.#search.value,
      agent: this.#agent.name,
      server: this.#server.name,
      span: { start: from?.start ?? Number.NEGATIVE_INFINITY, end: until?.end ?? Number.POSITIVE_INFINITY },
      withPlumbing: this.#plumbing.checked,
      among,
    };
    const found = this.#items.filter(matcher(filter, this.#story));
    let chosen = found;
    for (const { input, tally, test } of this.#kinds) {
      const ofKind = found.filter(test);
      fill(tally, number(ofKind.length));
      if (input.checked) chosen = ofKind;
    }
    return chosen;
  }

  /** For paper, which has no controls. */
  describe(): string {
    const time = ({ value }: HTMLInputElement) => spanOf(value) && value;
    const settings = Object.entries({
      Only: this.#kinds.slice(1).find(({ input }) => input.checked)?.name,
      Agent: this.#agent.name,
      Server: this.#server.name,
      From: time(this.#from),
      Through: time(this.#until),
      Search: this.#search.value,
    });
    return settings.flatMap(([label, value]) => (value ? `${label}: ${value}.` : [])).join(' ');
  }
}

function chip(name: string, test: (item: Item) => boolean) {
  const input = html('input', { type: 'radio', name: 'kind', checked: name === 'All' });
  const tally = html('span', { class: 'tally' });
  return { name, test, input, tally, label: html('label', { class: 'chip' }, input, `${name} `, tally) };
}

/** An option's own value would have its spaces trimmed and its invisible characters spelled out. */
class NameChoice {
  readonly element: HTMLSelectElement;
  readonly #names: string[];

  constructor(names: readonly (string | undefined)[]) {
    this.#names = ['', ...[...new Set(names)].flatMap((name) => name || []).sort()];
    this.element = html(
      'select',
      {},
      this.#names.map((name) => html('option', {}, name || 'Any')),
    );
  }

  get name(): string {
    return this.#names[this.element.selectedIndex] ?? '';
  }
}
