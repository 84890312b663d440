import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { quote } from '@actect/core/internal';
import { identityOf, OUTCOMES } from '@actect/guard/internal';
import { serverKeyName } from '@actect/home/internal/config/server-keys';
import { usageError } from '@actect/home/internal/errors';
import type { Home } from '@actect/home/internal/home';
import { type ChainedEntry, EntryReader, isRoutine, type LogEntry } from '@actect/home/internal/log/entries';
import { findStart, hasBounds } from '@actect/home/internal/log/index/entries';
import { useIndex } from '@actect/home/internal/log/index/use-index';
import { Explainer } from '@actect/home/internal/log/reasons';
import { readMandateFile } from '@actect/home/internal/mandate-file';
import { closing, openLedgerStorage } from '@actect/home/internal/storage';
import { formatTime } from '@actect/home/internal/text';
import { segmentAt } from '@actect/jep-ledger/internal';
import { EventReader, MAX_LINE_BYTES, readOn, readToEnd } from '../log/events.js';
import { note, print, toJson } from '../output.js';
import { stopSignal } from '../relay/waiting.js';

interface LogFlags {
  readonly follow?: boolean;
  readonly last?: number;
  readonly after?: number;
  readonly since?: number;
  readonly until?: number;
  readonly server?: string[];
  readonly subject?: string[];
  readonly tool?: string[];
  readonly outcome?: string[];
  readonly mandate?: string;
  readonly all?: boolean;
  readonly json?: boolean;
}

const SHOWN_OUTCOMES: readonly string[] = [...OUTCOMES, 'open', 'started', 'unenforced'];
const MAX_VALUE_SHOWN = 300;
const POLL_MS = 250;

export async function log(home: Home, flags: LogFlags): Promise<void> {
  const matches = await filterFrom(flags);
  const { last, follow } = flags;
  const explainer = new Explainer(home);
  let hasShown = false;
  const show = async ({ entry: bare, grounds }: ChainedEntry) => {
    hasShown = true;
    const entry = { ...bare, ...(grounds && (await explainer.explain(grounds.evidence, grounds.chain))) };
    if (flags.json) process.stdout.write(`${toJson(entry)}\n`);
    else print(formatEntry(entry));
    if (process.stdout.writableNeedDrain) await once(process.stdout, 'drain').catch(() => {});
  };
  let isStopped = false;
  const stop = () => {
    isStopped = true;
  };
  process.stdout.once('error', stop);

  await closing(openLedgerStorage(home, { create: false, readOnly: true }), async (storage) => {
    const start = hasBounds(flags)
      ? await useIndex(home, storage, (index) => findStart(index, flags, matches))
      : undefined;
    const reader = start?.reader ?? new EntryReader();
    const events = new EventReader();
    const lastOf = (entries: ChainedEntry[]) => (last ? entries.slice(-last) : []);
    let held: ChainedEntry[] = [];
    const hold = async (entry: ChainedEntry) => {
      if (last === undefined) return show(entry);
      if (held.push(entry) > 2 * last) held = lastOf(held);
    };
    const take = async (chunk: Uint8Array, emit: typeof show) => {
      for (const event of events.push(chunk)) {
        const found = reader.read(event);
        if (found && matches(found)) await emit(found);
      }
    };

    if (start || follow) events.moveTo((start ?? (await segmentAt(storage, 0))).offset);
    for await (const chunk of start || follow ? readToEnd(storage, events) : storage.readArchive()) {
      if (isStopped) return;
      await take(chunk, hold);
    }
    if (!follow) for (const entry of reader.openCalls().filter(matches)) await hold(entry);
    for (const entry of lastOf(held)) await show(entry);
    if (!follow) return;
    void stopSignal().then(stop);
    while (!isStopped) {
      const chunk = await readOn(storage, events);
      await take(chunk, show);
      if (chunk.length <= MAX_LINE_BYTES) await sleep(POLL_MS);
    }
  }).finally(() => explainer.close());
  if (!hasShown && !follow && !flags.json) note('the ledger has no such entry');
}

async function filterFrom(flags: LogFlags): Promise<(found: ChainedEntry) => boolean> {
  const { after, since, until, server, subject, tool, outcome, all } = flags;
  const unknown = outcome?.find((name) => !SHOWN_OUTCOMES.includes(name));
  if (unknown !== undefined)
    throw usageError(`${quote(unknown)} is no outcome; give ${SHOWN_OUTCOMES.join(', ')}`);
  const mandate =
    flags.mandate === undefined ? undefined : identityOf((await readMandateFile(flags.mandate))[0].claims);
  return ({ entry, lineage }) =>
    (all || tool !== undefined || !isRoutine(entry)) &&
    (since === undefined || (entry.time ?? 0) >= since) &&
    (until === undefined || (entry.time ?? 0) <= until) &&
    (after === undefined || (entry.end ?? entry.sequence) > after) &&
    isAmong(entry.subject, subject) &&
    isAmong(
      entry.server,
      server?.flatMap((name) => [name, serverKeyName(name)]),
    ) &&
    (tool?.some((name) => name === entry.tool || name === entry.action) ?? true) &&
    (outcome?.some((name) => name === entry.outcome || (name === 'unenforced' && entry.enforced === false)) ??
      true) &&
    (mandate === undefined || lineage.includes(mandate));
}

/** A name stands for an identity of any home, so `agent` finds `agent@laptop`. */
function isAmong(identity = '', names: readonly string[] | undefined): boolean {
  return names?.some((name) => identity === name || identity.startsWith(`${name}@`)) ?? true;
}

function formatEntry(entry: LogEntry): string {
  const { time, subject, kind, tool, action, outcome, refusal, enforced, approvalId, detail, task } = entry;
  const { server, reason, value, marks } = entry;
  const given = value === undefined ? undefined : toJson(value);
  const words = [
    time === undefined ? '-'.padEnd(20) : formatTime(time),
    (outcome ?? kind).padEnd(11),
    subject,
    tool ?? action ?? detail,
    server !== subject && server && `at ${server}`,
    task && `task ${task.slice(0, 8)}`,
    marks?.length && `marked ${marks.join(', ')}`,
    enforced === false && 'not enforced:',
    refusal && (reason ? `${refusal.code}: ${reason}` : refusal.code),
    given &&
      `it was ${given.length > MAX_VALUE_SHOWN ? `${given.slice(0, MAX_VALUE_SHOWN).toWellFormed()}…` : given}`,
    approvalId && `approval ${approvalId}`,
  ];
  return words.filter(Boolean).join('  ');
}
