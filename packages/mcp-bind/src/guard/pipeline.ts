// The one path that every call takes, whatever carried it.
import { ActectError, digest, type KeyResolver } from '@actect/core';
import { verifyEct } from '@actect/ect';
import { decide, type Facts, type Ruling } from '../decide.js';
import { McpBindError } from '../errors.js';
import type { DecisionEvidence, OutcomeEvidence } from '../evidence/format.js';
import { attachReceipt, hashReply } from '../evidence/receipt.js';
import { refuseIfUnavailable, rowKeys } from '../state/rows.js';
import { SESSION_ACTIONS } from '../wire/actions.js';
import { taskIdsOf } from '../wire/call.js';
import { ECT_ALGORITHMS } from '../wire/call-token.js';
import { identityOf, rootOf } from '../wire/identity.js';
import { MAX_CALL_AGE } from '../wire/limits.js';
import { type ClientMessage, isRequestId } from '../wire/message.js';
import { PROTOCOL_VERSION_KEY } from '../wire/names.js';
import { newNonce, removeNonce } from '../wire/nonce.js';
import { errorReply, ownReply, type Refusal, toolErrorReply } from '../wire/reply.js';
import { withoutUnsupported } from '../wire/support.js';
import { type Admission, admit, keysOf, quotaExceeded } from './admission.js';
import { callDigest, claimApproval } from './approval-step.js';
import { type Arrival, authenticate, type Request } from './authentication.js';
import { VerifiedCaller } from './caller.js';
import { hideCapabilities } from './disclosure.js';
import { Exchange } from './exchange.js';
import { type Channel, requestKey } from './request-table.js';
import type { Services } from './services.js';
import type { Operation } from './telemetry.js';

export type Verdict =
  | { readonly exchange: Exchange /** The message for the server. */; readonly forward: string | undefined }
  | {
      readonly exchange?: undefined;
      readonly refusal: Refusal;
      readonly reply: string;
      readonly hasId: boolean;
    };

/** Gives a recorded verdict. It throws for a request that is malformed, unauthenticated or cannot be recorded. */
export function receive(services: Services, arrival: Arrival): Promise<Verdict> {
  return services.admit(async () => {
    // Steps 1 to 4: who sent what, under which mandate.
    const request = await authenticate(services, arrival);
    const { message, chain } = request;
    const channel = arrival.channel(chain.mandate.claims.sub);
    const key =
      channel !== undefined && message?.kind === 'request' ? requestKey(channel, message.id) : undefined;
    const operation = services.telemetry.start(message, arrival.transport);
    const idInUse = key !== undefined && !services.requests.reserve(key);
    let verdict: Verdict | undefined;
    try {
      verdict = await authorize(services, request, { channel, key, idInUse, operation });
      return verdict;
    } catch (error) {
      operation.end(undefined, (error as { code?: string } | undefined)?.code ?? '_OTHER');
      throw error;
    } finally {
      if (key !== undefined && !idInUse && !verdict?.exchange) services.requests.release(key);
    }
  });
}

interface Routing {
  channel: Channel | undefined;
  key: string | undefined;
  idInUse: boolean;
  operation: Operation;
}

