// Whether the reader's own check bears out the verdict that is stored in the file, and if not, why.
import type { Audit, SourceVerdict } from '@actect/audit';
import { HEADLINES } from '../../shell.js';
import { html } from '../dom.js';
import { groupBy } from '../group-by.js';
import { count, listed, number, when } from '../words.js';
import { isSealed, type Verdict } from './verdict.js';

const NEED_ARGUMENTS = ['ARGUMENTS', 'CAPABILITY_BUDGETS', 'APPROVED_ARGUMENTS', 'CONTINUED_ARGUMENTS'];

export function comparison(stored: Verdict, checked: Verdict): HTMLElement {
  const [given, had] = [checked.audit.sources.map(extentOf), stored.audit.sources.map(extentOf)];
  const isSameEvidence = given.length === had.length && includesAll(given, had);
  const isSameStatus = stored.audit.status === checked.audit.status;
  // A ledger grows, so the reader may well have more than the writer had.
  const [found, claimed] = [claimsIn(checked.audit), claimsIn(stored.audit)];
  const isBorneOut = includesAll(found, claimed);
  const agrees = isSameStatus && isBorneOut && (found.length === claimed.length || !isSameEvidence);
  const reasons = [
    !isSameStatus && `The stored verdict is "${HEADLINES[stored.audit.status]}".`,
    isSameStatus && !agrees && 'The verdict is the same, but the calls or mandates that it shows are not.',
    agrees && found.length > claimed.length && 'Your files hold all that it shows, and more besides.',
    !isSameEvidence && otherEvidence(stored.audit, checked.audit),
    ...otherInputs(stored, checked),
    !agrees &&
      isSameEvidence &&
      'The evidence is the same. Unless something above explains the difference, the stored report was edited, or written with other options or by another release.',
  ];
  return html(
    'div',
    { id: 'comparison', class: agrees ? 'plain' : 'warn' },
    html(
      'h2',
      { class: 'minor' },
      `Your check ${agrees ? 'agrees' : 'does not agree'} with the report that was stored in this file at ${when(stored.provenance.time)} UTC`,
    ),
    html(
      'ul',
      {},
      reasons.map((reason) => reason && html('li', {}, reason)),
    ),
  );
}

/** What a source holds, whatever its file is called now. */
const extentOf = ({ kind, events, range, intact, sealed }: SourceVerdict) =>
  JSON.stringify([kind, events, range, intact, sealed?.rootHash]);

/** What a report says happened. It has no ids or lines, which follow the order and the form of the files. */
function claimsIn({ run }: Audit): string[] {
  const { calls = [], mandates = [], approvals = [], revocations = [] } = run ?? {};
  return [
    ...calls.map(({ time, subject, audience, action, tool, plumbing, verdict, outcome, valid }) =>
      JSON.stringify([time, subject, audience, action, tool, plumbing, verdict, outcome, valid]),
    ),
    ...mandates.map(({ claims, grants, valid }) => JSON.stringify([claims, grants, valid])),
    ...[...approvals, ...revocations].map(({ claims, valid }) => JSON.stringify([claims, valid])),
  ];
}

/** An item that is there twice must be found twice. */
function includesAll(whole: string[], part: string[]): boolean {
  const unmatched = groupBy(whole, (item) => item);
  return part.every((item) => unmatched.get(item)?.pop() !== undefined);
}

function otherEvidence(stored: Audit, checked: Audit): string {
  const describe = (source: SourceVerdict) => {
    const { range } = source;
    const events = range
      ? `events ${number(range.start)} to ${number(range.end - 1)}`
      : count(source.events, 'event');
    const state = source.intact
      ? `of ${events}, ${isSealed(source) ? 'sealed' : 'not fully sealed'}`
      : 'that is damaged';
    return `${source.name} (a ${source.kind} ${state})`;
  };
  const [had, given] = [stored, checked].map(({ sources }) => listed(sources.map(describe)));
  return `The evidence differs, or its seal does. The writer had ${had}. You gave ${given}.`;
}

/** What one of the two had besides the evidence, and the other lacked. */
function otherInputs(stored: Verdict, checked: Verdict): string[] {
  const lead = (measure: (audit: Audit) => number) => measure(stored.audit) - measure(checked.audit);
  const unchecked = (codes: string[]) => (audit: Audit) =>
    audit.unchecked.reduce((sum, caveat) => sum + (codes.includes(caveat.code) ? caveat.count : 0), 0);
  const completeEvents = ({ sources }: Audit) =>
    sources.reduce((sum, { complete }) => sum + (complete.status === 'complete' ? complete.size : 0), 0);
  const witnessed = ({ restsOn }: Audit) => Number(restsOn.some(({ code }) => code === 'WITNESSES'));
  const isSameTrust = stored.provenance.trust.fingerprint === checked.provenance.trust.fingerprint;
  const reasons = [
    !isSameTrust &&
      `The writer's trust file, ${stored.provenance.trust.name}, lists other keys or roles than yours.`,
    lead(unchecked(NEED_ARGUMENTS)) < 0 &&
      'More is listed as not checked, because the writer had the arguments of calls, and your files do not. A bundle from "actect export --with-arguments" holds them.',
    lead(unchecked(NEED_ARGUMENTS)) > 0 && 'The writer lacked the arguments of more calls than you do.',
    lead(unchecked(['CUSTOM_RULES'])) < 0 &&
      "The writer could apply an application's own rules, and this page cannot.",
    lead(witnessed) > 0 &&
      'The writer found the evidence to be witnessed, and your check has not. That takes your own witness policy, and for a ledger its .cosignatures file.',
    lead(witnessed) < 0 &&
      'Your check found the evidence to be witnessed, and the stored report does not say so.',
    lead(witnessed) <= 0 &&
      lead(completeEvents) > 0 &&
      'The writer counted checkpoints, receipts or a second ledger as kept elsewhere, and so could tell more about whether lines were cut. If you kept such a file yourself, add it and say so.',
    lead(witnessed) >= 0 &&
      lead(completeEvents) < 0 &&
      'What you kept yourself shows more of the evidence to be complete than the writer could.',
  ];
  return reasons.filter((reason) => reason !== false);
}
