// The one path that every authentic call takes, whatever its protocol. docs/architecture.md numbers the steps.
import { ActectError, digest, type KeyResolver } from '@actect/core';
import { verifyEct } from '@actect/ect';
import type { CallEvents } from '@actect/jep-ledger/internal';
import { type CallToDecide, type DecideOptions, decideCall, type Ruling } from '../decide.js';
import { McpBindError, tell } from '../errors.js';
import type { DecisionEvidence, OutcomeEvidence, ReplyHashes } from '../evidence/format.js';
import { MAX_CALL_AGE } from '../limits.js';
import type { GuardSettings } from '../options.js';
import type { Refusal } from '../refusals.js';
import { type Round, refuseIfUnavailable, rowKeys } from '../state/rows.js';
import { type AuthenticEct, ECT_ALGORITHMS, HELD_EXTENSION, type Profile } from '../tokens/call-token.js';
import { identityOf, rootOf } from '../tokens/identity.js';
import {
  type Admission,
  type AdmissionRequest,
  admit,
  keysOf,
  type ProtocolStep,
  quotaExceeded,
} from './admission.js';
import { claimApproval } from './approval-step.js';
import type { Chain } from './chains.js';
import type { Gate } from './gate.js';
import { APPROVAL_UNCLAIMED } from './terms.js';

/** A call whose mandate, sender and body a binding has verified, in steps 1 to 4. */
export interface AuthenticCall {
  readonly now: number;
  readonly profile: Profile;
  readonly chain: Chain;
  readonly ect: AuthenticEct;
  readonly wit: string | undefined;
  readonly call: Required<Omit<CallToDecide, 'definition'>>;
  /** The body, which is kept if the guard keeps requests. */
  readonly text: string | undefined;
}

/** What the guard needs to know of the protocol that carried a call. */
export interface Binding extends Pick<DecideOptions, 'isPlumbing'> {
  readonly step: ProtocolStep;
  /** The digest of the called tool's present definition, if it can be had. It is asked only for a pinned tool. */
  findDefinition?(): Promise<string | undefined>;
  /** The hashes of the reply that will tell the caller of this refusal. Without a reply there is no receipt. */
  hashRefusal(refusal: Refusal): ReplyHashes | undefined;
}

/** A recorded decision. The binding must close the events of a call that may run. */
export type Authorization = { readonly decision: DecisionEvidence } & (
  | { readonly refusal?: undefined; readonly events: CallEvents; readonly round: Round }
  | { readonly refusal: Refusal; readonly receipt: string | undefined }
);

/** Steps 5 to 7. It throws for a call that is replayed, is over its quota or cannot be recorded. */
export async function authorize(
  gate: Gate,
  request: AuthenticCall,
  binding: Binding,
): Promise<Authorization> {
  // Both steps must see one mode: observing waives a refusal for which enforcing did not look at the facts.
  const { settings } = gate;
  if (settings.graph) await joinGraph(gate, request);
  // Step 5: what the mandates say.
  const { ruling, ...grounds } = await rule(settings, request, binding);
  // Step 6: one atomic step in the store.
  const admission = await admitInStore(gate, settings, request, ruling, binding);
  // Step 7: the decision is durable, after all that it rests on.
  await recordGrounds(gate, request, admission);
  const decision = describeDecision(gate.settings.audience, request, ruling, grounds, admission);
  if (!admission.refusal || admission.waived)
    return recordOpening(gate, request, decision, admission, binding);
  const { added } = admission.approval ?? {};
  // The call waits in the store even if the ledger fails, and no later attempt would tell of it.
  return recordRefusal(gate, request, decision, admission.refusal, binding).finally(
    () => added && settings.onPending && tell(settings.onPending, structuredClone(added)),
  );
}

/** What the guard found out for itself, and an audit must take its word for. */
type Grounds = Pick<DecisionEvidence, 'facts' | 'definition'>;

