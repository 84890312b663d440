import type { JsonObject, PrivateKey } from '@actect/core';
import type { PlainRequest } from '../suites/mcp-bind.js';
import type { Recipe } from '../types.js';
import { NOW } from './fixtures.js';
import { guardRecipes } from './mcp-bind-guard.js';
import {
  AUDIENCE,
  child,
  ENDPOINT,
  keys,
  root,
  rpc,
  search,
  trust,
  verdict,
  wire,
} from './mcp-bind-parts.js';
import { statementRecipes } from './mcp-bind-statements.js';
import { plainHttpRecipes } from './plain-http.js';

/** `outcome` is an action, or the code of a refusal. */
function action(
  name: string,
  why: string,
  body: string,
  outcome: string,
  args: JsonObject = {},
  more = {},
): Recipe {
  const expect = verdict(outcome.startsWith('mcp') ? { action: outcome, arguments: args } : outcome);
  return {
    id: `action/${name}`,
    operation: 'deriveAction',
    spec: wire('the body; the action'),
    why,
    input: () => ({ body, ...more }),
    expect,
  };
}

function sign(
  name: string,
  why: string,
  chain: string[],
  key: PrivateKey,
  changes: Partial<PlainRequest> = {},
): Recipe {
  const request = {
    method: 'POST',
    url: ENDPOINT,
    headers: [['content-type', 'application/json']],
    body: search(),
    ...changes,
  };
  const input = () => ({ trust, audience: AUDIENCE, now: NOW, chain, key: key.exportJwk(), request });
  return {
    id: `sign/${name}`,
    operation: 'signRequest',
    spec: wire('making a request'),
    why,
    input,
    expect: { valid: true },
  };
}

function stored(
  name: string,
  why: string,
  input: { metadata: object } | { text: string },
  outcome: string | JsonObject,
): Recipe {
  const [operation, spec] =
    'text' in input ? ['readTrust', 'actect trust file'] : ['readEvidence', 'actect evidence format'];
  return { id: `stored/${name}`, operation, spec, why, input: () => input, expect: verdict(outcome) };
}

const tool = (name: string) => rpc('tools/call', { name });
const call = (params: string) => `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":${params}}`;
const answer = (result: object) => JSON.stringify({ jsonrpc: '2.0', id: 1, result });
const notify = (method: string) => JSON.stringify({ jsonrpc: '2.0', method });
const evidence = (changes: object) => ({
  metadata: { actect: { version: 1, time: NOW, kind: 'outcome', outcome: 'succeeded', ...changes } },
});
const watching = { notifications: { resourceSubscriptions: ['file:///a'] } };
const listening = { notifications: { toolsListChanged: true } };
const sampled = { role: 'assistant', model: 'm', content: { type: 'text', text: 'Hi' } };
const elicited = { action: 'accept', content: { name: 'Ada' } };

