import type { ChangedTool } from '@actect/home/internal/desk/views';
import { type Child, code, html, note, party } from '@actect/viewer/page/dom';
import { sentence } from '@actect/viewer/page/words';
import { empty } from './parts.js';

export function changeList(changes: readonly ChangedTool[]): Child {
  if (changes.length === 0) return empty('No guard has seen a change to a tool that a mandate pins.');
  return [
    note(
      'A guard refuses a tool that differs from what its mandate pins. To accept a change, sign again with ',
      code('actect apply'),
      ' or ',
      code('actect grant --pin'),
      '.',
    ),
    changes.map(({ server, summary, diff, isCut }) =>
      html(
        'article',
        { class: 'card change' },
        html('h3', {}, party(server), ': ', sentence(summary)),
        diff.length > 0 && html('pre', {}, diff.map(diffLine)),
        isCut &&
          note(
            'The rest is too long for this page. ',
            code('actect inspect'),
            ' shows it all, given the mandate.',
          ),
      ),
    ),
  ];
}

function diffLine(line: string): HTMLElement {
  if (line.startsWith('+')) return html('ins', { class: 'good' }, line);
  return line.startsWith('-') ? html('del', { class: 'stop' }, line) : html('span', {}, line);
}
