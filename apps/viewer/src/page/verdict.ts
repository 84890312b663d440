import {
  type AuditStatus,
  type Caveat,
  describeSource,
  type Finding,
  type SourceVerdict,
} from '@actect/audit';
import { HEADLINES } from '../shell.js';
import { badge, sign } from './badge.js';
import { type Child, code, growingList, html, link, note, section, table } from './dom.js';
import { type Actions, type Story, type Tone, titleOf } from './story.js';
import { capitalized, count, number, sentence, when } from './words.js';

const TONES: Record<AuditStatus, Tone> = {
  verified: 'good',
  unsealed: 'warn',
  unenforced: 'warn',
  failed: 'fault',
};

const CAUTION =
  'The rest of this page shows what the evidence claims, and may be false or incomplete. A ledger is read only up to a break in its chain.';

/** `provenance` says who reached the verdict. */
export function verdictSection(story: Story, actions: Actions, provenance: Child): HTMLElement {
  const { status, summary, findings, counts } = story.audit;
  const tone = TONES[status];
  const unlisted = counts.errors + counts.notices - findings.length;
  return html(
    'section',
    { id: 'verdict', tabindex: -1, 'aria-label': 'Verdict' },
    html(
      'div',
      { class: `banner ${tone}` },
      sign(tone),
      html(
        'div',
        {},
        html('h1', {}, HEADLINES[status]),
        html('p', { class: 'summary' }, summary),
        note(provenance),
      ),
    ),
    findings.length > 0 && html('h2', { class: 'minor' }, 'Findings'),
    growingList({ class: 'findings' }, findings, (found) => finding(found, story, actions), 5),
    unlisted > 0 && note(`The audit counted ${count(unlisted, 'more finding')} than it lists.`),
    status === 'failed' && html('p', { class: 'problem caution' }, CAUTION),
    figures(story),
    caveats(story),
  );
}

export function finding(found: Finding, story: Story, actions?: Actions): Child {
  const item = story.get(found.about);
  return [
    badge(found.severity === 'error' ? { tone: 'fault', word: 'Error' } : { tone: 'warn', word: 'Notice' }),
    html(
      'div',
      {},
      html('p', {}, sentence(found.message)),
      html(
        'p',
        { class: 'note facts' },
        html('span', {}, story.place(found)),
        code(found.code),
        found.cause && code(found.cause),
        item && actions && link(() => actions.open(item), `Open ${titleOf(item)}`),
      ),
    ),
  ];
}

/** Routine plumbing is left out, so that the figures agree with the graph and the timeline. */
function figures({ audit, calls }: Story): Child {
  if (!audit.run) {
    return note(
      `This page holds only the verdict on ${count(audit.counts.calls, 'call')}. To see calls, report on one mandate's bundle.`,
    );
  }
  const work = calls.filter(({ plumbing }) => !plumbing);
  const having = (verdict: string) => work.filter((call) => call.verdict === verdict).length;
  const always: [string, number][] = [
    ['Calls', work.length],
    ['Allowed', having('allowed')],
    ['Refused', having('refused')],
    ['Held for approval', having('pending')],
    ['Mandates', audit.counts.mandates],
  ];
  const ifAny: [string, number][] = [
    ['Fail the audit', work.filter(({ valid }) => !valid).length],
    ['Ran unenforced', having('unenforced')],
    ['No decision seen', having('unknown')],
    ['Revocations', audit.counts.revocations],
    ['Turned away undecided', audit.counts.rejections],
    ['Calls without evidence', audit.counts.plainCalls],
  ];
  const tiles = [...always, ...ifAny.filter(([, value]) => value > 0)];
  return html(
    'dl',
    { class: 'figures' },
    tiles.map(([label, value]) => html('div', {}, html('dt', {}, label), html('dd', {}, number(value)))),
  );
}

function caveats({ audit }: Story): Child {
  const box = (title: string, list: Caveat[]) =>
    list.length > 0 &&
    html(
      'div',
      {},
      html('h2', { class: 'minor' }, title),
      html(
        'ul',
        {},
        list.map(({ message }) => html('li', {}, sentence(message))),
      ),
    );
  return html(
    'div',
    { class: 'caveats' },
    box('Not checked', audit.unchecked),
    box('The verdict rests on', audit.restsOn),
  );
}

export function sourcesSection({ audit, calls }: Story): HTMLElement {
  const [first, last] = [calls[0], calls.at(-1)];
  return section(
    'evidence',
    'Evidence',
    first && last && note(`Its calls run from ${when(first.time)} to ${when(last.time)} UTC.`),
    table(
      { class: 'sources' },
      ['Source', 'Intact', 'Sealed', 'Complete'],
      html('tbody', {}, audit.sources.map(sourceRow)),
    ),
  );
}

function sourceRow(source: SourceVerdict): HTMLElement {
  const words = describeSource(source);
  const cell = (label: string, tone: Tone, text: string) =>
    html(
      'td',
      { 'data-label': label },
      html('span', { class: `mark ${tone}` }, sign(tone), capitalized(text)),
    );
  const isSealed = source.intact && source.sealed !== undefined && source.sealed.size >= source.events;
  const complete = ({ complete: 'good', unknown: 'plain', contradicted: 'fault' } as const)[
    source.complete.status
  ];
  return html(
    'tr',
    {},
    html('th', { scope: 'row' }, source.name, note(capitalized(source.kind))),
    cell('Intact', source.intact ? 'good' : 'fault', words.intact),
    cell('Sealed', isSealed ? 'good' : 'warn', words.sealed),
    cell('Complete', complete, words.complete),
  );
}
