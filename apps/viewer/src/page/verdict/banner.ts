// The verdict in plain words, and who reached it, when, and from what.
import type { AuditStatus, SourceVerdict } from '@actect/audit';
import { HEADLINES } from '../../shell.js';
import { sign } from '../badge.js';
import { type Child, code, definitions, html, note, party } from '../dom.js';
import type { Tone } from '../item.js';
import type { Story } from '../story.js';
import { count, listed, number, when } from '../words.js';
import { isSealed, type Verdict } from './verdict.js';

const TONES: Record<AuditStatus, Tone> = {
  verified: 'good',
  unsealed: 'warn',
  unenforced: 'warn',
  failed: 'fault',
};
/** Of base64url, so 96 bits. */
const FINGERPRINT_LENGTH = 16;

export const headlineOf = ({ audit, check }: Verdict) =>
  `${check ? '' : 'Stored verdict: '}${HEADLINES[audit.status]}`;

/** Green is only for what this browser has checked. */
export const toneFor = (tone: Tone, { check }: Verdict): Tone => (tone === 'good' && !check ? 'plain' : tone);

export function banner(verdict: Verdict, story: Story): HTMLElement {
  const tone = toneFor(TONES[verdict.audit.status], verdict);
  return html(
    'div',
    { class: `banner ${tone}${verdict.check ? '' : ' stored'}` },
    sign(tone),
    html(
      'div',
      {},
      html('h1', {}, headlineOf(verdict)),
      html('p', { class: 'summary' }, summaryOf(story)),
      html('p', {}, whoChecked(verdict)),
      facts(verdict, story),
    ),
  );
}

/** The names of the sources that a sentence is about. */
export function filesIn(
  story: Story,
  concerns: (source: SourceVerdict, index: number) => boolean = () => true,
): string {
  return listed(
    story.audit.sources.flatMap((source, index) => (concerns(source, index) ? story.nameOf(index) : [])),
  );
}

function summaryOf(story: Story): string {
  const { status, counts } = story.audit;
  if (status === 'failed')
    return `The evidence does not hold. The check of ${filesIn(story)} found ${count(counts.errors, 'error')}.`;
  const unsealed = filesIn(story, (source) => !isSealed(source));
  const clean = `No sign of tampering was found in ${filesIn(story)}`;
  const sentences = [
    unsealed ? `${clean}, but not all of ${unsealed} is sealed, so a change could go unseen.` : `${clean}.`,
  ];
  if (status === 'unenforced')
    sentences.push(
      `${count(counts.unenforced, 'call')} ran without permission, because the guard was set only to watch.`,
    );
  else if (counts.allowed + counts.refused + counts.pending === 0)
    sentences.push('It does not say whether any call was allowed.');
  else if (status === 'verified')
    sentences.push(
      'Each call that ran was one that the agent had permission for, as far as could be checked.',
    );
  return sentences.join(' ');
}

function whoChecked({ check }: Verdict): Child {
  if (check?.isOutdated)
    return 'You have changed the files since this check. It stands until another is complete.';
  if (check) return 'Checked just now in this browser.';
  return [
    html('strong', {}, 'Not checked here.'),
    ' This is the word of whoever wrote this file, and anyone can edit it. ',
    html('a', { href: '#verify', class: 'screen-only' }, 'Verify it yourself'),
  ];
}

function partOf({ range, period }: SourceVerdict, name: string): string | undefined {
  if (period) return `The check of ${name} covers ${when(period.since)} to ${when(period.until)} UTC.`;
  return (
    range &&
    `The check of ${name} covers ${count(range.end - range.start, 'line')} of the ledger, and not the ${number(range.start)} before them.`
  );
}

function witnessingOf({ kind, events, witnessed }: SourceVerdict, name: string): string | undefined {
  if (!witnessed) return undefined;
  const { size, by } = witnessed;
  const rest = kind === 'ledger' && size < events ? `, and not the ${number(events - size)} after it` : '';
  const witnesses = listed(by.map((witness) => `${witness.name} at ${when(witness.time)} UTC`));
  return `The ledger${kind === 'bundle' ? ' behind' : ''} ${name} was witnessed through line ${number(size)}${rest}, by ${witnesses}.`;
}

function facts({ provenance: { time, trust }, check }: Verdict, story: Story): HTMLElement {
  const [first, last] = [story.calls[0], story.calls.at(-1)];
  const parts = story.audit.sources.flatMap((source, index) => partOf(source, story.nameOf(index)) ?? []);
  const witnessed = story.audit.sources.flatMap(
    (source, index) => witnessingOf(source, story.nameOf(index)) ?? [],
  );
  return definitions([
    [check ? 'Checked' : 'Written', `${when(time)} UTC`],
    ['Calls made', first && last && `${when(first.time)} to ${when(last.time)} UTC`],
    ['Only part', parts.length > 0 && html('strong', {}, parts.join(' '))],
    [
      'Witnessed',
      witnessed.length > 0 && [
        html('bdi', {}, witnessed.join(' ')),
        note(
          "A witness is an outside server that signs a ledger only if it has grown and not changed. So those lines existed by then, and not even the ledger's keeper has changed or removed one since.",
        ),
      ],
    ],
    [
      'Trust file',
      [
        party(trust.name),
        ', which accepts mandates from ',
        party(listed(trust.issuers) || 'nobody'),
        '. Its fingerprint is ',
        code(trust.fingerprint.slice(0, FINGERPRINT_LENGTH)),
        '.',
        check?.isTrustFromFolder &&
          note(
            "It came inside a folder. If that is the sender's, this shows only that the sender's files agree with each other.",
          ),
      ],
    ],
    [
      'Left out',
      check !== undefined &&
        check.leftOut.length > 0 && [
          html('bdi', {}, listed(check.leftOut)),
          '. ',
          html('a', { href: '#verify', class: 'screen-only' }, 'See why'),
        ],
    ],
  ]);
}
