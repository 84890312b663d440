// Fills in the run, if one was asked for. Nothing here bears on the verdict.
import { describeMandate } from '@actect/act';
import { decodeEct, type SignedEctClaims } from '@actect/ect';
import type { DecisionEvidence } from '@actect/guard';
import { isPlumbing, toolName } from './binding.js';
import type { Mandates } from './checks/mandates.js';
import type { Judgement, RulingChecks } from './checks/rulings.js';
import { isGateway, type Tasks } from './checks/tasks.js';
import type { Chain, Context, Entry, Task } from './context.js';
import { decidingRule } from './deciding-rule.js';
import { asRefusal } from './errors.js';
import type { CallVerdict, Run, RunCall, RunRejections } from './run.js';

type Shown = Entry & { readonly id: string };

/** Adds a call as far as its ECT tells of it. It replaces what an agent's ledger said of the same call. */
export function showCall(
  context: Context,
  site: Shown,
  token: string,
  chain: Chain | undefined,
  recorded?: string,
) {
  if (!context.run) return undefined;
  const { id, source, line, time } = site;
  const claims = claimsOf(token);
  const action = recorded ?? claims?.exec_act ?? '';
  const call: RunCall = {
    id,
    source,
    line,
    time,
    valid: true,
    mandate: chain?.leaf.id,
    subject: claims?.iss ?? chain?.leaf.claims.sub ?? '',
    audience: claims?.aud[0] ?? '',
    action,
    tool: toolName(action),
    plumbing: isPlumbing(action),
    ect: { token, claims },
    gateway: isGateway(claims),
    verdict: 'unknown',
  };
  context.shown.set(id, call);
  context.detailed.add(call);
  return call;
}

export function showDecision(
  { context, approvals }: RulingChecks,
  site: Shown & { readonly verdict: CallVerdict },
  evidence: DecisionEvidence,
  chain: Chain | undefined,
  judgement?: Judgement,
): void {
  const call = showCall(context, site, evidence.ect, chain, evidence.action);
  if (!call) return;
  call.audience = evidence.audience;
  call.verdict = site.verdict;
  call.rule = chain && decidingRule(evidence, chain.links, judgement?.ruling, context.settings);
  if (call.rule && judgement?.lacksRules && judgement.ruling.allowed) call.rule.confirmed = false;
  call.arguments = judgement?.arguments;
  call.facts = evidence.facts;
  call.marks = evidence.marks;
  call.approvalId = evidence.approvalId;
  call.approval = approvals.idOf(evidence, site);
}

export function showRejections(
  { run }: Context,
  entry: Entry,
  { since, audience, counts, expired }: Omit<RunRejections, keyof Entry>,
): void {
  if (!run || Object.keys(counts).length === 0) return;
  run.rejections ??= [];
  run.rejections.push({ ...entry, since, audience, counts, expired });
}

function claimsOf(token: string): SignedEctClaims | undefined {
  try {
    return decodeEct(token).claims as SignedEctClaims;
  } catch (error) {
    return void asRefusal(error);
  }
}

export function finishRun(context: Context, mandates: Mandates, tasks: Tasks): Run | undefined {
  const { run, notes, shown, settings } = context;
  if (!run) return undefined;
  for (const { id, source, line, time, token, claims, parent, genuine } of mandates.links.values()) {
    const grants = describeMandate({ claims }, settings);
    run.mandates.push({ id, source, line, time, valid: genuine, token, claims, parent: parent?.id, grants });
    if (parent) run.edges.push({ kind: 'delegates', from: parent.id, to: id });
  }
  run.calls = [...shown.values()].sort((a, b) => a.time - b.time);

  const following = new Set<string>();
  for (const { id, pred, chain } of tasks.all) {
    for (const earlier of pred as Task[]) {
      run.edges.push({ kind: 'precedes', from: earlier.id, to: id });
      if (earlier.chain.leaf === chain.leaf) following.add(id);
    }
  }
  for (const { id, mandate } of [...run.calls, ...run.records]) {
    if (mandate && !following.has(id)) run.edges.push({ kind: 'authorizes', from: mandate, to: id });
  }
  for (const item of [run.mandates, run.calls, run.approvals, run.revocations, run.records].flat()) {
    if (notes.faulted.has(item.id)) item.valid = false;
  }
  return run;
}
