import type { HomeView, MarkView } from '@actect/home/internal/desk/views';
import { badge } from '@actect/viewer/page/badge';
import { button, type Child, code, html, note, party } from '@actect/viewer/page/dom';
import { ask } from './connection.js';
import { type Act, confirmed, empty } from './parts.js';
import { relativeTime } from './time.js';

export function markOrigin({ tool, server, setAt }: MarkView): Child {
  return ['set by ', code(tool), ' at ', party(server), ', ', relativeTime(setAt)];
}

export function markList({ marks, audience }: Pick<HomeView, 'marks' | 'audience'>, act: Act): Child {
  if (marks.length === 0)
    return empty('No mark is set. A mark notes what an agent has done, such as reading private data.');
  return html(
    'ul',
    { class: 'bare card rows' },
    marks.map((mark) => markItem(mark, audience, act)),
  );
}

function markItem(mark: MarkView, audience: string | undefined, act: Act): HTMLElement {
  const { name, subject, until } = mark;
  const clear = () =>
    confirmed(
      `Clear the mark "${name}"?`,
      [
        'Calls of ',
        party(subject),
        ' will no longer be judged by it. The agent still knows what it has read, so end its conversation first.',
      ],
      'Clear the mark',
      () => act(ask('clearMark', { audience, subject, name }), `Cleared ${name} of ${subject}`),
    );
  return html(
    'li',
    { class: 'row' },
    html(
      'div',
      {},
      badge({ tone: 'warn', word: name }),
      ' on ',
      party(subject),
      note(markOrigin(mark), '; lapses ', relativeTime(until)),
    ),
    button({ 'data-key': `${subject} ${name}`, 'aria-label': `Clear ${name} of ${subject}` }, clear, 'Clear'),
  );
}