async function rule(
  settings: GuardSettings,
  { chain, call: asked }: AuthenticCall,
  { isPlumbing, findDefinition }: Binding,
): Promise<Grounds & { ruling: Ruling }> {
  const links = chain.mandate.chain;
  const options = { rules: settings.rules, isPlumbing };
  const first = decideCall(links, asked, {}, options);
  const definition =
    !first.allowed && first.code === 'MCP_TOOL_CHANGED' ? await findDefinition?.() : undefined;
  const call = definition === undefined ? asked : { ...asked, definition };
  const ruling = definition === undefined ? first : decideCall(links, call, {}, options);
  if (!settings.facts || !(ruling.allowed || settings.mode === 'observe')) return { ruling, definition };
  const found = await settings.facts({
    action: call.action,
    arguments: call.arguments,
    paths: ruling.allowed ? ruling.paths : [],
  });
  const facts = { pathsStayInside: found.pathsStayInside, guardFilesUntouched: found.guardFilesUntouched };
  const known = Object.values(facts).filter((fact) => fact !== undefined);
  if (known.length === 0) return { ruling, definition };
  // Only `false` refuses, so a null or a promise that was not awaited would pass for a yes.
  if (known.some((fact) => typeof fact !== 'boolean')) {
    throw new McpBindError('MCP_GUARD_FAILED', 'a fact must be true, false or absent');
  }
  return {
    ruling: decideCall(links, call, { ...facts, refusedArgument: found.refusedArgument }, options),
    facts,
    definition,
  };
}

async function admitInStore(
  gate: Gate,
  settings: GuardSettings,
  request: AuthenticCall,
  ruling: Ruling,
  { step: protocol, isPlumbing }: Binding,
) {
  await gate.assertLedgerWorks();
  const { audience, store, quotas, clockTolerance, keepRequestsFor } = settings;
  const { now, chain, call, text, ect } = request;
  const root = rootOf(chain.mandate.chain).claims;
  const hasMarks = ruling.allowed && ruling.marks.length + ruling.conditions.length > 0;
  const ectIdentity = identityOf(ect.claims);
  const step = {
    now,
    audience,
    action: call.action,
    isPlumbing: isPlumbing(call.action),
    chain,
    ruling,
    quotas,
    protocol,
    observe: settings.mode === 'observe',
    quotaKey: rowKeys.quota(rootOf(chain.links).identity),
    ectKey: rowKeys.ect(ectIdentity),
    ectUntil: Math.min(ect.claims.exp, ect.claims.iat + MAX_CALL_AGE) + clockTolerance,
    marksKey: hasMarks ? rowKeys.marks(root.iss, root.sub) : undefined,
    keep:
      keepRequestsFor && text !== undefined
        ? {
            key: rowKeys.request(ectIdentity),
            row: { mandates: chain.links.map(({ identity }) => identity), time: now, body: text },
            until: now + keepRequestsFor,
          }
        : undefined,
  };
  const take = (taken: AdmissionRequest) =>
    store.transact(keysOf(taken), now, (state) => admit(state, taken));
  const heldFor = ect.claims.ect_ext?.[HELD_EXTENSION];
  const takeWithApproval = async () =>
    take({ ...step, approval: { ...(await claimApproval(settings, chain, call, now)), heldFor } });
  // Most calls that marks or a total could hold are not held, and need not pay for looking up an approval.
  const taking =
    ruling.allowed && (ruling.approvalRequired || heldFor !== undefined)
      ? takeWithApproval()
      : take(step).catch((error) =>
          error === APPROVAL_UNCLAIMED ? takeWithApproval() : Promise.reject(error),
        );
  const admission = await taking.catch(refuseIfUnavailable);
  if (admission.overQuota) throw quotaExceeded(`${quotas.maxRefusals} recorded refusals`);
  return admission;
}

