import { button, type Child, goTo, html, note } from '../dom.js';
import { growingList } from '../growing-list.js';
import { CALL_GROUPS, type Item } from '../item.js';
import type { Actions, Story } from '../story.js';
import { count, number } from '../words.js';
import { banner } from './banner.js';
import { caveats, glossary } from './caveats.js';
import { comparison } from './comparison.js';
import { finding } from './findings.js';
import type { Verdict } from './verdict.js';

const CAUTION =
  'The rest of this page shows what the evidence claims, and may be false or incomplete. A ledger is read only up to its first damaged line.';
/** The other figures are shown only if they are not zero. */
const ALWAYS_SHOWN = ['Calls', 'Allowed', 'Refused', 'Held for approval', 'Mandates'];

/** `stored` is the file's own verdict, if the reader's has taken its place. */
export function verdictSection(
  verdict: Verdict,
  story: Story,
  actions: Actions,
  stored?: Verdict,
): HTMLElement {
  const { status, findings, counts } = verdict.audit;
  const unlisted = counts.errors + counts.notices - findings.length;
  return html(
    'section',
    { id: 'verdict', tabindex: -1, 'aria-label': 'Verdict' },
    banner(verdict, story),
    stored && comparison(stored, verdict),
    findings.length > 0 && html('h2', { class: 'minor' }, 'Findings'),
    growingList({ class: 'findings' }, findings, (found) => finding(found, story, actions), 5),
    unlisted > 0 && note(`The audit counted ${count(unlisted, 'more finding')} than it lists.`),
    status === 'failed' && html('p', { class: 'problem caution' }, CAUTION),
    figures(story, actions),
    caveats(story),
    glossary(),
  );
}

/** Each leads to what it counts. Plumbing is left out, so that they agree with the graph and the timeline. */
function figures({ audit: { counts }, work, items }: Story, actions: Actions): Child {
  const ofItems = (label: string, found: Item[]) => ({
    label,
    value: found.length,
    show: () => actions.list(label, found),
  });
  const ofSection = (label: string, value: number, id: string) => ({
    label,
    value,
    show: () => goTo(document.getElementById(id) as HTMLElement),
  });
  const tiles = [
    ...Object.entries(CALL_GROUPS).map(([label, belongs]) => ofItems(label, work.filter(belongs))),
    ofSection('Mandates', counts.mandates, 'mandates'),
    ofItems(
      'Revocations',
      items.filter(({ kind }) => kind === 'revocation'),
    ),
    ofSection('Turned away', counts.rejections, 'turned-away'),
    ofSection('Calls without evidence', counts.plainCalls, 'plain-calls'),
  ];
  return html(
    'div',
    { class: 'figures' },
    tiles
      .filter(({ label, value }) => value > 0 || ALWAYS_SHOWN.includes(label))
      .map(({ label, value, show }) =>
        button(
          { disabled: value === 0 },
          show,
          html('strong', {}, number(value)),
          ' ',
          html('span', {}, label),
        ),
      ),
  );
}