async function authorize(services: Services, request: Request, routing: Routing): Promise<Verdict> {
  const { settings, recorder } = services;
  const { now, chain, call, message, text, ect } = request;
  const subject = chain.mandate.claims.sub;
  if (settings.graph) await joinGraph(services, request);
  // Step 5: what the mandates say.
  const { ruling, facts } = await rule(services, request);
  // Step 6: one atomic step in the store.
  await services.assertLedgerWorks();
  const admission = await admitInStore(services, request, ruling, routing.idInUse);
  if (admission.overQuota) throw quotaExceeded(`${settings.quotas.maxRefusals} recorded refusals`);

  // Step 7: the decision is durable, after all that it rests on.
  await recordGrounds(services, request, admission);
  const decision = describeDecision(settings.audience, request, ruling, facts, admission);
  routing.operation.decided(decision, subject);
  if (admission.refusal && !admission.waived)
    return refuse(services, request, decision, admission.refusal, routing.operation);
  const lapse = await services.watcher.recheck(chain, now);
  if (lapse) throw new ActectError(lapse.code, lapse.reason);
  const events = await recorder.open(subject, decision, now);

  // Step 8 is the transport's and the exchange's: the tool runs, then the closing event, then the receipt.
  const cancelled =
    message?.kind === 'notification' &&
    message.method === 'notifications/cancelled' &&
    message.params.requestId;
  const parts = {
    caller: new VerifiedCaller(chain.mandate, { token: ect.token, claims: ect.claims }, decision.enforced),
    chain,
    action: call.action,
    events,
    operation: routing.operation,
    decidedAt: now,
    earlierRounds: admission.round?.count ?? 0,
    id: message?.kind === 'request' ? message.id : undefined,
    session: request.arrival.session,
    key: routing.key,
    cancels:
      routing.channel !== undefined && isRequestId(cancelled)
        ? requestKey(routing.channel, cancelled)
        : undefined,
  };
  let forward = message && withoutUnsupported(removeNonce(text as string, message), message);
  if (message && settings.mode === 'enforce')
    forward = hideCapabilities(forward as string, message, chain.mandate.chain);
  return release(services, new Exchange(services, parts, call.arguments), forward);
}

/** The ledger's flush may have taken long, and the mandate have ended meanwhile. */
async function release(
  { watcher }: Services,
  exchange: Exchange,
  forward: string | undefined,
): Promise<Verdict> {
  const refusal = await watcher.recheck(exchange.parts.chain, exchange.parts.decidedAt);
  if (!refusal) return { exchange, forward };
  const reply = await exchange.interrupt(refusal);
  return { refusal, hasId: reply !== undefined, reply: reply ?? errorReply(null, refusal) };
}

async function rule(
  { settings }: Services,
  { chain, call }: Request,
): Promise<{ ruling: Ruling; facts?: Facts }> {
  const links = chain.mandate.chain;
  const { rules } = settings;
  const ruling = decide(links, call, {}, { rules });
  if (!settings.facts || !(ruling.allowed || settings.mode === 'observe')) return { ruling };
  const found = await settings.facts({
    action: call.action,
    arguments: call.arguments,
    paths: ruling.allowed ? ruling.paths : [],
  });
  const facts = { pathsStayInside: found.pathsStayInside, guardFilesUntouched: found.guardFilesUntouched };
  const known = Object.values(facts).filter((fact) => fact !== undefined);
  if (known.length === 0) return { ruling };
  // Only `false` refuses, so a null or a promise that was not awaited would pass for a yes.
  if (known.some((fact) => typeof fact !== 'boolean')) {
    throw new McpBindError('MCP_GUARD_FAILED', 'a fact must be true, false or absent');
  }
  return {
    ruling: decide(links, call, { ...facts, refusedArgument: found.refusedArgument }, { rules }),
    facts,
  };
}

async function admitInStore({ settings }: Services, request: Request, ruling: Ruling, idInUse: boolean) {
  const { audience, store, quotas, clockTolerance, keepRequestsFor } = settings;
  const { now, chain, call, message, text, ect, arrival } = request;
  const { requestState, inputResponses } = message?.kind === 'request' ? message.params : {};
  // A task's questions are answered with `inputResponses` too, and its owner is checked instead.
  const continues =
    (requestState !== undefined || inputResponses !== undefined) &&
    call.action !== SESSION_ACTIONS.updateTask;
  const needsApproval = ruling.allowed && ruling.approvalRequired && !continues;
  const ectIdentity = identityOf(ect.claims);
  const step = {
    now,
    chain,
    ruling,
    quotas,
    idInUse,
    observe: settings.mode === 'observe',
    quotaKey: rowKeys.quota(rootOf(chain.links).identity),
    ectKey: rowKeys.ect(ectIdentity),
    ectUntil: Math.min(ect.claims.exp, ect.claims.iat + MAX_CALL_AGE) + clockTolerance,
    opensSession: call.action === SESSION_ACTIONS.initialize,
    sessionKey: arrival.session === undefined ? undefined : rowKeys.session(audience, arrival.session),
    sessionIsLost:
      arrival.session !== undefined &&
      arrival.hasSession?.(arrival.session, chain.mandate.claims.sub) === false,
    taskKeys: taskIdsOf(message).map((id) => rowKeys.task(audience, arrival.session, id)),
    roundsKey: continues ? rowKeys.rounds(callDigest(audience, chain, call), requestState) : undefined,
    approval: needsApproval ? await claimApproval(settings, chain, call, now) : undefined,
    keep:
      keepRequestsFor && text !== undefined
        ? {
            key: rowKeys.request(ectIdentity),
            row: { mandates: chain.links.map(({ identity }) => identity), time: now, body: text },
            until: now + keepRequestsFor,
          }
        : undefined,
  };
  return store.transact(keysOf(step), now, (state) => admit(state, step)).catch(refuseIfUnavailable);
}

