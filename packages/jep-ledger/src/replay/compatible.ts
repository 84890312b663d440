// Replay with the verdicts of jep-mcp-wrapper 0.1.1: its messages, in its order. It keeps every event.
import { asLedgerError, type LedgerError } from '../errors.js';
import { type ByteSource, type Line, LineSplitter, lineText } from '../lines.js';
import { assertHash, assertLink, JEPEvent } from '../record.js';
import type { Finding } from './findings.js';
import { CallRules, eventFinding, Lineages } from './lifecycle.js';
import { equalityKey, readPythonRecord } from './python-record.js';
import type { ReplayOptions, ReplayReport } from './replay.js';
import { SealChecker } from './seals.js';

/** Python has no limit. This one is past any event that it could have appended in reasonable time. */
const MAX_LINE_BYTES = 64 * 1024 * 1024;

interface Entry {
  event: JEPEvent;
  line: number;
}

export async function replayCompatible(archive: ByteSource, options: ReplayOptions): Promise<ReplayReport> {
  const parsed = await parseAll(archive, options.maxLineBytes ?? MAX_LINE_BYTES);
  const fault = parsed.fault ?? findChainFault(parsed.entries);
  const entries = fault ? [] : parsed.entries;
  const findings = fault ? [fault] : checkRules(entries);
  const intact = findings.length === 0;

  const seals = await SealChecker.create(options, (finding) => findings.push(finding));
  for (const { event, line } of entries) {
    seals.add(event.event_hash, line);
    await options.onEvent?.(event, line);
  }
  const last = entries.at(-1);
  const verdict = seals.finish(fault ? undefined : (last?.line ?? 0) + 1);
  return {
    verified: findings.every(({ severity }) => severity !== 'error'),
    intact,
    ...verdict,
    size: entries.length,
    lastHash: last?.event.event_hash ?? null,
    openCalls: findings.filter(({ code }) => code === 'LEDGER_OUTCOME_UNKNOWN').length,
    findings,
  };
}

/** Python parses the whole file first, so a bad record anywhere hides an earlier break in the chain. */
async function parseAll(
  archive: ByteSource,
  maxLineBytes: number,
): Promise<{ entries: Entry[]; fault?: Finding }> {
  const splitter = new LineSplitter(maxLineBytes);
  const entries: Entry[] = [];
  const parse = (lines: Iterable<Line | undefined>): Finding | undefined => {
    try {
      for (const line of lines) {
        const text = line && lineText(line.bytes);
        if (text) entries.push({ event: readPythonRecord(text), line: splitter.lineNumber });
      }
      return undefined;
    } catch (error) {
      const line = splitter.lineNumber;
      return tampering(
        { code: asLedgerError(error).code, message: `invalid archive record at line ${line}` },
        line,
      );
    }
  };
  for await (const chunk of archive) {
    const fault = parse(splitter.split(chunk));
    if (fault) return { entries, fault };
  }
  return { entries, fault: parse([splitter.unterminated()]) };
}

function findChainFault(entries: readonly Entry[]): Finding | undefined {
  for (const [index, { event, line }] of entries.entries()) {
    try {
      assertLink(event, index, entries[index - 1]?.event.event_hash ?? null);
      assertHash(event, JEPEvent.computeHash(event));
    } catch (error) {
      return tampering(asLedgerError(error), line);
    }
  }
  return undefined;
}

function tampering({ code, message }: Pick<LedgerError, 'code' | 'message'>, line: number): Finding {
  return { code, severity: 'error', line, message: `tampering detected: ${message}` };
}

function checkRules(entries: readonly Entry[]): Finding[] {
  const lineages = new Lineages();
  const lineageOf = (event: JEPEvent) => lineages.numberOf(event.delegation_lineage.map(equalityKey));

  // Python lists a call's errors together, in the order in which the calls began.
  const byCall = new Map(entries.map(({ event }) => [event.call_id, [] as Finding[]]));
  const calls = new CallRules((finding) => byCall.get(finding.callId as string)?.push(finding));
  for (const { event, line } of entries) calls.check(event, lineageOf(event), line);
  for (const [callId, line] of calls.open) {
    const message = `call ${callId} did not reach a terminal state`;
    byCall.get(callId)?.push({ code: 'LEDGER_OUTCOME_UNKNOWN', severity: 'error', line, callId, message });
  }
  const findings = [...byCall.values()].flat();

  // Of two events with one id, the later is the parent.
  const byId = new Map(entries.map(({ event }) => [event.event_id, event]));
  for (const { event, line } of entries) {
    if (event.parent_event_id === null) continue;
    const parent = byId.get(event.parent_event_id);
    if (!parent) {
      findings.push(eventFinding('LEDGER_MISSING_PARENT', event, line));
      continue;
    }
    if (parent.sequence >= event.sequence)
      findings.push(eventFinding('LEDGER_PARENT_NOT_EARLIER', event, line));
    if (!lineages.descends(lineageOf(event), lineageOf(parent))) {
      findings.push(eventFinding('LEDGER_PARENT_LINEAGE', event, line));
    }
  }
  return findings;
}
