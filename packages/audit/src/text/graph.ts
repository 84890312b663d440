// The run's graph, for a terminal and for Mermaid.
import { printable } from '@actect/core';
import { obtain } from '../context.js';
import type { Run, RunCall, RunItem, RunMandate, RunRecord } from '../run.js';

export interface GraphOptions {
  /** Whether to show the calls that only open, list or keep up a session. A refused or faulty one always shows. */
  plumbing?: boolean;
}

const MAX_LABEL_LENGTH = 120;
/** Deeper than any chain that verifies. */
const MAX_INDENT = 12;

const short = (text: string) =>
  printable(text.length > MAX_LABEL_LENGTH ? `${text.slice(0, MAX_LABEL_LENGTH)}…` : text);
const flagged = ({ valid }: RunItem, label: string) => (valid ? label : `INVALID ${label}`);

function mandateLabel(mandate: RunMandate): string {
  const { iss, sub, task } = mandate.claims;
  return flagged(mandate, `${short(iss)} to ${short(sub)}: "${short(task.purpose)}"`);
}

function callLabel(call: RunCall): string {
  const { verdict, task, rule, approval } = call;
  const outcome = task ? `task ${task}` : (call.outcome ?? 'outcome unknown');
  const endings = {
    allowed: `${approval ? 'approved, ' : ''}${outcome}`,
    refused: `refused (${short(rule?.code ?? '')})`,
    pending: 'held for approval',
    unenforced: `not enforced (${short(rule?.code ?? '')}), ${outcome}`,
    unknown: `decision not given, ${outcome}`,
  };
  return flagged(call, `${short(call.tool ?? call.action)}: ${endings[verdict]}`);
}

function recordLabel(record: RunRecord): string {
  return flagged(record, `record of ${short(record.claims.exec_act)}: ${short(record.claims.status)}`);
}

function shownCalls({ calls }: Run, { plumbing }: GraphOptions): RunCall[] {
  return calls.filter(
    (call) => plumbing || !call.plumbing || !call.valid || !['allowed', 'unknown'].includes(call.verdict),
  );
}

/** Each mandate with its calls in order of time, and its children below it. `after` gives the graph's other edges. */
export function formatGraph(run: Run, options: GraphOptions = {}): string {
  const earlier = new Map<string, Set<string>>();
  for (const { kind, from, to } of run.edges) {
    if (kind === 'precedes' || kind === 'continues') obtain(earlier, to, () => new Set()).add(from);
  }
  const under = new Map<string | undefined, string[]>();
  const list = ({ id, mandate }: RunItem & { mandate?: string }, label: string) => {
    const after = earlier.has(id) ? `, after ${[...(earlier.get(id) ?? [])].join(' ')}` : '';
    obtain(under, mandate, () => []).push(`${id} ${label}${after}`);
  };
  for (const call of shownCalls(run, options)) list(call, callLabel(call));
  for (const record of run.records) list(record, recordLabel(record));
  for (const revocation of run.revocations)
    list(revocation, flagged(revocation, `revoked by ${short(revocation.claims.iss)}`));

  const children = new Map<string | undefined, RunMandate[]>();
  for (const mandate of run.mandates) obtain(children, mandate.parent, () => []).push(mandate);
  const lines: string[] = [];
  const stack = (children.get(undefined) ?? []).map((mandate) => ({ mandate, depth: 0 })).reverse();
  for (let next = stack.pop(); next; next = stack.pop()) {
    const { mandate, depth } = next;
    const indent = '  '.repeat(Math.min(depth, MAX_INDENT));
    lines.push(`${indent}${mandate.id} ${mandateLabel(mandate)}`);
    for (const line of under.get(mandate.id) ?? []) lines.push(`${indent}  ${line}`);
    for (const child of children.get(mandate.id)?.toReversed() ?? [])
      stack.push({ mandate: child, depth: depth + 1 });
  }
  const plain = run.plainCalls.map(
    ({ actor, lineage, state }) => `${short(actor)}: ${lineage.map(short).join(' > ')}: ${state}`,
  );
  return [...lines, ...(under.get(undefined) ?? []), ...plain].map((line) => `${line}\n`).join('');
}

const ARROWS = { delegates: '==>', authorizes: '-.->', precedes: '-->', continues: '-- continues -->' };

/** Mermaid reads quotes, HTML, Markdown and its own directives in a label, so only a few characters stay as they are. */
const UNSAFE_IN_LABEL = /[^\p{L}\p{N} .,()/:_-]|:(?! )|(?<![\p{L}\p{N}])_|_(?![\p{L}\p{N}])/gu;
const escapeLabel = (text: string) =>
  text.replace(UNSAFE_IN_LABEL, (character) => `#${character.codePointAt(0)};`);

/** A Mermaid flowchart. */
export function formatMermaid(run: Run, options: GraphOptions = {}): string {
  const nodes = new Map<string, string>();
  const node = (item: RunItem, open: string, label: string, close: string, style?: string) => {
    const name = item.valid ? style : 'invalid';
    nodes.set(item.id, `${item.id}${open}"${escapeLabel(label)}"${close}${name ? `:::${name}` : ''}`);
  };
  for (const mandate of run.mandates) node(mandate, '([', mandateLabel(mandate), '])');
  for (const call of shownCalls(run, options)) {
    node(
      call,
      '[',
      callLabel(call),
      ']',
      ['allowed', 'unknown'].includes(call.verdict) ? undefined : 'stopped',
    );
  }
  for (const record of run.records) node(record, '[[', recordLabel(record), ']]');
  const edges = run.edges.flatMap(({ kind, from, to }) =>
    nodes.has(from) && nodes.has(to) ? `${from} ${ARROWS[kind]} ${to}` : [],
  );
  const styles = [
    'classDef stopped stroke:#b45309,stroke-dasharray:4',
    'classDef invalid stroke:#b91c1c,stroke-width:3px',
  ];
  return `flowchart TD\n${[...nodes.values(), ...edges, ...styles].map((line) => `  ${line}\n`).join('')}`;
}
