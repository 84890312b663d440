// What a report's page stores: an audit, a note of how it was made, and a large run's calls in a few bytes each.
import { digest, thumbprint } from '@actect/core';
import { systemClock } from '@actect/core/internal';
import type { ImportedTrust } from '@actect/guard';
import { obtain } from './context.js';
import type { Audit } from './result.js';
import type { Run, RunCall } from './run.js';

/** How to audit for a report. A call's tokens take about 2 kB, and a browser must still open the page. */
export const FOR_REPORT = { run: true, maxDetailedCalls: 10_000 } as const;

export interface TrustFile {
  readonly name: string;
  readonly issuers: readonly string[];
  /** Two files with the same keys and roles have the same fingerprint, however they are laid out. */
  readonly fingerprint: string;
}

/** When an audit was made, in Unix seconds, and against which trust file. */
export interface Provenance {
  readonly time: number;
  readonly trust: TrustFile;
}

/** What many brief calls have in common. */
type CallKind = Omit<RunCall, 'id' | 'time' | 'line'>;
type PackedCall = [id: string, time: number, line: number, kind: number];

export interface Report extends Omit<Audit, 'run'> {
  readonly provenance: Provenance;
  readonly run?: Omit<Run, 'calls'> & { calls: (RunCall | PackedCall)[]; kinds?: CallKind[] };
}

export function describeTrustFile(name: string, trust: ImportedTrust): TrustFile {
  const { keyring, issuers, approvers = [], operators = [], logs, trustDomains } = trust;
  const keys = [...keyring].map(({ owner, key, notBefore, notAfter, usedUntil, compromised = false }) =>
    JSON.stringify([owner, key.kid, thumbprint(key), notBefore, notAfter, usedUntil, compromised]),
  );
  const lists = [keys, issuers, approvers, operators, logs, trustDomains].map((list) => list.toSorted());
  return { name, issuers, fingerprint: digest(JSON.stringify(lists)) };
}

export function packReport({ run, ...verdict }: Audit, trust: TrustFile): Report {
  return { ...verdict, provenance: { time: Math.floor(systemClock()), trust }, run: run && packRun(run) };
}

function packRun(run: Run): Report['run'] {
  const kinds: CallKind[] = [];
  const indexes = new Map<string, number>();
  const calls = run.calls.map((call): RunCall | PackedCall => {
    if (!call.brief) return call;
    const { id, time, line, endedAt: _end, outputHash: _hash, receipt: _receipt, ...kind } = call;
    return [id, time, line, obtain(indexes, JSON.stringify(kind), () => kinds.push(kind) - 1)];
  });
  if (kinds.length === 0) return run;
  const brief = new Set(run.calls.filter((call) => call.brief).map(({ id }) => id));
  return {
    ...run,
    calls,
    kinds,
    edges: run.edges.filter(({ from, to }) => !brief.has(to) && !brief.has(from)),
  };
}

export function unpackReport({ run, provenance: _, ...verdict }: Report): Audit {
  if (!run) return verdict;
  const { kinds = [], calls, ...rest } = run;
  const unpack = ([id, time, line, kind]: PackedCall) => ({ ...(kinds[kind] as CallKind), id, time, line });
  return {
    ...verdict,
    run: { ...rest, calls: calls.map((call) => (Array.isArray(call) ? unpack(call) : call)) },
  };
}
