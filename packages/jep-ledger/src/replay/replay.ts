import type { MaybePromise } from '@actect/core';
import type { JEPEvent } from '../event.js';
import { type ByteSource, DEFAULT_MAX_LINE_BYTES } from '../lines.js';
import { ChainReader } from './chain-reader.js';
import { type Finding, Findings } from './findings.js';
import { Lifecycle } from './lifecycle.js';
import { SealChecker, type SealEvidence, type SealVerdict } from './seals.js';

export interface ReplayOptions extends SealEvidence {
  /** Gets each event once its hash and its place in the chain hold. A promise that it returns is awaited. */
  onEvent?: ((event: JEPEvent, line: number) => MaybePromise<unknown>) | undefined;
  /** Lets the bytes begin at a later segment of a log. Its first event then speaks for those before it. */
  earlierSegments?: 'unchecked' | undefined;
  /** Reads no further once the chain has this many events, as if the archive ended there. */
  maxEvents?: number | undefined;
  /** Default 1 MiB. */
  maxLineBytes?: number | undefined;
  /** The most errors, and the most notices, that are listed. The verdicts take all into account. Default 1,000. */
  maxFindings?: number | undefined;
}

export interface ReplayReport extends SealVerdict {
  /** No finding is an error. It does not mean sealed or complete: an empty file is verified. */
  verified: boolean;
  /** The chain, the calls and the parents obey the rules. Anyone can write such an archive. */
  intact: boolean;
  /** The number of events up to the end, or up to the first break in the chain. */
  size: number;
  lastHash: string | null;
  /** The number of calls whose outcome is unknown. */
  openCalls: number;
  findings: Finding[];
}

/** Verifies an archive in one pass, without keeping its events. It rejects only if the source or `onEvent` does. */
export async function replayArchive(archive: ByteSource, options: ReplayOptions = {}): Promise<ReplayReport> {
  const { onEvent, maxLineBytes = DEFAULT_MAX_LINE_BYTES, maxFindings = 1000 } = options;
  const findings = new Findings(maxFindings);
  let intact = true;
  const reportDamage = (finding: Finding) => {
    intact = false;
    findings.report(finding);
  };
  let seals: SealChecker | undefined;
  const lifecycle = new Lifecycle(reportDamage, maxFindings);
  const reader = new ChainReader(maxLineBytes, { mayBeginLater: options.earlierSegments === 'unchecked' });

  let endLine: number | undefined;
  try {
    reading: for await (const events of reader.read(archive)) {
      for (const event of events) {
        seals ??= await SealChecker.create(options, findings.report, reader.start?.tip);
        if (reader.start) lifecycle.adopt(event);
        lifecycle.check(event, reader.line);
        if (event.metadata.jep_segment !== undefined) seals.checkSegment(event, reader.line);
        seals.add(event.event_hash, reader.line);
        const pending = onEvent?.(event, reader.line);
        if (pending) await pending;
        if (reader.size === options.maxEvents) break reading;
      }
    }
    endLine = reader.torn ? reader.line : reader.line + 1;
  } catch (error) {
    if (!reader.isFault(error)) throw error;
    reportDamage({ code: error.code, severity: 'error', line: reader.line, message: error.message });
  }

  seals ??= await SealChecker.create(options, findings.report);
  lifecycle.finish();
  // Past a break in the chain, a call may well have ended.
  const open = endLine === undefined ? new Map<string, number>() : lifecycle.calls.open;
  for (const [callId, line] of open) {
    const message = `outcome unknown: call ${callId} is still running, or its process died`;
    findings.report({ code: 'LEDGER_OUTCOME_UNKNOWN', severity: 'notice', line, callId, message });
  }
  if (reader.torn) {
    const message = 'the last line is unfinished: it is being written, or a crash cut it short';
    findings.report({ code: 'LEDGER_TORN_TAIL', severity: 'notice', line: reader.line, message });
  }
  const verdict = seals.finish(endLine);
  const { size, lastHash } = reader;
  const verified = findings.counts.error === 0;
  return { verified, intact, ...verdict, size, lastHash, openCalls: open.size, findings: findings.list };
}
