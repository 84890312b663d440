import { describeSource, type SourceVerdict } from '@actect/audit';
import { sign } from '../badge.js';
import { html, note, section, table } from '../dom.js';
import type { Tone } from '../item.js';
import { capitalized } from '../words.js';
import { toneFor } from './banner.js';
import { isSealed, type Verdict } from './verdict.js';

const COMPLETENESS = { complete: 'good', unknown: 'plain', contradicted: 'fault' } as const;

export function sourcesSection(verdict: Verdict): HTMLElement {
  return section(
    'evidence',
    verdict.check ? 'Evidence' : "Evidence, by the writer's word",
    note(
      'An event is one line of a ledger, and a bundle is an extract of a ledger. A file is intact if its lines fit together, sealed if a keeper whom the trust file lists has signed them, and complete if something that was kept elsewhere shows that none is missing.',
    ),
    table(
      { class: 'sources stacking' },
      ['File', 'Intact', 'Sealed', 'Complete'],
      html(
        'tbody',
        {},
        verdict.audit.sources.map((source) => sourceRow(source, verdict)),
      ),
    ),
  );
}

function sourceRow(source: SourceVerdict, verdict: Verdict): HTMLElement {
  const words = describeSource(source);
  const cell = (label: string, found: Tone, text: string) => {
    const tone = toneFor(found, verdict);
    return html(
      'td',
      { 'data-label': label },
      html('span', { class: `mark ${tone}` }, sign(tone), capitalized(text)),
    );
  };
  return html(
    'tr',
    {},
    html('th', { scope: 'row' }, source.name, note(capitalized(source.kind))),
    cell('Intact', source.intact ? 'good' : 'fault', words.intact),
    cell('Sealed', isSealed(source) ? 'good' : 'warn', words.sealed),
    cell('Complete', COMPLETENESS[source.complete.status], words.complete),
  );
}
