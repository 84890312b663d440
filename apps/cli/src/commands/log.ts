import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { ActectError } from '@actect/core';
import { quote } from '@actect/core/internal';
import { LineSplitter, OversizedLine } from '@actect/gateway/internal';
import { identityOf, OUTCOMES } from '@actect/guard/internal';
import { CliError, messageOf, usageError } from '@actect/home/internal/errors';
import type { Home } from '@actect/home/internal/home';
import { readMandateFile } from '@actect/home/internal/mandate-file';
import { closing, openLedgerStorage } from '@actect/home/internal/storage';
import { formatTime } from '@actect/home/internal/text';
import { JEPEvent, type LedgerStorage } from '@actect/jep-ledger';
import { isPlumbing } from '@actect/mcp-bind';
import { type ChainedEntry, EntryReader, type LogEntry } from '../log/entries.js';
import { print, toJson } from '../output.js';
import { stopSignal } from '../relay/waiting.js';

interface LogFlags {
  readonly follow?: boolean;
  readonly last?: number;
  readonly since?: number;
  readonly subject?: string[];
  readonly tool?: string[];
  readonly outcome?: string[];
  readonly mandate?: string;
  readonly all?: boolean;
  readonly json?: boolean;
}

const SHOWN_OUTCOMES: readonly string[] = [...OUTCOMES, 'open', 'started'];
const MAX_LINE_BYTES = 1024 * 1024;
const POLL_MS = 250;

export async function log(home: Home, flags: LogFlags): Promise<void> {
  const matches = await filterFrom(flags);
  const { last, follow } = flags;
  const show = async (entry: LogEntry) => {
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
    const reader = new EntryReader();
    const events = new EventReader();
    let held: LogEntry[] = [];
    const hold = async (entry: LogEntry) => {
      if (last === undefined) return show(entry);
      if (held.push(entry) > 2 * last) held = held.slice(-last);
    };
    const take = async (chunk: Uint8Array, emit: typeof show) => {
      for (const event of events.push(chunk)) {
        const found = reader.read(event);
        if (found && matches(found)) await emit(found.entry);
      }
    };

    for await (const chunk of storage.readArchive()) {
      if (isStopped) return;
      await take(chunk, hold);
    }
    if (!follow) for (const { entry } of reader.openCalls().filter(matches)) await hold(entry);
    for (const entry of held.slice(-(last ?? 0))) await show(entry);
    if (!follow) return;
    void stopSignal().then(stop);
    while (!isStopped) {
      const chunk = await readFrom(storage, events.rewind());
      await take(chunk, show);
      if (chunk.length <= MAX_LINE_BYTES) await sleep(POLL_MS);
    }
  });
}

/** Reads events from bytes, checking each one's own hash. The chain between them is for `actect verify`. */
class EventReader {
  #splitter = new LineSplitter(MAX_LINE_BYTES);
  #bytesRead = 0;
  #endOfLastLine = 0;
  #count = 0;

  *push(chunk: Uint8Array): Generator<JEPEvent> {
    const newline = chunk.lastIndexOf(0x0a);
    if (newline !== -1) this.#endOfLastLine = this.#bytesRead + newline + 1;
    this.#bytesRead += chunk.length;
    for (const line of this.#splitter.push(chunk)) {
      this.#count++;
      yield this.#parse(line);
    }
  }

  /** Forgets an unfinished line, which a writer may yet replace, and gives the offset from which to read on. */
  rewind(): number {
    this.#splitter = new LineSplitter(MAX_LINE_BYTES);
    this.#bytesRead = this.#endOfLastLine;
    return this.#bytesRead;
  }

  #parse(line: Buffer | OversizedLine): JEPEvent {
    try {
      if (line instanceof OversizedLine) throw new Error(`it is over ${MAX_LINE_BYTES} bytes`);
      return JEPEvent.fromLine(line.toString().trim());
    } catch (error) {
      // In UTF-16, the brace and the quote that open an event each have a zero byte after them.
      if (this.#count === 1 && line instanceof Buffer && line.subarray(0, 8).includes('{\0"\0'))
        throw new CliError(
          'CLI_FILE_MALFORMED',
          'cannot read the ledger: the file is UTF-16 text; save it as UTF-8',
        );
      const code = error instanceof ActectError ? error.code : 'LEDGER_LINE_TOO_LONG';
      throw new ActectError(
        code,
        `entry ${this.#count} of the ledger is damaged: ${messageOf(error)}; run "actect verify"`,
      );
    }
  }
}

async function readFrom(storage: LedgerStorage, offset: number): Promise<Uint8Array> {
  let chunk: Uint8Array = new Uint8Array();
  await storage.transact({ offset, maxBytes: 2 * MAX_LINE_BYTES, seal: false }, ({ bytes }) => {
    chunk = bytes;
    return undefined;
  });
  return chunk;
}

async function filterFrom(flags: LogFlags): Promise<(found: ChainedEntry) => boolean> {
  const { since, subject, tool, outcome, all } = flags;
  const unknown = outcome?.find((name) => !SHOWN_OUTCOMES.includes(name));
  if (unknown !== undefined)
    throw usageError(`${quote(unknown)} is no outcome; give ${SHOWN_OUTCOMES.join(', ')}`);
  const mandate =
    flags.mandate === undefined ? undefined : identityOf((await readMandateFile(flags.mandate))[0].claims);
  const isRoutine = ({ action = '', outcome, refusal, task }: LogEntry) =>
    isPlumbing(action) && !refusal && !task && outcome !== 'interrupted';
  return ({ entry, lineage }) =>
    (all || tool !== undefined || !isRoutine(entry)) &&
    (since === undefined || (entry.time ?? 0) >= since) &&
    (subject?.some((name) => entry.subject === name || entry.subject.startsWith(`${name}@`)) ?? true) &&
    (tool?.some((name) => name === entry.tool || name === entry.action) ?? true) &&
    (outcome?.includes(entry.outcome ?? '') ?? true) &&
    (mandate === undefined || lineage.includes(mandate));
}

function formatEntry(entry: LogEntry): string {
  const { time, subject, kind, tool, action, outcome, refusal, enforced, approvalId, detail, task } = entry;
  const cause = [
    refusal?.code,
    refusal?.rule && `rule ${refusal.rule}`,
    refusal?.argument && `argument ${refusal.argument}`,
  ];
  const words = [
    time === undefined ? '-'.padEnd(20) : formatTime(time),
    (outcome ?? kind).padEnd(11),
    subject,
    tool ?? action ?? detail,
    task && `task ${task.slice(0, 8)}`,
    enforced === false && 'not enforced:',
    cause.filter(Boolean).join(', '),
    approvalId && `approval ${approvalId}`,
  ];
  return words.filter(Boolean).join('  ');
}