/** Comes after the bindings, so that only an authentic call can join, and before the store charges it. */
async function joinGraph({ settings }: Services, { ect, chain, now }: Request): Promise<void> {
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
  { recorder, settings }: Services,
  { chain, now }: Request,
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
  request: Request,
  ruling: Ruling,
  facts: Facts | undefined,
  admission: Admission,
): DecisionEvidence {
  const { call, chain, ect, wit, arrival } = request;
  const { store, order, refusal, waived, charged, approval, round } = admission;
  // An unlisted argument's name is the caller's own text, which has no place in the ledger.
  const argument = refusal?.code === 'ACT_ARGUMENT_UNLISTED' ? undefined : refusal?.argument;
  return {
    kind: 'decision',
    store,
    order,
    audience,
    profile: arrival.profile,
    chain: chain.digest,
    ect: ect.token,
    wit,
    action: call.action,
    inputActions: call.inputActions.length > 0 ? [...call.inputActions] : undefined,
    facts,
    verdict: !refusal ? 'allowed' : refusal.code === 'MCP_APPROVAL_PENDING' ? 'pending' : 'refused',
    enforced: !waived,
    refusal: refusal && { code: refusal.code, hop: refusal.hop, rule: refusal.rule, argument },
    matched: ruling.allowed ? [...ruling.matched] : undefined,
    charged,
    approvalId: approval?.id,
    approval: approval?.answer && digest(approval.answer.token),
    continues: round?.ect,
  };
}

async function refuse(
  services: Services,
  request: Request,
  decision: DecisionEvidence,
  cause: Refusal,
  operation: Operation,
): Promise<Verdict> {
  const { message, chain, ect, now } = request;
  const { code, reason, hop, rule, approvalId } = cause;
  const refusal = { code, reason, hop, rule, approvalId };
  const reply = message?.kind === 'request' ? ownReply(refusalReply(message, refusal)) : undefined;
  const nonce = newNonce();
  const outcome = decision.verdict === 'pending' ? 'pending' : 'refused';
  const evidence: OutcomeEvidence = {
    kind: 'outcome',
    outcome,
    ...(reply && hashReply(reply, nonce)),
  };
  const position = await services.recorder.refuse(chain.mandate.claims.sub, decision, evidence, now);
  const receipt = reply && (await services.signReceipt(ect.claims, evidence, true, position));
  operation.end(outcome, code, reply);
  return {
    refusal,
    hasId: reply !== undefined,
    reply: reply && receipt ? attachReceipt(reply, nonce, receipt) : errorReply(null, refusal),
  };
}

function refusalReply(
  { id, method, params, meta }: ClientMessage & { kind: 'request' },
  refusal: Refusal,
): string {
  // A client that asked for a task expects a task or an error, and would not read a tool's result.
  const takesToolError =
    method === 'tools/call' && params.task === undefined && refusal.code !== 'MCP_SESSION_UNKNOWN';
  return takesToolError
    ? toolErrorReply(id, refusal, meta[PROTOCOL_VERSION_KEY] !== undefined)
    : errorReply(id, refusal);
}