/** Comes after the bindings, so that only an authentic call can join, and before the store charges it. */
async function joinGraph({ settings }: Gate, { ect, chain, now }: AuthenticCall): Promise<void> {
  const { audience, clockTolerance, graph = 'unchecked' } = settings;
  const keys: KeyResolver = { resolve: () => ect.key };
  const externalRoots = [chain.mandate.claims.jti];
  await verifyEct(ect.token, keys, {
    audience,
    now,
    clockTolerance,
    graph,
    externalRoots,
    algorithms: ECT_ALGORITHMS,
    replay: 'unchecked',
  });
}

async function recordGrounds(
  { recorder, settings }: Gate,
  { chain, now }: AuthenticCall,
  admission: Admission,
) {
  const { audience } = settings;
  await recorder.entryOnce(
    chain.digest,
    chain.mandate.claims.iss,
    { kind: 'mandate', chain: chain.tokens },
    now,
  );
  // Guards that share a store may each have a ledger, and the overseer wrote to one only.
  const answer = admission.approval?.answer;
  if (answer && (answer.log === undefined || answer.log !== recorder.log)) {
    const { token } = answer;
    await recorder.entryOnce(
      digest(token),
      audience,
      { kind: 'approval', audience, chain: chain.digest, token },
      now,
    );
  }
}

function describeDecision(
  audience: string,
  request: AuthenticCall,
  ruling: Ruling,
  grounds: Grounds,
  admission: Admission,
): DecisionEvidence {
  const { call, chain, ect, wit, profile } = request;
  const { store, order, refusal, waived, charged, marks, approval, round } = admission;
  // An unlisted argument's name is the caller's own text, which has no place in the ledger.
  const argument = refusal?.code === 'ACT_ARGUMENT_UNLISTED' ? undefined : refusal?.argument;
  return {
    kind: 'decision',
    store,
    order,
    audience,
    profile,
    chain: chain.digest,
    ect: ect.token,
    wit,
    action: call.action,
    inputActions: call.inputActions.length > 0 ? [...call.inputActions] : undefined,
    ...grounds,
    verdict: !refusal ? 'allowed' : refusal.code === 'MCP_APPROVAL_PENDING' ? 'pending' : 'refused',
    enforced: !waived,
    refusal: refusal && { code: refusal.code, hop: refusal.hop, rule: refusal.rule, argument },
    matched: ruling.allowed ? [...ruling.matched] : undefined,
    charged,
    marks,
    approvalId: approval?.id,
    approval: approval?.answer && digest(approval.answer.token),
    continues: round?.ect,
  };
}

async function recordOpening(
  { watcher, recorder }: Gate,
  { chain, ect, now }: AuthenticCall,
  decision: DecisionEvidence,
  { round, passedMarks }: Admission,
  { isPlumbing }: Binding,
): Promise<Authorization> {
  const lapse = await watcher.recheck(chain, now, isPlumbing(decision.action));
  if (lapse) throw new ActectError(lapse.code, lapse.reason);
  const events = await recorder.open(chain.mandate.claims.sub, decision, now);
  return {
    decision,
    events,
    round: { ect: ect.claims.jti, count: (round?.count ?? 0) + 1, ...(passedMarks && { passedMarks }) },
  };
}

async function recordRefusal(
  gate: Gate,
  { chain, ect, now }: AuthenticCall,
  decision: DecisionEvidence,
  { code, reason, hop, rule, approvalId }: Refusal,
  binding: Binding,
): Promise<Authorization> {
  const refusal = { code, reason, hop, rule, approvalId };
  const hashes = binding.hashRefusal(refusal);
  const outcome = decision.verdict === 'pending' ? 'pending' : 'refused';
  const evidence: OutcomeEvidence = { kind: 'outcome', outcome, ...hashes };
  const position = await gate.recorder.refuse(chain.mandate.claims.sub, decision, evidence, now);
  return {
    decision,
    refusal,
    receipt: hashes && (await gate.signReceipt(ect.claims, evidence, true, position)),
  };
}
