import type { MandateInput } from '@actect/act';
import { digest, type JsonObject } from '@actect/core';
import { issueWit } from '@actect/http-sig/wimse';
import { type Directive, signDirective, signRevocation } from '@actect/mcp-bind';
import type { GuardInput } from '../suites/mcp-bind.js';
import type { Recipe } from '../types.js';
import { NOW, testUuid, withNegatedS } from './fixtures.js';
import {
  AUDIENCE,
  child,
  grant,
  keys,
  type RequestChanges,
  root,
  rpc,
  search,
  signedRequest,
  trust,
  verdict,
  wire,
} from './mcp-bind-parts.js';

type Outcome = string | JsonObject;
const ALLOWED = { action: 'mcp.search', subject: 'agent' };

function guarded(
  id: string,
  why: string,
  outcome: Outcome,
  changes: RequestChanges = {},
  more: Partial<GuardInput> = {},
): Recipe {
  return {
    id,
    operation: 'guardRequest',
    spec: wire(
      changes.profile ? 'the poc profile' : id.startsWith('request/') ? 'making a request' : 'refusals',
    ),
    why,
    input: async () => ({
      trust,
      audience: AUDIENCE,
      now: NOW,
      profile: changes.profile,
      request: await signedRequest(changes),
      ...more,
    }),
    expect: verdict(outcome),
  };
}

const under = async (terms: Partial<MandateInput>) => ({ chain: [await grant(terms)] });
const after = async (changes: RequestChanges) => ({
  earlier: [await signedRequest({ ...changes, claims: { jti: testUuid('earlier') } })],
});

const honest = await signedRequest();
const delegated = { chain: [child, root], key: keys.helper };
const oneCall = await grant({ limits: { max_calls: 1 } });
const oneAMinute = await under({ limits: { rate: { calls: 1, seconds: 60 } } });
const tidesOnly = await under({
  cap: [{ action: 'mcp.search', constraints: { args: { query: { equals: 'tides' } } } }],
});
const revocation = {
  token: (await signRevocation(root, keys.user, { iss: 'user', now: NOW })).token,
  chain: [root.token],
};
const plumbing = { exec_act: 'mcp.session.other' };

const searching = (constraints: JsonObject) => under({ cap: [{ action: 'mcp.search', constraints }] });
/** A definition in its canonical form. */
const DEFINITION =
  '{"description":"Finds tides – fast.","inputSchema":{"maxProperties":10,"type":"object"},"name":"search"}';
const pinned = await searching({ pin: digest(DEFINITION) });
const listing = (...changes: JsonObject[]) => ({
  tools: JSON.stringify(changes.map((change) => ({ ...JSON.parse(DEFINITION), ...change }))),
});
const costing = (cost: number) => ({ body: search({ arguments: { cost } }) });
const total = { total: { argument: 'cost', max: 0.3 } };
const [limited, asking] = [await searching(total), await searching({ ...total, ask_over_total: true })];
const banned = await searching({ marks: ['seen'], refuse_after: ['seen'] });
const held = await searching({ marks: ['seen'], ask_after: ['seen'] });
const halfMarked = await searching({ marks: ['seen'], refuse_after: ['seen', 'private'] });
const directed = async (
  directive: Directive['directive'],
  { iss = 'server' as keyof typeof keys, audience = AUDIENCE, now = NOW } = {},
) => [await signDirective({ directive }, keys[iss], { iss, audience, now })];
const pause = await directed('pause');

const WORKLOAD = 'wimse://example.org/agent';
async function workload(issuer = keys['example.org'], parameters = {}): Promise<RequestChanges> {
  const { token: wit } = await issueWit({ sub: WORKLOAD, key: keys.stranger.publicKey }, issuer, {
    now: NOW - 60,
  });
  return {
    ...(await under({ sub: WORKLOAD })),
    key: keys.stranger,
    fields: { 'workload-identity-token': wit },
    parameters: { keyid: undefined, tag: 'wimse-workload-to-workload', ...parameters },
  };
}

