import { badge } from '../badge.js';
import { outcomeOf } from '../detail.js';
import {
  button,
  type Child,
  code,
  fill,
  goTo,
  growingList,
  html,
  link,
  note,
  party,
  section,
  table,
} from '../dom.js';
import { type Actions, actorOf, type Item, isRoutine, type Story, standingOf, titleOf } from '../story.js';
import { number, sentence, shortened, when } from '../words.js';
import { KINDS, matcher } from './filters.js';
import { inOrder } from './order.js';

const PAGE_SIZE = 50;
const MAX_CELL_LENGTH = 120;

export class TimelineSection {
  readonly element: HTMLElement;
  readonly #story: Story;
  readonly #actions: Actions;
  readonly #items: Item[];
  readonly #search = html('input', {
    type: 'search',
    'aria-label': 'Search',
    placeholder: 'Search by agent, tool, code, id or argument',
  });
  readonly #plumbing = html('input', { type: 'checkbox' });
  readonly #kinds: {
    input: HTMLInputElement;
    tally: HTMLElement;
    label: HTMLElement;
    test(item: Item): boolean;
  }[];
  readonly #chosen = html('p', { class: 'facts' });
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
    this.#items = inOrder(story);
    this.#kinds = Object.entries(KINDS)
      .filter(([name, test]) => name === 'All' || this.#items.some((item) => test(item) && !isRoutine(item)))
      .map(([name, test]) => {
        const [input, tally] = [
          html('input', { type: 'radio', name: 'kind', checked: name === 'All' }),
          html('span', { class: 'tally' }),
        ];
        return { input, tally, test, label: html('label', { class: 'chip' }, input, `${name} `, tally) };
      });
    const routine = this.#items.filter(isRoutine).length;
    const filters = html(
      'div',
      { class: 'filters' },
      html(
        'div',
        { role: 'radiogroup', 'aria-label': 'Show' },
        this.#kinds.map(({ label }) => label),
      ),
      this.#search,
      routine > 0 && html('label', {}, this.#plumbing, ` Session messages (${number(routine)})`),
    );
    filters.addEventListener('input', () => this.#filter());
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
      filters,
      this.#chosen,
      html('div', { class: 'pager' }, this.#status, this.#pager),
      table({ class: 'timeline' }, ['Time (UTC)', 'Who', 'What', 'Verdict', 'Detail'], this.#rows),
    );
    this.#filter();
  }

  list(label: string, items: readonly Item[]): void {
    const choose = (among: Set<Item> | undefined, ...description: Child[]) => {
      this.#among = among;
      fill(this.#chosen, description);
      this.#filter();
      goTo(this.element);
    };
    this.#search.value = '';
    for (const [index, { input }] of this.#kinds.entries()) input.checked = index === 0;
    choose(
      new Set(items),
      html('span', {}, 'Only: ', html('strong', {}, label)),
      link(() => choose(undefined), 'Show everything'),
    );
  }

  #filter(): void {
    const found = this.#items.filter(
      matcher({ text: this.#search.value, withPlumbing: this.#plumbing.checked, among: this.#among }),
    );
    for (const { input, tally, test } of this.#kinds) {
      const ofKind = found.filter(test);
      fill(tally, number(ofKind.length));
      if (input.checked) this.#matching = ofKind;
    }
    this.#page.value = '1';
    this.#turn(0);
  }

  #turn(step: number): void {
    const total = this.#matching.length;
    const pages = Math.max(1, Math.ceil(total / PAGE_SIZE));
    const page = Math.min(pages, Math.max(1, Math.floor(Number(this.#page.value)) + step));
    const start = (page - 1) * PAGE_SIZE;
    const shown = this.#matching.slice(start, start + PAGE_SIZE);
    this.#page.value = String(page);
    this.#pager.hidden = pages === 1;
    fill(this.#pages, ` of ${number(pages)}`);
    fill(
      this.#status,
      total === 0
        ? 'Nothing matches'
        : `Showing ${number(start + 1)} to ${number(start + shown.length)} of ${number(total)}`,
    );
    fill(
      this.#rows,
      shown.map((item) => this.#row(item)),
    );
  }

  #row(item: Item): HTMLElement {
    const brief = (text: string) => shortened(text, MAX_CELL_LENGTH);
    const cells = [
      html('time', {}, when(item.time)),
      party(brief(actorOf(item))),
      // Its click, from the keyboard too, reaches the row.
      html('button', { type: 'button', class: 'link' }, brief(titleOf(item))),
      badge(standingOf(item)),
      brief(this.#remark(item)),
    ];
    const row = html(
      'tr',
      {},
      cells.map((cell) => html('td', {}, cell)),
    );
    row.addEventListener('click', () => this.#actions.open(item));
    return row;
  }

  #remark(item: Item): string {
    const [finding] = this.#story.findingsAbout(item);
    if (finding) return sentence(finding.message);
    if (item.kind === 'mandate') return item.claims.task.purpose;
    if (item.kind === 'approval') return `Approval id ${item.claims.jti}`;
    if (item.kind === 'revocation')
      return `Ends the mandate of ${this.#story.chainOf(item)[0]?.claims.sub}, and all below it.`;
    if (item.kind === 'record') return "The agent's own account of its task.";
    if (item.verdict !== 'allowed' && item.rule) return sentence(item.rule.text);
    const marks = item.marks?.length ? `Marked the agent: ${item.marks.join(', ')}. ` : '';
    if ((item.task ?? item.outcome) !== 'succeeded') return marks + sentence(outcomeOf(item));
    return marks + (item.arguments && !item.plumbing ? JSON.stringify(item.arguments) : '');
  }
}

/** What jep-mcp-wrapper and its like record. They carry no tokens and no time. */
export function plainCallsSection(story: Story): Child {
  const { plainCalls } = story.run;
  return (
    plainCalls.length > 0 &&
    section(
      'plain-calls',
      'Calls without evidence',
      note('The ledger records these calls, but no mandate or signature stands behind them.'),
      growingList(
        { class: 'bare' },
        plainCalls,
        (call) => [
          party(call.actor),
          ' ',
          code(call.lineage.join(' → ')),
          ` ${call.state} `,
          html('span', { class: 'note' }, story.place(call)),
        ],
        20,
      ),
    )
  );
}
