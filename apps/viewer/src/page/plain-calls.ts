import { type Child, code, html, note, party, section } from './dom.js';
import { growingList } from './growing-list.js';
import type { Story } from './story.js';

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
