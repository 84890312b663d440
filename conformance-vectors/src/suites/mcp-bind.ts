import { decodeMandate } from '@actect/act';
import { ActectError, generateKey, importPrivateKey, type JsonObject } from '@actect/core';
import { decodeEct, type SignedEctClaims } from '@actect/ect';
import { AppendOnlyEventArchive, MemoryStorage } from '@actect/jep-ledger';
import {
  type Caller,
  CallSigner,
  callerOf,
  deriveCall,
  type Facts,
  Guard,
  importTrust,
  type McpBindErrorCode,
  MemoryStore,
  Overseer,
  type Profile,
  type Quotas,
  readEvidence,
  refusalOf,
  SESSION_ACTIONS,
  verifyApproval,
  verifyReply,
  verifyRevocation,
} from '@actect/mcp-bind';
import * as plainHttp from './plain-http.js';
import { initOf, type PlainRequest } from './plain-http.js';

export type { PlainRequest };

interface Party {
  trust: object;
  now: number;
}

export interface GuardInput extends Party {
  audience: string;
  request: PlainRequest;
  profile?: Profile;
  earlier?: PlainRequest[];
  revocation?: { token: string; chain: string[] };
  directives?: string[];
  tools?: string;
  facts?: Facts;
  quotas?: Quotas;
}

type SignInput = GuardInput & { chain: string[]; key: object };
type StatementInput = Party & { chain: string[]; token: string };
type ApprovalInput = StatementInput & {
  audience: string;
  id: string;
  action: string;
  arguments: JsonObject;
  salt: string;
};

const decodeChain = (chain: string[]) => chain.map((token) => decodeMandate(token));

async function guardRequest(input: GuardInput) {
  const {
    audience,
    now,
    request,
    profile = 'standard',
    earlier = [],
    revocation,
    directives = [],
    tools = '[]',
    facts = {},
    quotas,
  } = input;
  const ledger = await AppendOnlyEventArchive.open(new MemoryStorage());
  const shared = {
    audience,
    trust: await importTrust(input.trust),
    store: new MemoryStore(),
    ledger,
    clock: () => now,
  };
  let seen: { caller?: Caller; error?: ActectError } = {};
  const note = (error: ActectError) => {
    seen.error = error;
  };
  const guard = new Guard({
    ...shared,
    signer: await generateKey(),
    profiles: [profile],
    publicUrl: request.url,
    quotas,
    facts: () => facts,
    onRefusal: note,
    onError: note,
  });
  const handle = guard.wrap((_request, { authInfo, parsedBody }) => {
    const { id, method } = (parsedBody ?? {}) as JsonObject;
    const caller = callerOf(authInfo);
    // The guard asks for the list in the name of the call that it is deciding.
    if (method === 'tools/list' && caller?.ect.claims.exec_act !== SESSION_ACTIONS.listTools)
      return new Response(`{"jsonrpc":"2.0","id":${JSON.stringify(id)},"result":{"tools":${tools}}}`);
    seen.caller = caller;
    return Response.json({ jsonrpc: '2.0', id, result: {} });
  });

  async function send(sent: PlainRequest) {
    seen = {};
    const reply = await (await handle(new Request(sent.url, initOf(sent)))).json();
    if (seen.caller) return { action: seen.caller.ect.claims.exec_act, subject: seen.caller.subject };
    const refusal = refusalOf(reply.result ?? reply.error);
    throw seen.error ?? (refusal ? new ActectError(refusal.code, 'refused') : new Error('no verdict'));
  }

  try {
    // Not a coded error, which could pass for the refusal that the case expects.
    const unexpected = ({ code }: ActectError) =>
      Promise.reject(new Error(`the set-up was refused with ${code}`));
    for (const sent of earlier) await send(sent).catch(unexpected);
    if (revocation)
      await new Overseer(shared).submitRevocation(revocation.token, revocation.chain).catch(unexpected);
    for (const token of directives) await new Overseer(shared).submitDirective(token);
    return await send(request);
  } finally {
    await guard.close();
  }
}

