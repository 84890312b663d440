// The latest calls, filtered, and each refusal with its reason.
import { systemClock } from '@actect/core/internal';
import { CHAIN_PREFIX, type KnownRow, listRows, type Projection } from '@actect/guard/internal';
import { type ChainedEntry, isRoutine, type LogEntry } from '../log/entries.js';
import { explain } from '../log/reasons.js';
import { LedgerTail } from '../log/tail.js';
import { shortened } from '../text.js';
import type { Recent, RecentCall, RecentFilter } from './views.js';

const MAX_REASON_LENGTH = 2000;
const MAX_VALUE_LENGTH = 300;

/** A tail lives as long as the open state, so that each look reads only what has been added since the last. */
const tails = new WeakMap<Projection, LedgerTail>();

export async function recentCalls(
  state: Projection,
  { text, outcome, limit }: RecentFilter,
): Promise<Recent> {
  const tail = tails.get(state) ?? new LedgerTail(state.storage, () => knownChains(state));
  tails.set(state, tail);
  const { calls, isWhole } = await tail.read();
  const words = text.toLowerCase().split(' ').filter(Boolean);
  const fits = ({ entry }: ChainedEntry) => {
    const { subject, server, tool, action, refusal } = entry;
    const names = [subject, server, tool ?? action, refusal?.code, refusal?.rule].join(' ').toLowerCase();
    return (outcome === '' || outcome === outcomeOf(entry)) && words.every((word) => names.includes(word));
  };
  const searched = calls.filter(({ entry }) => !isRoutine(entry));
  const matching = searched.filter(fits);
  return {
    calls: await Promise.all(matching.slice(0, limit).map((call) => recentCall(call, state))),
    matching: matching.length,
    searched: searched.length,
    isWhole,
  };
}

async function* knownChains(state: Projection): AsyncIterable<string[]> {
  for await (const { row } of listRows<KnownRow>(state, CHAIN_PREFIX, Math.floor(systemClock())))
    yield row.tokens;
}

const outcomeOf = ({ enforced, outcome = 'open' }: LogEntry) => (enforced === false ? 'unenforced' : outcome);

async function recentCall({ entry, grounds }: ChainedEntry, state: Projection): Promise<RecentCall> {
  const { time = 0, subject, server = '', tool, action = '', refusal, marks = [] } = entry;
  const { reason, value } = grounds ? await explain(grounds.evidence, grounds.chain, async () => state) : {};
  return {
    time,
    subject,
    server,
    tool: shortened(tool ?? action, MAX_VALUE_LENGTH),
    outcome: outcomeOf(entry),
    marks,
    refusal: refusal && {
      code: refusal.code,
      rule: refusal.rule,
      reason: reason && shortened(reason, MAX_REASON_LENGTH),
      value: value === undefined ? undefined : shortened(JSON.stringify(value), MAX_VALUE_LENGTH),
    },
  };
}