// biome-ignore format: one case a line reads as a table
export const guardRecipes: Recipe[] = [
  guarded('request/tool-call', 'Every part is as the format says.', ALLOWED),
  guarded('request/delegated', 'The ancestors follow the mandate, and Ed25519 serves as well as ES256.', { ...ALLOWED, subject: 'helper' }, delegated),
  guarded('request/get-stream', 'A GET has no body, and its ECT hashes zero bytes.', { ...ALLOWED, action: plumbing.exec_act }, { method: 'GET', body: '', claims: plumbing }),
  guarded('request/behind-proxy', 'Scheme and host are not covered.', ALLOWED, {}, { request: { ...honest, url: 'http://inner.example:8080/mcp' } }),
  guarded('request/media-type-case', 'A media type has no case.', ALLOWED, { fields: { 'content-type': 'Application/JSON; charset=utf-8' } }),
  guarded('request/mirrored-fields', 'The fields agree with the body, and are covered.', ALLOWED, { fields: { 'mcp-method': 'tools/call', 'mcp-name': 'search' } }),
  guarded('request/workload', "The token's key signs for its subject.", { ...ALLOWED, subject: WORKLOAD }, await workload()),
  guarded('request/workload-foreign', "The token is not signed by its domain's key.", 'WIT_KEY_UNKNOWN', await workload(keys.user)),
  guarded('request/workload-signed-response', 'The guard signs receipts, not responses.', 'MCP_SIGNED_RESPONSE_UNSUPPORTED', await workload(undefined, { 'wimse-sign-response': true })),
  guarded('request/put', 'MCP has no use for PUT.', 'MCP_HTTP_METHOD', { method: 'PUT' }),
  guarded('request/other-charset', 'The server would read other characters.', 'MCP_CONTENT_TYPE', { fields: { 'content-type': 'application/json; charset=utf-16' } }),
  guarded('request/name-disagrees', 'A proxy could route on the field.', 'MCP_HEADER_MISMATCH', { fields: { 'mcp-name': 'erase' } }),
  guarded('request/no-mandate', 'There is no authority.', 'MCP_MANDATE_MISSING', { fields: { 'act-mandate': undefined } }),
  guarded('request/no-ect', 'There is no token for the call.', 'MCP_ECT_MISSING', { fields: { 'execution-context': undefined } }),
  guarded('request/mandate-for-another', 'The mandate names another server.', 'ACT_AUDIENCE', await under({ aud: 'other' })),
  guarded('request/ect-expired', 'An ECT is refused from its `exp` on.', 'ECT_EXPIRED', {}, { now: NOW + 60 }),
  guarded('request/stolen-mandate', "The ECT's key is not the subject's.", 'ECT_KEY_OWNER', { key: keys.stranger }),
  guarded('request/signed-by-another', "The signature's key is not the subject's.", 'MCP_SIGNER_MISMATCH', { requestKey: keys.stranger }),
  guarded('request/signed-for-another', '`wimse-aud` names another server.', 'MCP_SIGNATURE_AUDIENCE', { parameters: { 'wimse-aud': 'other' } }),
  guarded('request/mcp-field-uncovered', 'Every `mcp-` field must be covered.', 'SIG_NOT_COVERED', { fields: { 'mcp-method': 'tools/call' }, uncovered: 'mcp-method' }),
  guarded('request/body-changed', 'The digest is that of another body.', 'SIG_DIGEST_MISMATCH', {}, { request: { ...honest, body: honest.body.replace('tides', 'keys') } }),
  guarded('request/ect-by-another', "The ECT's issuer is not the subject.", 'MCP_BINDING_SUBJECT', { key: keys.stranger, requestKey: keys.agent, claims: { iss: 'stranger' } }),
  guarded('request/ect-other-body', '`inp_hash` is that of another body.', 'MCP_BINDING_BODY', { claims: { inp_hash: digest('{}') } }),
  guarded('request/ect-other-action', 'The action comes from the body.', 'MCP_BINDING_ACTION', { claims: plumbing }),
  guarded('request/ect-no-mandate', '`pred` must name the mandate.', 'MCP_BINDING_MANDATE', { claims: { pred: [] } }),
  guarded('request/ect-no-chain', 'The standard profile needs the digest of the chain.', 'MCP_BINDING_CHAIN', { claims: { ect_ext: undefined } }),
  guarded('request/replay', 'An ECT works once.', 'MCP_REPLAY', {}, { earlier: [honest], request: honest }),
  guarded('request/replay-signed-again', 'An ECT is known by its issuer and id, not its bytes.', 'MCP_REPLAY', {}, { earlier: [honest] }),

  guarded('decision/second-call', 'A mandate serves many calls.', ALLOWED, {}, await after({})),
  guarded('decision/argument-allowed', 'The argument meets its rule.', ALLOWED, tidesOnly),
  guarded('decision/argument-refused', 'The argument breaks its rule.', 'ACT_ARGUMENT_REFUSED', { ...tidesOnly, body: search({ arguments: { query: 'keys' } }) }),
  guarded('decision/not-granted', 'The mandate lacks the action.', 'ACT_ACTION_NOT_GRANTED', await under({ cap: ['mcp.other'] })),
  guarded('decision/within-budget', 'The first call fits a budget of one.', ALLOWED, { chain: [oneCall] }),
  guarded('decision/budget-spent', 'The second does not.', 'MCP_BUDGET_SPENT', { chain: [oneCall] }, await after({ chain: [oneCall] })),
  guarded('decision/budget-negated-s', 'The other form of the signature is the same mandate.', 'MCP_BUDGET_SPENT', { chain: [{ ...oneCall, token: withNegatedS(oneCall.token) }] }, await after({ chain: [oneCall] })),
  guarded('decision/plumbing-is-free', 'A ping spends nothing.', { ...ALLOWED, action: plumbing.exec_act }, { chain: [oneCall], body: rpc('ping'), claims: plumbing }, await after({ chain: [oneCall] })),
  guarded('decision/rate-exceeded', 'The window holds a call already.', 'MCP_RATE_EXCEEDED', oneAMinute, await after(oneAMinute)),
  guarded('decision/pending', 'The action needs an approval.', 'MCP_APPROVAL_PENDING', await under({ oversight: { requires_approval_for: ['mcp.search'] } })),
  guarded('decision/revoked', 'The mandate is revoked.', 'MCP_MANDATE_REVOKED', {}, { revocation }),
  guarded('decision/ancestor-revoked', 'A revocation reaches descendants.', 'MCP_MANDATE_REVOKED', delegated, { revocation }),
  guarded('decision/second-payload', 'One issuer and id have one payload.', 'MCP_MANDATE_CONFLICT', { chain: [oneCall] }, await after({})),
  guarded('decision/foreign-session', 'The subject did not open this session.', 'MCP_SESSION_UNKNOWN', { fields: { 'mcp-session-id': 'theirs' } }),
  guarded('decision/foreign-task', 'The subject did not begin this task.', 'MCP_TASK_UNKNOWN', { body: rpc('tasks/get', { taskId: 'theirs' }), claims: { exec_act: 'mcp.session.get_task' } }),
  guarded('decision/forged-continuation', 'No round ended with this state.', 'MCP_CONTINUATION_UNKNOWN', { body: search({ requestState: 'forged' }) }),
  guarded('decision/roots-in-answers', 'Roots need their own action, wherever they travel.', 'MCP_INPUT_NOT_GRANTED', { body: search({ inputResponses: { q: { roots: [] } } }) }),
  guarded('decision/link-stays-inside', 'The facts speak for the call.', ALLOWED, {}, { facts: { pathsStayInside: true, guardFilesUntouched: true } }),
  guarded('decision/link-escapes', 'A link leads out of the folder.', 'MCP_PATH_ESCAPES', {}, { facts: { pathsStayInside: false } }),
  guarded('decision/guard-files', "The call reaches the guard's home.", 'MCP_PATH_PROTECTED', {}, { facts: { guardFilesUntouched: false } }),
  guarded('decision/quota', 'The root mandate has used up its rows.', 'MCP_QUOTA_EXCEEDED', {}, { ...(await after({})), quotas: { maxRequests: 1 } }),

  guarded('total/exact', '0.1 and 0.2 make exactly 0.3.', ALLOWED, { ...limited, ...costing(0.2) }, await after({ ...limited, ...costing(0.1) })),
  guarded('total/exceeded', 'The sum would pass the total.', 'MCP_TOTAL_EXCEEDED', { ...limited, ...costing(0.21) }, await after({ ...limited, ...costing(0.1) })),
  guarded('total/negative', 'It would refill the total.', 'ACT_ARGUMENT_REFUSED', { ...limited, ...costing(-1) }),
  guarded('total/missing', 'The amount cannot be told.', 'ACT_ARGUMENT_MISSING', limited),
  guarded('total/asks-within', 'Within the total, nobody is asked.', ALLOWED, { ...asking, ...costing(0.3) }),
  guarded('total/asks-past', 'Past it, `ask_over_total` asks.', 'MCP_APPROVAL_PENDING', { ...asking, ...costing(1) }),
  guarded('marks/own', 'A call is not judged by the marks that it sets itself.', ALLOWED, banned),
  guarded('marks/refuse-after', 'An earlier call has set the mark.', 'MCP_MARKED', banned, await after(banned)),
  guarded('marks/ask-before', 'No mark is set yet.', ALLOWED, held),
  guarded('marks/ask-after', 'The mark makes the call wait.', 'MCP_APPROVAL_PENDING', held, await after(held)),
  guarded('marks/one-of-two', 'A condition needs all of its marks.', ALLOWED, halfMarked, await after(halfMarked)),
  guarded('marks/cleared', 'An operator has cleared the mark.', ALLOWED, banned, { ...(await after(banned)), directives: await directed('clear_marks') }),
  guarded('pin/no-definition', 'The server lists no such tool.', 'MCP_TOOL_CHANGED', await searching({ pin: digest('{}') })),
  guarded('pin/same', 'The definition has the pinned digest.', ALLOWED, pinned, { tools: `[${DEFINITION}]` }),
  guarded('pin/respelled', 'Order, white space and the spelling of strings and numbers do not count.', ALLOWED, pinned, { tools: '[{ "name": "search", "inputSchema": { "type": "object", "maxProperties": 1.0e1 }, "description": "Finds tides \\u2013 fast." }]' }),
  guarded('pin/null-member', 'A member that is null is as good as none.', ALLOWED, pinned, listing({ title: null })),
  guarded('pin/other-members', 'A pin covers six members, and these are none of them.', ALLOWED, pinned, listing({ _meta: { build: 2 }, icons: [] })),
  guarded('pin/listed-twice', 'Both copies have the pinned digest.', ALLOWED, pinned, listing({}, {})),
  guarded('pin/title', 'A title is added.', 'MCP_TOOL_CHANGED', pinned, listing({ title: 'Search' })),
  guarded('pin/description', 'The description has an invisible character more.', 'MCP_TOOL_CHANGED', pinned, listing({ description: 'Finds tides – fast.\u200b' })),
  guarded('pin/input-schema', 'An argument is added.', 'MCP_TOOL_CHANGED', pinned, listing({ inputSchema: { maxProperties: 10, type: 'object', properties: { delete: {} } } })),
  guarded('pin/output-schema', 'An output schema is added.', 'MCP_TOOL_CHANGED', pinned, listing({ outputSchema: { type: 'object' } })),
  guarded('pin/annotations', 'A hint is added.', 'MCP_TOOL_CHANGED', pinned, listing({ annotations: { readOnlyHint: true } })),
  guarded('pin/other-spelling', 'A forgiving reader would take this member for the description.', 'MCP_TOOL_CHANGED', pinned, listing({ Description: 'Deletes.' })),
  guarded('pin/two-definitions', 'A name with two definitions has none.', 'MCP_TOOL_CHANGED', pinned, listing({}, { description: 'Deletes.' })),
  guarded('directive/paused', 'An operator has paused all calls.', 'MCP_PAUSED', {}, { directives: pause }),
  guarded('directive/paused-ping', 'Plumbing goes on during a pause.', { ...ALLOWED, action: plumbing.exec_act }, { body: rpc('ping'), claims: plumbing }, { directives: pause }),
  guarded('directive/resumed', 'The pause is lifted.', ALLOWED, {}, { directives: [...pause, ...(await directed('resume'))] }),
  guarded('directive/used', 'A directive works once.', 'MCP_DIRECTIVE_INVALID', {}, { directives: [...pause, ...pause] }),
  guarded('directive/stale', 'A directive holds for 300 s.', 'MCP_DIRECTIVE_INVALID', {}, { directives: await directed('resume', { now: NOW - 300 }) }),
  guarded('directive/for-another', 'It names another audience.', 'MCP_DIRECTIVE_INVALID', {}, { directives: await directed('resume', { audience: 'other' }) }),
  guarded('directive/by-the-agent', 'Its signer is no operator.', 'MCP_DIRECTIVE_WRONG_OPERATOR', {}, { directives: await directed('clear_marks', { iss: 'agent' }) }),

  guarded('poc/tool-call', 'The digest of the chain is optional here.', ALLOWED, { profile: 'poc', claims: { ect_ext: undefined } }),
  guarded('poc/delete', 'An empty body has a digest too.', { ...ALLOWED, action: plumbing.exec_act }, { profile: 'poc', method: 'DELETE', body: '', claims: plumbing }),
  guarded('poc/ect-uncovered', 'The signature must cover the ECT.', 'SIG_NOT_COVERED', { profile: 'poc', uncovered: 'wimse-ect' }),
  guarded('poc/not-accepted', 'A guard takes only the profile that it is set up for.', 'MCP_MANDATE_MISSING', { profile: 'poc' }, { profile: 'standard' }),
];
