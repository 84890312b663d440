import type { Recent, RecentCall, RecentFilter } from '@actect/home/internal/desk/views';
import { badge } from '@actect/viewer/page/badge';
import { button, type Child, code, html, note, section, table } from '@actect/viewer/page/dom';
import type { Standing } from '@actect/viewer/page/item';
import { count, sentence } from '@actect/viewer/page/words';
import { MAX_SHOWN } from '../api.js';
import { empty, redrawing } from './parts.js';
import { spelt } from './text.js';
import { clockTime } from './time.js';

const FIRST_SHOWN = 25;

const STANDINGS: Record<RecentCall['outcome'], Standing> = {
  succeeded: { tone: 'good', word: 'Succeeded' },
  refused: { tone: 'stop', word: 'Refused' },
  pending: { tone: 'warn', word: 'Held for approval' },
  unenforced: { tone: 'warn', word: 'Not enforced' },
  failed: { tone: 'plain', word: 'Failed' },
  open: { tone: 'info', word: 'No result yet' },
  started: { tone: 'info', word: 'Task started' },
  input_required: { tone: 'info', word: 'Asked for input' },
  cancelled: { tone: 'plain', word: 'Cancelled' },
  interrupted: { tone: 'warn', word: 'Interrupted' },
};

export class RecentSection {
  readonly element: HTMLElement;
  readonly show: (recent: Recent | undefined) => void;
  readonly #text = html('input', {
    type: 'search',
    'aria-label': 'Filter the calls',
    placeholder: 'Tool, agent or code',
    maxlength: 200,
  });
  readonly #outcome = html(
    'select',
    { 'aria-label': 'Outcome' },
    html('option', { value: '' }, 'Any outcome'),
    Object.entries(STANDINGS).map(([value, { word }]) => html('option', { value }, word)),
  );
  readonly #refresh: () => void;
  #limit = FIRST_SHOWN;

  constructor(refresh: () => void) {
    this.#refresh = refresh;
    const filters = html('div', { class: 'filters' }, this.#text, this.#outcome);
    filters.addEventListener('input', refresh);
    const results = html('div');
    this.element = section('recent', 'Recent calls', filters, results);
    this.show = redrawing(results, (recent) =>
      recent ? this.#draw(recent) : empty('The ledger cannot be read.'),
    );
  }

  get filter(): RecentFilter {
    return { text: this.#text.value, outcome: this.#outcome.value, limit: this.#limit };
  }

  #draw({ calls, matching, searched, isWhole }: Recent): Child {
    const showMore = () => {
      this.#limit = Math.min(2 * this.#limit, MAX_SHOWN);
      this.#refresh();
    };
    const canShowMore = matching > calls.length && calls.length < MAX_SHOWN;
    const nothing =
      searched > 0
        ? 'No recent call fits these filters.'
        : isWhole
          ? 'No call has been made yet.'
          : 'No call has been made lately.';
    return [
      calls.length === 0
        ? empty(nothing)
        : table({}, ['Time', 'Agent', 'Tool', 'Outcome'], html('tbody', {}, calls.map(callRow))),
      canShowMore && button({ class: 'more', 'data-key': 'more' }, showMore, 'Show more'),
      (!isWhole || matching > calls.length) &&
        note(
          `This shows ${calls.length} of the last ${count(searched, 'call')}. `,
          code('actect log'),
          ' searches the whole ledger.',
        ),
    ];
  }
}

function callRow({ time, subject, server, tool, outcome, refusal, marks }: RecentCall): HTMLElement {
  const why = refusal && [
    refusal.reason !== undefined &&
      html(
        'p',
        {},
        sentence(refusal.reason),
        refusal.value !== undefined && [' It was ', html('code', {}, spelt(refusal.value)), '.'],
      ),
    note(code(refusal.code), refusal.rule !== undefined && [', by the rule ', code(refusal.rule)]),
  ];
  return html(
    'tr',
    {},
    html('td', { class: 'note' }, clockTime(time)),
    html('td', {}, html('bdi', {}, subject)),
    html('td', {}, html('code', {}, spelt(tool)), note('at ', html('bdi', {}, server))),
    html(
      'td',
      {},
      badge(STANDINGS[outcome] ?? { tone: 'plain', word: outcome }),
      why,
      marks.length > 0 && note(`It set the marks: ${marks.join(', ')}`),
    ),
  );
}
