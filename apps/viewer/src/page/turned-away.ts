// Requests that a guard did not even judge. It only counts them, or a stranger could fill its disk.
import type { RunRejections } from '@actect/audit';
import { treatmentOf } from '@actect/guard/internal';
import { type Child, code, html, note, party, section } from './dom.js';
import { groupBy } from './group-by.js';
import { growingList } from './growing-list.js';
import type { Story } from './story.js';
import { count, when } from './words.js';

const BY_CODE: Record<string, string> = {
  ACT_EXPIRED: 'an expired mandate',
  MCP_MANDATE_MISSING: 'no mandate',
  MCP_REPLAY: 'a copy of an earlier request',
};

const BY_CLASS: Record<string, string> = {
  message: 'a message that the guard could not read',
  mandate: 'a mandate that was not valid',
  signature: 'a signature that did not hold',
  token: 'no proof of who the sender was',
  authority: 'a sender who was over a limit',
};

const reasonFor = (refusal: string) =>
  Object.hasOwn(BY_CODE, refusal)
    ? BY_CODE[refusal]
    : (BY_CLASS[treatmentOf(refusal).class] ?? 'a failure of the guard itself');

export function turnedAwaySection(story: Story): Child {
  const { rejections = [] } = story.run;
  const tallies = rejections.flatMap((entry) =>
    Object.entries(entry.counts).map(([refusal, times]) => ({ entry, refusal, times })),
  );
  const causes = groupBy(tallies, ({ entry, refusal }) => JSON.stringify([entry.audience, refusal]));
  return (
    causes.size > 0 &&
    section(
      'turned-away',
      'Turned away',
      note(
        'The guard turned these requests away before it judged them, so no tool ran and they are not in the timeline. It only counts them, and notes who sent them only if a genuine mandate had expired.',
      ),
      growingList({ class: 'findings' }, [...causes.values()], (group) => cause(group, story)),
    )
  );
}

type Tally = { entry: RunRejections; refusal: string; times: number };

function cause(group: Tally[], story: Story): Child {
  const [{ entry: first, refusal }, { entry: last }] = [group[0] as Tally, group.at(-1) as Tally];
  const total = group.reduce((sum, { times }) => sum + times, 0);
  const expired = refusal === 'ACT_EXPIRED' ? group.flatMap(({ entry }) => entry.expired ?? []) : [];
  const senders = new Map(expired.map(({ subject, exp }) => [`${exp} ${subject}`, { subject, exp }]));
  return html(
    'div',
    {},
    html('p', {}, `${count(total, 'request')} to `, party(first.audience), `. Cause: ${reasonFor(refusal)}.`),
    growingList({}, [...senders.values()], ({ subject, exp }) => [
      'The mandate of ',
      party(subject),
      ` ended at ${when(exp)} UTC.`,
    ]),
    html(
      'p',
      { class: 'note facts' },
      html('span', {}, `Between ${when(first.since)} and ${when(last.time)} UTC`),
      html('span', {}, `${group.length > 1 ? 'First counted' : 'Counted'} in ${story.place(first)}`),
      code(refusal),
    ),
  );
}