// biome-ignore format: one case a line reads as a table
export const recipes: Recipe[] = [
  action('tool', "A tool's action is its name under `mcp.`.", search(), 'mcp.search', { query: 'tides' }),
  action('tool-dotted', 'Dots are part of the grammar.', tool('files.read-all'), 'mcp.files.read-all'),
  action('tool-named-session', 'Only the prefix with its dot is reserved.', tool('session'), 'mcp.session'),
  action('tool-under-session', 'A tool must not pass for plumbing.', tool('session.other'), 'mcp-escaped.xsession_2eother'),
  action('tool-escaped', 'Once a name is escaped, so are its underscores.', tool('3d_é'), 'mcp-escaped.x3d_5f_c3_a9'),
  action('tool-final-newline', 'A newline breaks the grammar, though `$` allows one in some languages.', tool('search\n'), 'mcp-escaped.xsearch_0a'),
  action('discover', 'Discovery takes the place of initialising.', rpc('server/discover'), 'mcp.session.initialize'),
  action('list-tools', 'Listing has its own action.', rpc('tools/list'), 'mcp.session.list_tools'),
  action('read-resource', '`_meta` is no argument.', rpc('resources/read', { uri: 'file:///a', _meta: {} }), 'mcp.session.read_resource', { uri: 'file:///a' }),
  action('listen', 'Listening for changed lists is plumbing.', rpc('subscriptions/listen', listening), 'mcp.session.other', listening),
  action('listen-resources', 'Watching a resource is not.', rpc('subscriptions/listen', watching), 'mcp.session.listen_resources', watching),
  action('no-body', 'GET and DELETE are plumbing.', '', 'mcp.session.other'),
  action('notification', 'A known notification is plumbing.', notify('notifications/initialized'), 'mcp.session.other'),
  action('roots-changed', 'It makes the server ask for roots.', notify('notifications/roots/list_changed'), 'mcp.session.roots'),
  action('answer-roots', 'Roots carry authority, however they are spelled.', answer({ Roots: [] }), 'mcp.session.roots', { Roots: [] }),
  action('answer-sampling', 'So does a sampled message.', answer(sampled), 'mcp.session.sampling', sampled),
  action('answer-elicitation', 'An answer to a form does not.', answer(elicited), 'mcp.session.other', elicited),
  action('batch', 'A server would run each message in it.', `[${search()}]`, 'MCP_MESSAGE_BATCH'),
  action('unknown-method', 'The list of methods is closed.', rpc('admin/erase'), 'MCP_METHOD_UNKNOWN'),
  action('call-as-notification', 'A tool call needs an id.', notify('tools/call'), 'MCP_METHOD_UNKNOWN'),
  action('no-name', 'A tool call needs a name.', call('{}'), 'MCP_MESSAGE_MALFORMED'),
  action('name-twice', 'A server may read the other one.', call('{"name":"search","name":"erase"}'), 'JSON_DUPLICATE_MEMBER'),
  action('name-beside-upper-case', 'Some servers ignore case.', call('{"name":"search","Name":"erase"}'), 'MCP_MESSAGE_AMBIGUOUS'),
  action('upper-case-alone', 'The guard would see no arguments, and the server some.', call('{"name":"search","Arguments":{}}'), 'MCP_MESSAGE_AMBIGUOUS'),
  action('null-params', 'Null stands for absent.', '{"jsonrpc":"2.0","id":1,"method":"tools/list","params":null}', 'mcp.session.list_tools'),
  action('null-meta', 'So it does for `_meta`.', call('{"name":"search","_meta":null}'), 'mcp.search'),
  action('own-meta', "The rest of `_meta` is the host's own.", call('{"name":"search","_meta":{"request_id":1,"requestId":1,"task_id":2}}'), 'mcp.search'),
  action('rounded-number', 'A double would round it.', call('{"name":"search","arguments":{"n":9007199254740993}}'), 'JSON_INEXACT_NUMBER'),
  action('too-large', 'The limit counts bytes.', search(), 'MCP_MESSAGE_TOO_LARGE', {}, { maxMessageBytes: 64 }),

  sign('es256', 'A tool call under a root mandate.', [root.token], keys.agent),
  sign('ed25519-delegated', 'A tool call under a chain.', [child.token, root.token], keys.helper),
  sign('query-and-fields', 'The query, and each `mcp-` field, must be covered.', [root.token], keys.agent, { url: `${ENDPOINT}?tenant=a%20b`, headers: [['content-type', 'application/json'], ['mcp-protocol-version', '2026-07-28'], ['mcp-name', 'search']] }),
  sign('get', 'A GET has no body.', [root.token], keys.agent, { method: 'GET', headers: [], body: '' }),

  ...guardRecipes,
  ...statementRecipes,
  ...plainHttpRecipes,

  stored('evidence', 'A closing event of version 1.', evidence({}), { kind: 'outcome' }),
  stored('evidence-newer', 'A reader must not guess at a later version.', evidence({ version: 2 }), 'MCP_EVIDENCE_VERSION'),
  stored('evidence-malformed', 'The outcomes are a closed list.', evidence({ outcome: 'fine' }), 'MCP_EVIDENCE_MALFORMED'),
  stored('trust', 'A byte order mark and CRLF do no harm.', { text: '\ufeff{"version":1,\r\n"keys":[],"issuers":["user"]}\r\n' }, { issuers: ['user'] }),
  stored('trust-misspelled', 'A misspelled role must not pass unseen.', { text: '{"version":1,"keys":[],"issuer":["user"]}' }, 'MCP_TRUST_MALFORMED'),
];