export const operations = {
  ...plainHttp.operations,
  guardRequest,

  deriveAction({ body, maxMessageBytes }: { body: string; maxMessageBytes?: number }) {
    const call = deriveCall(body, { maxMessageBytes });
    return { action: call.action, arguments: call.arguments };
  },

  async signRequest({ chain, key, audience, now, request }: SignInput) {
    let signed: Pick<PlainRequest, 'headers' | 'body'> | undefined;
    async function keep(_url: unknown, init?: RequestInit) {
      signed = { headers: [...new Headers(init?.headers)], body: String(init?.body ?? '') };
      return new Response(null, { status: 503 });
    }
    const signer = new CallSigner({
      mandate: chain,
      signer: await importPrivateKey(key),
      keys: 'unchecked',
      clock: () => now,
      fetch: keep,
    });
    await signer.fetchFor(request.url, { audience })(request.url, initOf(request));
    return signed;
  },

  async verifyReply({ trust, now, ect, reply }: Party & { ect: string; reply: string }) {
    const call = decodeEct(ect).claims as SignedEctClaims;
    const { statement } = await verifyReply(reply, (await importTrust(trust)).keys, { call, now });
    return { outcome: statement.outcome, enforced: statement.enforced, hashed: statement.hashed };
  },

  async verifyApproval(input: ApprovalInput) {
    const options = { ...input, chain: decodeChain(input.chain), call: input };
    return {
      approved: (await verifyApproval(input.token, await importTrust(input.trust), options)).approved,
    };
  },

  async verifyRevocation({ token, trust, chain, now }: StatementInput) {
    await verifyRevocation(token, await importTrust(trust), { chain: decodeChain(chain), now });
  },

  readEvidence: (event: { metadata: object }) => ({ kind: readEvidence(event)?.kind }),

  readTrust: async ({ text }: { text: string }) => ({ issuers: (await importTrust(text)).issuers }),
};

export const confirmations = {
  ...plainHttp.confirmations,
  async signRequest(input: SignInput, { headers, body }: Pick<PlainRequest, 'headers' | 'body'>) {
    await guardRequest({ ...input, request: { ...input.request, headers, body } });
    const [asked, signed] = [input.request.body, body].map((text) => JSON.stringify(deriveCall(text)));
    if (asked !== signed) throw new Error('another call was signed');
  },
};

const OWN_FAILURE = 'a failure of the guard, or of what lies behind it';
const SIGNER = "the signer's own check before it sends";
const RANDOM_ID = "it takes an answer to a pending call's id, which is random";

export const codesWithoutCase = {
  MCP_OPTIONS: "a mistake in the guard's own configuration",
  MCP_NOT_AUTHENTICATED: 'what a caller is told in place of the exact code',
  MCP_STORE_UNAVAILABLE: OWN_FAILURE,
  MCP_LEDGER_UNAVAILABLE: OWN_FAILURE,
  MCP_GUARD_CLOSED: OWN_FAILURE,
  MCP_GUARD_FAILED: OWN_FAILURE,
  MCP_UPSTREAM_FAILED: OWN_FAILURE,
  MCP_LOGIN_REQUIRED: OWN_FAILURE,
  MCP_HEADERS_TOO_LARGE: SIGNER,
  MCP_WRONG_ENDPOINT: 'it is a mistake in setting up a client',
  MCP_REDIRECTED: 'it takes an HTTP response to a signed request',
  MCP_RECEIPT_UNCOVERED: 'a warning about a reply that is accepted, as in `receipt/unhashed`',
  MCP_APPROVAL_DENIED: RANDOM_ID,
  MCP_APPROVAL_UNKNOWN: RANDOM_ID,
  MCP_MESSAGE_TOO_SLOW: 'it takes a body that arrives over time',
  MCP_REQUEST_ID_IN_USE: 'it takes two requests in flight at once',
} satisfies Partial<Record<McpBindErrorCode, string>>;
