import type { BudgetView, HomeView } from '@actect/home/internal/desk/views';
import { button, type Child, code, html, note, party } from '@actect/viewer/page/dom';
import { groupBy } from '@actect/viewer/page/group-by';
import { number } from '@actect/viewer/page/words';
import type { Board, LiveMandate } from '../api.js';
import { ask } from './connection.js';
import { type Act, confirmed, empty } from './parts.js';
import { spelt } from './text.js';
import { relativeTime } from './time.js';

export type Mandates = Pick<Board, 'mandates' | 'mandateCount'> & Partial<Pick<HomeView, 'budgets'>>;

/** Each mandate stands under the one from which it was delegated. */
export function mandateTree({ mandates, mandateCount, budgets }: Mandates, act: Act): Child {
  if (mandates.length === 0)
    return empty(
      'No mandate is in force that you may see. ',
      code('actect grant'),
      ' or ',
      code('actect apply'),
      ' signs one.',
    );
  const shown = new Set<string | undefined>(mandates.map(({ identity }) => identity));
  const children = groupBy(mandates, ({ parent }) => (shown.has(parent) ? parent : undefined));
  const branch = (parent: string | undefined): Child =>
    children.has(parent) &&
    html(
      'ul',
      { class: parent === undefined ? 'bare card rows' : 'bare delegated' },
      children
        .get(parent)
        ?.map((mandate) =>
          html(
            'li',
            {},
            mandateRow(mandate, budgets?.[mandate.identity] ?? [], act),
            branch(mandate.identity),
          ),
        ),
    );
  const left = mandateCount - mandates.length;
  return [
    branch(undefined),
    left > 0 && note(`${number(left)} newer ones are not shown. `, code('actect status'), ' lists them all.'),
  ];
}

function mandateRow(mandate: LiveMandate, budgets: readonly BudgetView[], act: Act): HTMLElement {
  const { identity, id, issuer, subject, servers, purpose, expires, terms } = mandate;
  const holder = (): Child => [
    party(subject),
    ' at ',
    servers.map((server, index) => [index > 0 && ' and ', party(server)]),
  ];
  const revoke = () =>
    confirmed(
      'Revoke this mandate?',
      [
        'It ends for ',
        holder(),
        ' (',
        spelt(purpose),
        '), and so do those that it renews and all that were delegated from them. This cannot be undone.',
      ],
      'Revoke the mandate',
      () => act(ask('revoke', { identity }), `Revoked the mandate of ${subject}`),
    );
  return html(
    'div',
    { class: 'row' },
    html(
      'div',
      {},
      html('p', {}, holder()),
      note('Purpose: ', spelt(purpose)),
      note('From ', issuer, '; expires ', relativeTime(expires)),
    ),
    button({ 'data-key': identity, 'aria-label': `Revoke the mandate of ${subject}` }, revoke, 'Revoke'),
    budgets.map(budgetLine),
    html(
      'details',
      { 'data-key': `terms ${identity}` },
      html('summary', {}, 'What it allows'),
      html(
        'ul',
        {},
        terms.map((term) => html('li', {}, spelt(term))),
      ),
      note('Its id is ', code(id), '.'),
    ),
  );
}

function budgetLine({ tool, left, max, argument, seconds }: BudgetView): HTMLElement {
  const period = seconds !== undefined && ` in any ${number(seconds)} s`;
  const rest = argument === undefined ? [' calls left', period] : [' left of the total ', code(argument)];
  return html(
    'p',
    { class: 'budget' },
    html('meter', { value: left, max, 'aria-hidden': 'true' }),
    html('span', {}, tool === undefined ? 'All tools' : code(tool), `: ${left} of ${max}`, rest),
  );
}
