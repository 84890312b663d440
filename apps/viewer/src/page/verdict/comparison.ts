// Whether the reader's own check bears out the verdict that is stored in the file, and if not, why.
import type { Audit, SourceVerdict } from '@actect/audit';
import { HEADLINES } from '../../shell.js';
import { html } from '../dom.js';
import { count, listed, when } from '../words.js';
import type { Verdict } from './verdict.js';

const NEED_ARGUMENTS = ['ARGUMENTS', 'CAPABILITY_BUDGETS', 'APPROVED_ARGUMENTS', 'CONTINUED_ARGUMENTS'];

export function comparison(stored: Verdict, checked: Verdict): HTMLElement {
  const isSameEvidence = sameItems(stored.audit.sources.map(extentOf), checked.audit.sources.map(extentOf));
  const isSameStatus = stored.audit.status === checked.audit.status;
  const isSameRun = sameItems(claimsIn(stored.audit), claimsIn(checked.audit));
  const agrees = isSameStatus && isSameRun;
  const causes = [
    ...(isSameEvidence ? [] : [otherEvidence(stored.audit, checked.audit)]),
    ...otherInputs(stored, checked),
  ];
  const reasons = [
    !isSameStatus && `The stored verdict is "${HEADLINES[stored.audit.status]}".`,
    isSameStatus && !isSameRun && 'The verdict is the same, but the calls or mandates that it shows are not.',
    ...causes,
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
const extentOf = ({ kind, events, intact, sealed }: SourceVerdict) =>
  JSON.stringify([kind, events, intact, sealed?.rootHash]);

/** What a report says happened. It has no ids or lines, which follow the order and the form of the files. */
function claimsIn({ run }: Audit): string[] {
  const { calls = [], mandates = [], approvals = [], revocations = [] } = run ?? {};
  return [
    ...calls.map(({ time, subject, audience, action, tool, plumbing, verdict, outcome, valid }) =>
      JSON.stringify([time, subject, audience, action, tool, plumbing, verdict, outcome, valid]),
    ),
    ...[...mandates, ...approvals, ...revocations].map(({ claims, valid }) =>
      JSON.stringify([claims, valid]),
    ),
  ];
}

function sameItems(some: string[], others: string[]): boolean {
  const sorted = others.toSorted();
  return some.length === others.length && some.toSorted().every((item, index) => item === sorted[index]);
}

function otherEvidence(stored: Audit, checked: Audit): string {
  const describe = ({ sources }: Audit) =>
    listed(
      sources.map(
        ({ name, kind, events, intact, sealed }) =>
          `${name} (a ${kind} of ${count(events, 'event')}, ${intact ? '' : 'damaged, '}${sealed ? 'sealed' : 'not sealed'})`,
      ),
    );
  return `The evidence differs, or its seal does. The writer had ${describe(stored)}. You gave ${describe(checked)}.`;
}

/** What one of the two had besides the evidence, and the other lacked. */
function otherInputs(stored: Verdict, checked: Verdict): string[] {
  const lead = (measure: (audit: Audit) => number) => measure(stored.audit) - measure(checked.audit);
  const unchecked = (codes: string[]) => (audit: Audit) =>
    audit.unchecked.reduce((sum, caveat) => sum + (codes.includes(caveat.code) ? caveat.count : 0), 0);
  const completeEvents = ({ sources }: Audit) =>
    sources.reduce((sum, { complete }) => sum + (complete.status === 'complete' ? complete.size : 0), 0);
  const isSameTrust = stored.provenance.trust.fingerprint === checked.provenance.trust.fingerprint;
  const reasons = [
    !isSameTrust &&
      `The writer's trust file, ${stored.provenance.trust.name}, lists other keys or roles than yours.`,
    lead(unchecked(NEED_ARGUMENTS)) < 0 &&
      'More is listed as not checked, because the writer had the arguments of calls, and your files do not. A bundle from "actect export --with-arguments" holds them.',
    lead(unchecked(NEED_ARGUMENTS)) > 0 && 'The writer lacked the arguments of more calls than you do.',
    lead(unchecked(['CUSTOM_RULES'])) < 0 &&
      "The writer could apply an application's own rules, and this page cannot.",
    lead(completeEvents) > 0 &&
      'The writer counted checkpoints, receipts or a second ledger as kept elsewhere, and so could tell more about whether lines were cut. If you kept such a file yourself, add it and say so.',
    lead(completeEvents) < 0 &&
      'What you kept yourself shows more of the evidence to be complete than the writer could.',
  ];
  return reasons.filter((reason) => reason !== false);
}
