// The words for what an audit could not check, and for what its verdict rests on. Their order is the verdict's.
import type { AssumptionCode, UncheckedCode } from './result.js';

export const plural = (count: number, noun: string) =>
  `${count.toLocaleString('en')} ${noun}${count === 1 ? '' : 's'}`;

/** The evidence may give any whole number for a time, and a `Date` holds fewer. */
export const dateOf = (time: number) => new Date(time * 1000).toJSON()?.replace('.000', '') ?? String(time);

type Wording<Code extends string> = Record<Code, (count: number) => string>;

export const UNCHECKED: Wording<UncheckedCode> = {
  COMPLETENESS: (count) =>
    `Whether ${plural(count, 'ledger')} ${count === 1 ? 'was' : 'were'} cut short or rewritten: that takes a checkpoint or a receipt held elsewhere.`,
  AFTER_WITNESSING: () =>
    "Whether the log went on after the witnessed events. Its keeper can show an older witnessed state, which only a demand for a recent cosignature exposes, and can keep events from the witnesses, which only a caller's receipts expose.",
  SELECTION: () =>
    'Whether anything was left out: a bundle is a selection, which proves presence, not completeness.',
  PERIOD: () =>
    "The events outside the period, and what their calls had spent or marked. Which events fall within it is the guard's word, and a bundle can leave out a revocation or a pause from before it.",
  SHARED_BUDGETS: () =>
    'Shared budgets, and predecessors outside a bundle: only the calls in it were counted and linked.',
  HELD_CHECKPOINTS: (count) =>
    `${plural(count, 'held checkpoint')} of another size than the bundle's, or outside the part that was read: only the whole ledger can tie them together.`,
  ARGUMENTS: (count) => `The constraints on ${plural(count, 'call')}: the arguments were withheld.`,
  CUSTOM_RULES: (count) =>
    `An application's own rules, on ${plural(count, 'call')}: the mandate names them, and this audit does not have them.`,
  CAPABILITY_BUDGETS: (count) =>
    `The capability budgets of ${plural(count, 'call')}: withheld arguments or missing rules decide which capability pays.`,
  APPROVED_ARGUMENTS: (count) =>
    `Whether ${plural(count, 'approved call')} had the arguments that were approved: they were withheld.`,
  CONTINUED_ARGUMENTS: (count) =>
    `Whether ${plural(count, 'later round')}, free of budget and approval, really continued the same call: the requests were withheld.`,
  LINKS: (count) =>
    `Where the paths of ${plural(count, 'call')} really led: the guard did not resolve links.`,
  PREDECESSORS: (count) => `${plural(count, 'link')} to a predecessor that is in none of the sources.`,
  DECISIONS: (count) => `What became of ${plural(count, 'signed call')}: no source holds a guard's decision.`,
  RECEIPTS: (count) => `${plural(count, 'receipt')} for a ledger, or a part of one, that was not given.`,
  UNCOVERED_REPLIES: (count) =>
    `What the server answered to ${plural(count, 'call')}: the receipt has no hash of the reply, so a change on the way would not show.`,
  APPROVALS: (count) => `${plural(count, 'approval')} for a mandate that is in none of the sources.`,
  PLAIN_CALLS: (count) => `Who made or allowed ${plural(count, 'plain JEP call')}: no tokens were recorded.`,
};

export const ASSUMPTIONS: Wording<AssumptionCode> = {
  GUARD_RECORDS: () =>
    "The guard's word for outcomes, for times within each ECT's short life, and that no tool ran unrecorded.",
  GUARD_FACTS: (count) =>
    `The guard's word for what only it could see, such as where links lead or how a tool was defined, in ${plural(count, 'call')}.`,
  GATEWAY: (count) =>
    `The gateway: it held the agent's key and signed ${plural(count, 'call')} in its place, so one process speaks for both sides.`,
  RETIRED_KEYS: (count) =>
    `The dates of ${plural(count, 'signature')} by retired keys: each is only as good as the checkpoint that dates it.`,
  EARLIER_SEGMENTS: () =>
    "The guard's word for what earlier segments of the log left: revocations, spending, marks, a pause, used ECTs, and the calls and approvals still under way. Only an audit with those segments checks it.",
  WITNESSES: () =>
    "The witnesses, for their clocks and for cosigning only one history. If they are honest, the witnessed events existed at the times shown, and not even the log's keeper has changed or dropped one since. They see only a hash, so they do not vouch that any event is true.",
};
