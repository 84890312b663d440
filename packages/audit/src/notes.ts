import { printable } from '@actect/core';
import { ASSUMPTIONS, UNCHECKED } from './caveats.js';
import { asRefusal } from './errors.js';
import type { AssumptionCode, Caveat, Counts, Finding, FindingCode, UncheckedCode } from './result.js';
import type { SourceLine } from './source-line.js';

/** Where a finding lies, and the item of the run that it is about. */
export type FindingSite = Partial<SourceLine> & { readonly id?: string };

/** Gathers findings, caveats and counts. A ruined ledger cannot fill the memory with them. */
export class Notes {
  readonly counts: Counts = {
    errors: 0,
    notices: 0,
    mandates: 0,
    calls: 0,
    toolCalls: 0,
    allowed: 0,
    refused: 0,
    pending: 0,
    unenforced: 0,
    approvals: 0,
    revocations: 0,
    receipts: 0,
    records: 0,
    rejections: 0,
    plainCalls: 0,
  };
  /** The ids of the items that some error is about. */
  readonly faulted = new Set<string>();
  readonly #findings: Finding[] = [];
  readonly #timesFound = new Map<string, number>();
  readonly #caveats = new Map<string, number>();
  readonly #maxFindingsPerCode: number;

  constructor(maxFindingsPerCode: number) {
    this.#maxFindingsPerCode = maxFindingsPerCode;
  }

  error(code: FindingCode, site: FindingSite, message: string): void {
    this.report('error', code, site, message);
  }

  notice(code: FindingCode, site: FindingSite, message: string): void {
    this.report('notice', code, site, message);
  }

  /** Reports what a verifier threw. */
  refusal(code: FindingCode, site: FindingSite, subject: string, thrown: unknown): void {
    const cause = asRefusal(thrown);
    this.report('error', code, site, `${subject}: ${cause.message}`, cause.code);
  }

  report(
    severity: Finding['severity'],
    code: FindingCode,
    site: FindingSite,
    message: string,
    cause?: string,
  ): void {
    const { source, line, id: about } = site;
    this.counts[severity === 'error' ? 'errors' : 'notices']++;
    if (severity === 'error' && about !== undefined) this.faulted.add(about);
    if (add(this.#timesFound, severity + code, 1) > this.#maxFindingsPerCode) return;
    this.#findings.push({ code, severity, source, line, message: printable(message), cause, about });
  }

  caveat(code: UncheckedCode | AssumptionCode, count = 1): void {
    add(this.#caveats, code, count);
  }

  finish() {
    const rank = ({ severity }: Finding) => Number(severity !== 'error');
    const findings = this.#findings.toSorted(
      (a, b) => rank(a) - rank(b) || (a.source ?? -1) - (b.source ?? -1) || (a.line ?? 0) - (b.line ?? 0),
    );
    return {
      findings,
      unchecked: this.#word(UNCHECKED),
      restsOn: this.#word(ASSUMPTIONS),
      counts: this.counts,
    };
  }

  #word<Code extends string>(wording: Record<Code, (count: number) => string>): Caveat<Code>[] {
    return (Object.keys(wording) as Code[]).flatMap((code) => {
      const count = this.#caveats.get(code);
      return count ? [{ code, count, message: wording[code](count) }] : [];
    });
  }
}

function add(tally: Map<string, number>, key: string, amount: number): number {
  const total = (tally.get(key) ?? 0) + amount;
  tally.set(key, total);
  return total;
}
