// Cases for plain HTTP. They are put together from docs/plain-http.md, and not by the signer or the guard.
import { digest, digestJson, type JsonObject } from '@actect/core';
import { createEct } from '@actect/ect';
import { signMessage } from '@actect/http-sig';
import type { PlainRequest } from '../suites/plain-http.js';
import type { Recipe } from '../types.js';
import { NOW, testUuid } from './fixtures.js';
import { AUDIENCE, callToken, grant, keys, trust, verdict } from './mcp-bind-parts.js';

const NONCE = testUuid('nonce');
const REFUND = { action: 'orders.refund', arguments: { order: 'é-7', amount: 12.5 } };
const POST: PlainRequest = {
  method: 'POST',
  url: 'https://shop.example/orders/%C3%A9-7/refund?notify=a%20b',
  headers: [['content-type', 'application/json']],
  body: '{ "amount": 12.50 }',
};
const GET: PlainRequest = { method: 'GET', url: 'https://shop.example/orders', headers: [], body: '' };
const LIST = { action: 'orders.list', arguments: {} };

const args = { order: { any: true }, amount: { range: { max: 50 } } } as const;
const mandate = await grant({ cap: [LIST.action, { action: REFUND.action, constraints: { args } }] });
const party = { trust, now: NOW };
const spec = 'actect plain HTTP: the wire format';

interface Changes {
  request?: PlainRequest;
  /** The call that is signed. The guard reads the same, unless there is a `read`. */
  call?: { action: string; arguments: JsonObject };
  read?: JsonObject | null;
  /** Added before signing. */
  fields?: [string, string][];
  action?: string;
  tag?: string;
  uncovered?: string;
  /** Laid over the request after signing. */
  after?: Partial<PlainRequest>;
}

function tokenFor({ request = POST, call = REFUND, action = call.action }: Changes) {
  const { pathname, search } = new URL(request.url);
  const input = {
    ...call,
    method: request.method,
    target: pathname + search,
    body: digest(request.body),
    nonce: NONCE,
  };
  return callToken({ chain: [mandate], claims: { exec_act: action, inp_hash: digestJson(input) } });
}

async function signed(changes: Changes): Promise<PlainRequest> {
  const { request = POST, fields = [], tag = 'actect-http', uncovered, after } = changes;
  const headers: [string, string][] = [
    ...request.headers,
    ['act-mandate', mandate.token],
    ['execution-context', (await tokenFor(changes)).token],
    ['actect-nonce', NONCE],
    ...fields,
  ];
  const components = [
    '@method',
    '@path',
    '@query',
    ...headers.map(([name]) => name),
    ...(request.body ? ['content-digest'] : []),
  ];
  const signature = await signMessage({ ...request, headers }, keys.agent, {
    components: components.filter((name) => name !== uncovered),
    parameters: { created: true, expires: true, nonce: true, keyid: true, tag, 'wimse-aud': AUDIENCE },
    now: NOW,
    lifetime: 60,
  });
  return { ...request, headers: [...headers, ...signature.headers], ...after };
}

function guard(name: string, why: string, changes: Changes, outcome: string | JsonObject): Recipe {
  const { call = REFUND, read = call } = changes;
  const input = async () => ({ ...party, audience: AUDIENCE, request: await signed(changes), call: read });
  return {
    id: `plain-http/${name}`,
    operation: 'guardHttpRequest',
    spec,
    why,
    input,
    expect: verdict(outcome),
  };
}

function sign(name: string, why: string, request: PlainRequest, call: JsonObject): Recipe {
  const input = () => ({
    ...party,
    audience: AUDIENCE,
    chain: [mandate.token],
    key: keys.agent.exportJwk(),
    request,
    call,
  });
  return {
    id: `plain-http/sign-${name}`,
    operation: 'signHttpRequest',
    spec,
    why,
    input,
    expect: { valid: true },
  };
}

interface Answer {
  status: number;
  type: string;
  body: string;
  nonce: string;
}

/** `made` is what the guard signed, and `arrived` what differs by the time the client has it. */
function response(
  name: string,
  why: string,
  made: Partial<Answer>,
  arrived: Partial<Answer> & { headers?: [string, string][] },
  outcome: string | JsonObject,
  pred?: string,
): Recipe {
  async function input() {
    const {
      status = 201,
      type = 'application/json',
      body = '{"refunded":12.50}',
      nonce = testUuid('reply'),
    } = made;
    const { token: ect, claims } = await tokenFor({});
    const statement = {
      outcome: status < 400 ? 'succeeded' : 'failed',
      enforced: true,
      hashed: true,
      sequence: 5,
      hash: 'a'.repeat(64),
    };
    const { token } = await createEct(
      {
        iss: AUDIENCE,
        aud: 'agent',
        exec_act: claims.exec_act,
        pred: [pred ?? claims.jti],
        inp_hash: claims.inp_hash,
        out_hash: digestJson({ status, type, body: digest(body), nonce }),
        ect_ext: { 'actect.receipt': statement },
      },
      keys.server,
      { now: NOW },
    );
    const { type: sentType = type, nonce: sentNonce = nonce, ...changed } = arrived;
    const headers = [
      ...(sentType ? [['content-type', sentType]] : []),
      ['actect-nonce', sentNonce],
      ['actect-receipt', token],
    ];
    return { ...party, ect, response: { status, headers, body, ...changed } };
  }
  return {
    id: `plain-http/response-${name}`,
    operation: 'verifyHttpResponse',
    spec,
    why,
    input,
    expect: verdict(outcome),
  };
}

