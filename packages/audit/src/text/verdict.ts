import { printable } from '@actect/core';
import { dateOf, plural } from '../caveats.js';
import type { Audit, AuditStatus, Caveat, Counts, Finding, SourceVerdict, Witnessed } from '../result.js';
import { fileAndLine } from '../source-line.js';
import { isFullySealed } from '../summary.js';

const HEADLINES: Record<AuditStatus, string> = {
  verified: 'VERIFIED',
  unsealed: 'NOT FULLY SEALED',
  unenforced: 'NOT ENFORCED',
  failed: 'FAILED',
};

/** A source's verdicts in words. They are safe for a terminal; a page must still escape them. */
export function describeSource(
  source: SourceVerdict,
): Record<'intact' | 'sealed' | 'complete', string> & { witnessed?: string } {
  return {
    intact: describeChain(source),
    sealed: describeSeal(source),
    complete: describeCompleteness(source),
    ...(source.witnessed && { witnessed: describeWitnesses(source, source.witnessed) }),
  };
}

const firstOf = (size: number, events: number) =>
  `the first ${size.toLocaleString('en')} of ${plural(events, 'event')}`;

function describeChain({ kind, intact, events, range, period }: SourceVerdict): string {
  if (!intact) return 'no';
  if (events === 0) return 'empty';
  if (range) {
    const dates = period ? `, dated ${dateOf(period.since)} to ${dateOf(period.until)}` : '';
    return `yes, events ${range.start.toLocaleString('en')} to ${(range.end - 1).toLocaleString('en')} of the log${dates}`;
  }
  return `yes, ${plural(events, 'event')}${kind === 'bundle' ? ', each with its proof' : ''}`;
}

function describeSeal(source: SourceVerdict): string {
  const { kind, intact, sealed, events, origin = '' } = source;
  if (!sealed || sealed.size === 0) return 'no';
  const signer = `by ${printable(origin)}`;
  if (!intact)
    return `${kind === 'bundle' ? 'only the events whose proofs hold' : `only the first ${plural(sealed.size, 'event')}`}, ${signer}`;
  return `${isFullySealed(source) ? 'yes' : `only ${firstOf(sealed.size, events)}`}, ${signer}`;
}

function describeCompleteness({ kind, complete, events, intact, range, witnessed }: SourceVerdict): string {
  if (complete.status === 'contradicted') return 'no: evidence held elsewhere contradicts it';
  if (complete.status === 'complete') {
    const reach =
      complete.size < events
        ? `for ${firstOf(complete.size, events)}`
        : `yes, ${range ? 'for these events' : `through all ${plural(events, 'event')}`}`;
    // The keeper chose which cosignatures to hand over, and what to show the witnesses.
    return witnessed?.by.some(({ size }) => size >= complete.size)
      ? `${reach}, but only as far as the witnesses had been shown by ${dateOf(witnessed.time)}`
      : `${reach}, by evidence held elsewhere`;
  }
  if (kind === 'bundle' && range && witnessed)
    return 'unknown: the range lacks no event of the witnessed log, but the exporter chose the range';
  if (kind === 'bundle' && range && intact)
    return 'unknown: the range lacks no event of the sealed log, but nothing held elsewhere speaks of that log';
  return kind === 'bundle'
    ? 'unknown: a selection proves presence, not completeness'
    : 'unknown: no checkpoint or receipt held elsewhere speaks of it';
}

function describeWitnesses({ kind, events, range }: SourceVerdict, { size, by }: Witnessed): string {
  const reach =
    kind === 'bundle' || (range && size >= events)
      ? `yes, through the log's first ${plural(size, 'event')}, which include these`
      : size < events
        ? `only through ${firstOf(size, events)}`
        : `yes, through all ${plural(events, 'event')}`;
  return `${reach}, by ${by.map(({ name, time }) => `${printable(name)} at ${dateOf(time)}`).join(' and ')}`;
}

/** The verdict for a terminal. */
export function formatAudit(audit: Audit): string {
  const { status, summary, sources, findings, counts } = audit;
  const listed = (severity: Finding['severity'], total: number) => {
    const lines = findings
      .filter((finding) => finding.severity === severity)
      .map((finding) => formatFinding(finding, sources));
    return total > lines.length
      ? [...lines, `and ${(total - lines.length).toLocaleString('en')} more`]
      : lines;
  };
  const bullets = (caveats: Caveat[]) => caveats.map(({ message }) => `- ${message}`);
  const sections = [
    [`${HEADLINES[status]}. ${summary}`],
    section('Errors', listed('error', counts.errors)),
    ...sources.map((source) =>
      section(
        `${source.kind === 'bundle' ? 'Bundle' : 'Ledger'} ${printable(source.name)}`,
        Object.entries(describeSource(source)).map(([name, words]) => name.padEnd(10) + words),
      ),
    ),
    section('Contents', formatCounts(counts)),
    section('Notices', listed('notice', counts.notices)),
    section('Not checked', bullets(audit.unchecked)),
    section('Rests on', bullets(audit.restsOn)),
  ];
  return `${sections.flatMap((lines) => (lines.length > 0 ? lines.join('\n') : [])).join('\n\n')}\n`;
}

function section(title: string, lines: string[]): string[] {
  return lines.length > 0 ? [title, ...lines.map((line) => `  ${line}`)] : [];
}

function formatFinding(
  { code, cause, source, line, message }: Finding,
  sources: readonly SourceVerdict[],
): string {
  const verdict = source === undefined ? undefined : sources[source];
  const at = verdict && line !== undefined ? fileAndLine(verdict, line) : undefined;
  const place = at ? `${at.name}, line ${at.line}: ` : verdict ? `${verdict.name}: ` : '';
  return printable(`${place}${message} [${cause ? `${code}, ${cause}` : code}]`);
}

function formatCounts(counts: Counts): string[] {
  const some = (parts: [number, string][], word: (count: number, name: string) => string) =>
    parts.flatMap(([count, name]) => (count > 0 ? word(count, name) : [])).join(', ');
  const verdicts = some(
    [
      [counts.allowed, 'allowed'],
      [counts.refused, 'refused'],
      [counts.pending, 'held for approval'],
      [counts.unenforced, 'not enforced'],
    ],
    (count, name) => `${count.toLocaleString('en')} ${name}`,
  );
  const calls = `${plural(counts.calls, 'call')} (${counts.toolCalls.toLocaleString('en')} to tools)${verdicts && `: ${verdicts}`}`;
  const others = some(
    [
      [counts.mandates, 'mandate'],
      [counts.approvals, "approver's answer"],
      [counts.revocations, 'revocation'],
      [counts.receipts, 'receipt'],
      [counts.records, 'record'],
      [counts.rejections, 'rejected request'],
      [counts.plainCalls, 'plain JEP call'],
    ],
    plural,
  );
  return [counts.calls > 0 ? calls : '', others].filter(Boolean);
}
