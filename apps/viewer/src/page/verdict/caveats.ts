// What the verdict does not say, and the few words that a reader needs for the rest of the page.
import type { AssumptionCode, Caveat, UncheckedCode } from '@actect/audit';
import { type Child, html } from '../dom.js';
import type { Story } from '../story.js';
import { count, sentence } from '../words.js';
import { filesIn } from './banner.js';

type Wording = (times: number, story: Story) => string;

/** A code that is missing here has a plain enough message of its own. */
const PLAINLY: Partial<Record<UncheckedCode | AssumptionCode, Wording>> = {
  COMPLETENESS: (_, story) =>
    `Whether lines were cut off the end of ${filesIn(story, ({ kind, complete }) => kind === 'ledger' && complete.status === 'unknown')}, or rewritten by the keeper. Only a checkpoint or receipt that someone else kept can show that.`,
  AFTER_WITNESSING: () =>
    "Whether the ledger went on after the witnessed lines. Its keeper can show you an older witnessed state, so ask for new evidence if the witnesses' times are not recent. Only a caller's receipts show a call that was kept from the witnesses.",
  SELECTION: (_, story) =>
    `Whether anything was left out. ${filesIn(story, ({ kind, range }) => kind === 'bundle' && !range)} holds an extract of a ledger, which proves that these calls were made, and not that there were no others.`,
  PERIOD: () =>
    "Anything before or after this period, including how much of a mandate's limits had been used. Which calls fall within it is the guard's word, and an extract can leave out an earlier revocation or pause.",
  SHARED_BUDGETS: () => "Whether calls outside the extract used up a mandate's limits.",
  ARGUMENTS: (times) =>
    `Whether the arguments of ${count(times, 'call')} kept to the mandate's rules. The arguments were not among the evidence.`,
  CAPABILITY_BUDGETS: (times) =>
    `Which of a mandate's limits ${count(times, 'call')} counted against. That depends on arguments or rules that the check did not have.`,
  CONTINUED_ARGUMENTS: (times) =>
    `Whether ${count(times, 'follow-up')} really continued an earlier call. The arguments were not among the evidence.`,
  PREDECESSORS: (times) => `${count(times, 'reference')} to an earlier step that is in none of these files.`,
  DECISIONS: (times) =>
    `What became of ${count(times, 'call')}. None of these files holds the guard's decision.`,
  PLAIN_CALLS: (times) => `Who made or allowed ${count(times, 'call')} that nobody signed.`,
  GUARD_RECORDS: () =>
    'The guard told the truth about how each call ended and exactly when it was made, and no tool was used without the guard.',
  GUARD_FACTS: (times) =>
    `For ${count(times, 'call')}, the guard told the truth about what only it could see, such as which file a path led to.`,
  GATEWAY: (times) =>
    `The guard's own program signed ${count(times, 'call')} in the agent's name, so the agent has not confirmed them independently.`,
  EARLIER_SEGMENTS: () =>
    'The guard summed up the older part of the ledger truthfully, such as what had been revoked or used up. That part was moved to other files, which this check did not have.',
  WITNESSES: () =>
    'The witnesses are independent of the keeper, sign only one version of the ledger, and keep the right time. They see none of its lines, so they do not confirm that any is true.',
  RETIRED_KEYS: (times) =>
    `${count(times, 'signature')} by keys that are no longer in use really date from before those keys were retired.`,
};

const WORDS = {
  Mandate: 'A signed permission. It says which tools an agent may call, and within what limits.',
  Guard: 'The program between an agent and its tools. It allows or refuses each call.',
  Ledger: 'The file in which the guard records each call and its decision.',
  Sealed: "Covered by a checkpoint, which is the ledger's keeper's signature on all its lines so far.",
  Receipt: "The guard's signed answer to one call, which the caller can keep.",
  'Trust file': 'The list of the people and programs whose signatures count.',
};

function wordsFor(
  { code, count: times, message }: Caveat<UncheckedCode | AssumptionCode>,
  story: Story,
): string {
  return PLAINLY[code]?.(times, story) ?? sentence(message);
}

export function caveats(story: Story): Child {
  const box = (title: string, list: Caveat<UncheckedCode | AssumptionCode>[]) =>
    list.length > 0 &&
    html(
      'div',
      {},
      html('h2', { class: 'minor' }, title),
      html(
        'ul',
        {},
        list.map((caveat) => html('li', {}, wordsFor(caveat, story))),
      ),
    );
  return html(
    'div',
    { class: 'caveats' },
    box('Not checked', story.audit.unchecked),
    box('Taken on trust', story.audit.restsOn),
  );
}

export function glossary(): Child {
  return [
    html('h2', { class: 'minor' }, 'Words on this page'),
    html(
      'dl',
      { class: 'glossary' },
      Object.entries(WORDS).map(([word, meaning]) =>
        html('div', {}, html('dt', {}, word), ' ', html('dd', {}, meaning)),
      ),
    ),
  ];
}