const ran = ({ action }: { action: string }) => ({ action, subject: 'agent' });
const refund = (amount: number) => ({ ...REFUND, arguments: { ...REFUND.arguments, amount } });
const typed = (type: string, body: string): Changes => ({
  request: { ...POST, headers: [['content-type', type]], body },
});
const waiting: [string, string][] = [['actect-hold', '"some-id";wait=0']];

// biome-ignore format: one case a line reads as a table
export const plainHttpRecipes: Recipe[] = [
  guard('post', 'The target keeps its escapes, and the arguments are hashed in canonical form.', {}, ran(REFUND)),
  guard('get', 'An absent body is hashed as zero bytes, and an absent query adds no `?` to the target.', { request: GET, call: LIST }, ran(LIST)),
  guard('over-limit', "The mandate's rules apply to the call's arguments.", { call: refund(51) }, 'ACT_ARGUMENT_REFUSED'),
  guard('other-arguments', 'The agent signs the very arguments that the guard decides.', { read: refund(1) }, 'MCP_CALL_MISMATCH'),
  guard('other-action', "The ECT's action is the call's.", { action: LIST.action }, 'MCP_BINDING_ACTION'),
  guard('unknown', 'A request that is no call reaches no handler.', { read: null }, 'MCP_METHOD_UNKNOWN'),
  guard('reserved-action', "MCP's upkeep is granted freely, so no request may pass for it.", { call: { action: 'mcp.session.other', arguments: {} } }, 'MCP_MESSAGE_MALFORMED'),
  guard('member-twice', 'The handler may read the other one.', { request: { ...POST, body: '{"amount":12.5,"amount":900}' } }, 'JSON_DUPLICATE_MEMBER'),
  guard('member-twice-as-text', 'JSON is checked whatever type it claims.', typed('text/plain', '{"amount":900,"amount":12.5}'), 'JSON_DUPLICATE_MEMBER'),
  guard('json-as-form', 'A parser of forms would find another amount.', typed('application/x-www-form-urlencoded', '{"amount":12.5,"note":"&amount=900&"}'), 'MCP_CONTENT_TYPE'),
  guard('charset', 'In UTF-7, the note ends early and another amount follows.', typed('application/json; charset=utf-7', '{"amount":12.5,"note":"+ACI-,+ACI-amount+ACI-:900,+ACI-x+ACI-:+ACI-"}'), 'MCP_CONTENT_TYPE'),
  guard('content-coding', 'The handler would read other bytes.', { fields: [['content-encoding', 'br']] }, 'MCP_CONTENT_TYPE'),
  guard('method-override', 'The handler may take it for the method.', { fields: [['x-http-method-override', 'DELETE']] }, 'MCP_HTTP_METHOD'),
  guard('event-stream', 'A receipt covers the whole body.', { fields: [['accept', 'text/event-stream']] }, 'MCP_REPLY_STREAMED'),
  guard('changed-query', 'The signature covers the query.', { after: { url: `${POST.url}&to=me` } }, 'SIG_SIGNATURE'),
  guard('tag-of-mcp', "One binding's signature does not serve for the other.", { tag: 'actect-mcp' }, 'SIG_NO_MATCH'),
  guard('wait', 'A wait for a call that does not wait ends at once, and runs nothing.', { fields: waiting, action: 'actect.wait' }, { hold: 'changed' }),
  guard('wait-uncovered', 'Every `actect-` field must be covered.', { fields: waiting, action: 'actect.wait', uncovered: 'actect-hold' }, 'SIG_NOT_COVERED'),
  guard('wait-as-call', 'Without its field, a wait does not become the call.', { action: 'actect.wait' }, 'MCP_BINDING_ACTION'),

  sign('post', 'A body, a query and arguments that are not ASCII.', POST, REFUND),
  sign('get', 'No body, no query and no arguments.', GET, LIST),

  response('good', 'The receipt covers the status, the type, the bytes of the body and the nonce.', {}, {}, { outcome: 'succeeded' }),
  response('empty', 'An absent body is hashed as zero bytes, and its type as empty, whatever is sent.', { status: 204, type: '', body: '' }, { type: 'text/plain' }, { outcome: 'succeeded' }),
  response('error', "The handler's own error has a receipt too.", { status: 404 }, {}, { outcome: 'failed' }),
  response('changed-status', 'The status is covered.', {}, { status: 200 }, 'MCP_RECEIPT_WRONG_RESULT'),
  response('changed-type', 'The type says how the body is read.', {}, { type: 'text/html' }, 'MCP_RECEIPT_WRONG_RESULT'),
  response('changed-charset', 'So does a charset other than UTF-8.', {}, { type: 'application/json; charset=utf-16' }, 'MCP_RECEIPT_WRONG_RESULT'),
  response('respelt-type', 'A proxy may respell the type, and add UTF-8 as its charset.', { type: 'text/csv;header=present' }, { type: 'Text/CSV; charset="UTF-8"; header=present' }, { outcome: 'succeeded' }),
  response('changed-body', 'The body is covered as bytes, and not as JSON.', {}, { body: '{"refunded":12.5}' }, 'MCP_RECEIPT_WRONG_RESULT'),
  response('changed-nonce', 'So is the nonce.', {}, { nonce: NONCE }, 'MCP_RECEIPT_WRONG_RESULT'),
  response('other-call', 'A receipt answers one ECT.', {}, {}, 'MCP_RECEIPT_WRONG_CALL', testUuid('another')),
  response('missing', 'No status excuses a missing receipt.', {}, { status: 404, headers: [] }, 'MCP_RECEIPT_MISSING'),
  response('unsigned-refusal', 'Anyone on the way could have written it, so its code is not the verdict.', {}, { status: 403, headers: [['content-type', 'application/problem+json']], body: '{"status":403,"code":"MCP_APPROVAL_DENIED","detail":"denied"}' }, 'MCP_RECEIPT_MISSING'),
];
