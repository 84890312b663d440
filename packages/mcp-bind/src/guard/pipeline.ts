// Takes an MCP message through the guard's steps, and turns the decision back into MCP.
import type { Refusal } from '@actect/guard';
import { type Authorization, authorize, VerifiedCaller } from '@actect/guard/internal';
import { isPlumbing } from '../wire/actions.js';
import { cancelledIdIn } from '../wire/hold.js';
import type { ClientMessage } from '../wire/message.js';
import { PROTOCOL_VERSION_KEY } from '../wire/names.js';
import { newNonce, removeNonce } from '../wire/nonce.js';
import { errorReply, ownReply, type ServerMessage, toolErrorReply } from '../wire/reply.js';
import { attachReceipt, hashReply } from '../wire/reply-receipt.js';
import { type Arrival, type AuthenticRequest, authenticate } from './authentication.js';
import { withCallerMeta } from './caller-meta.js';
import { forServer } from './disclosure.js';
import { Exchange } from './exchange.js';
import { PinnedCall } from './pinned-call.js';
import type { ToolSource } from './pins.js';
import { protocolStep } from './protocol-step.js';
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
export function receive(
  services: Services,
  arrival: Arrival & { toolSource(request: AuthenticRequest): ToolSource },
): Promise<Verdict> {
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
      const source = arrival.toolSource(request);
      verdict = await judge(services, request, { channel, key, idInUse, operation, source });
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
  source: ToolSource;
}

async function judge(services: Services, request: AuthenticRequest, routing: Routing): Promise<Verdict> {
  const { message, chain } = request;
  const { operation, idInUse } = routing;
  let told: { reply: ServerMessage; nonce: string } | undefined;
  const pinned = new PinnedCall(services, request, routing.source);
  // Steps 5 to 7: the decision, recorded.
  const authorization = await authorize(services, request, {
    isPlumbing,
    step: protocolStep(services.settings.audience, request, idInUse),
    findDefinition: () => pinned.findDefinition(),
    hashRefusal(refusal) {
      if (message?.kind === 'request')
        told = { reply: ownReply(refusalReply(message, pinned.explain(refusal))), nonce: newNonce() };
      return told && hashReply(told.reply, told.nonce);
    },
  });
  const { decision, refusal } = authorization;
  operation.decided(decision, chain.mandate.claims.sub);
  if (!refusal) return release(services, request, routing, authorization);

  const { receipt } = authorization;
  operation.end(decision.verdict === 'pending' ? 'pending' : 'refused', refusal.code, told?.reply);
  const reply = told && receipt ? attachReceipt(told.reply, told.nonce, receipt) : errorReply(null, refusal);
  return { refusal, hasId: told !== undefined, reply };
}

/** Step 8 is the transport's and the exchange's: the tool runs, then the closing event, then the receipt. */
async function release(
  services: Services,
  request: AuthenticRequest,
  routing: Routing,
  { decision, events, round }: Authorization & { refusal?: undefined },
): Promise<Verdict> {
  const { now, chain, call, message, text, ect } = request;
  const cancelled = cancelledIdIn(message);
  const parts = {
    caller: new VerifiedCaller(chain.mandate, { token: ect.token, claims: ect.claims }, decision.enforced),
    chain,
    action: call.action,
    events,
    operation: routing.operation,
    decidedAt: now,
    round,
    id: message?.kind === 'request' ? message.id : undefined,
    session: request.arrival.session,
    key: routing.key,
    view: routing.source.view,
    cancels:
      routing.channel !== undefined && cancelled !== undefined
        ? requestKey(routing.channel, cancelled)
        : undefined,
  };
  const disclosed =
    message &&
    forServer(removeNonce(text as string, message), message, chain.mandate.chain, services.settings.mode);
  const told = services.settings.tellCaller ? parts.caller : undefined;
  const forward = message && withCallerMeta(disclosed as string, message, call.action, told);
  const exchange = new Exchange(services, parts, call.arguments);
  // The ledger's flush may have taken long, and the mandate have ended meanwhile.
  const refusal = await services.watcher.recheck(chain, now, isPlumbing(call.action));
  if (!refusal) return { exchange, forward };
  const reply = await exchange.interrupt(refusal);
  return { refusal, hasId: reply !== undefined, reply: reply ?? errorReply(null, refusal) };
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
