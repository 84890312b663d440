import { badge } from '../badge.js';
import { button, type Child, fill, goTo, html, link, party, section, table } from '../dom.js';
import { remarkOn } from '../history.js';
import { actorOf, type Item, standingOf, titleOf } from '../item.js';
import { MAX_PRINTED_ROWS, whenPrinted } from '../print.js';
import type { Actions, Story } from '../story.js';
import { explain } from '../verdict/findings.js';
import { number, shortened, when } from '../words.js';
import { FilterBar } from './filter-bar.js';
import { inOrder } from './order.js';

const PAGE_SIZE = 50;
/** Past this, a search after every key would make typing stall, so it waits for Enter. */
const MAX_ITEMS_TO_FILTER_LIVE = 50_000;
const MAX_CELL_LENGTH = { screen: 120, paper: 1000 };

export class TimelineSection {
  readonly element: HTMLElement;
  readonly #story: Story;
  readonly #actions: Actions;
  readonly #filters: FilterBar;
  readonly #chosen = html('p', { class: 'facts chosen' });
  readonly #rows = html('tbody');
  readonly #status = html('span', { role: 'status' });
  readonly #page = html('input', { type: 'number', min: 1, value: 1 });
  readonly #pages = html('span');
  readonly #pager: HTMLElement;
  #among: Set<Item> | undefined;
  #matching: Item[] = [];

  constructor(story: Story, actions: Actions) {
    this.#story = story;
    this.#actions = actions;
    this.#filters = new FilterBar(story, inOrder(story));
    const event = story.items.length > MAX_ITEMS_TO_FILTER_LIVE ? 'change' : 'input';
    this.#filters.element.addEventListener(event, () => this.#filter());
    this.#page.addEventListener('change', () => this.#turn(0));
    this.#pager = html(
      'span',
      { class: 'facts' },
      button({}, () => this.#turn(-1), 'Previous'),
      html('label', {}, 'Page ', this.#page, this.#pages),
      button({}, () => this.#turn(1), 'Next'),
    );
    this.element = section(
      'timeline',
      'Timeline',
      this.#filters.element,
      this.#chosen,
      html('div', { class: 'pager' }, this.#status, this.#pager),
      table({ class: 'timeline' }, ['Time (UTC)', 'Who', 'What', 'Verdict', 'Detail'], this.#rows),
    );
    whenPrinted(this.element, (isPrinting) => (isPrinting ? this.#showAll() : this.#turn(0)));
    this.#filter();
  }

  list(label: string, items: readonly Item[]): void {
    const choose = (among: Set<Item> | undefined, ...description: Child[]) => {
      this.#among = among;
      fill(this.#chosen, description);
      this.#filter();
      goTo(this.element);
    };
    this.#filters.element.reset();
    choose(
      new Set(items),
      html('span', {}, 'Only: ', html('strong', {}, label)),
      link(() => choose(undefined), 'Show everything'),
    );
  }

  #filter(): void {
    this.#matching = this.#filters.apply(this.#among);
    this.#page.value = '1';
    this.#turn(0);
  }

  #turn(step: number): void {
    const pages = Math.max(1, Math.ceil(this.#matching.length / PAGE_SIZE));
    const page = Math.min(pages, Math.max(1, Math.floor(Number(this.#page.value)) + step));
    this.#page.value = String(page);
    this.#pager.hidden = pages === 1;
    fill(this.#pages, ` of ${number(pages)}`);
    this.#show((page - 1) * PAGE_SIZE, PAGE_SIZE, MAX_CELL_LENGTH.screen);
  }

  #showAll(): void {
    const isCut = this.#matching.length > MAX_PRINTED_ROWS;
    const advice = isCut ? ' To print the others, choose a period or a filter.' : '';
    this.#show(0, MAX_PRINTED_ROWS, MAX_CELL_LENGTH.paper, `. ${this.#filters.describe()}${advice}`);
  }

  #show(start: number, length: number, maxCellLength: number, afterword = ''): void {
    const total = this.#matching.length;
    const shown = this.#matching.slice(start, start + length);
    const range = `Showing ${number(start + 1)} to ${number(start + shown.length)} of ${number(total)}`;
    fill(this.#status, total === 0 ? 'Nothing matches' : range, afterword);
    fill(
      this.#rows,
      shown.map((item) => this.#row(item, maxCellLength)),
    );
  }

  #row(item: Item, maxCellLength: number): HTMLElement {
    const fitted = (text: string) => shortened(text, maxCellLength);
    const [finding] = this.#story.findingsAbout(item);
    const cells = [
      html('time', {}, when(item.time)),
      party(fitted(actorOf(item))),
      // Its click, from the keyboard too, reaches the row.
      html('button', { type: 'button', class: 'link' }, fitted(titleOf(item))),
      badge(standingOf(item)),
      fitted(finding ? explain(finding) : remarkOn(item, this.#story)),
    ];
    const row = html(
      'tr',
      {},
      cells.map((cell) => html('td', {}, cell)),
    );
    row.addEventListener('click', () => this.#actions.open(item));
    return row;
  }
}
