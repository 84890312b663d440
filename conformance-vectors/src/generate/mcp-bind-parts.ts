// The parties of the MCP cases. Requests are put together here and not by the signer, so that one part can be wrong.
import { delegateMandate, issueMandate, type Mandate, type MandateInput } from '@actect/act';
import { digest, type JsonObject, Keyring, type PrivateKey } from '@actect/core';
import { createEct, type EctInput } from '@actect/ect';
import { type ParameterTemplate, signMessage } from '@actect/http-sig';
import type { PlainRequest } from '../suites/mcp-bind.js';
import type { Verdict } from '../types.js';
import { NOW, testKey, testUuid } from './fixtures.js';

export const AUDIENCE = 'server';
export const ENDPOINT = 'https://mcp.example/mcp';

export const keys = {
  user: await testKey('user'),
  agent: await testKey('agent'),
  helper: await testKey('helper', 'EdDSA'),
  server: await testKey('server'),
  stranger: await testKey('stranger'),
  reviewer: await testKey('reviewer'),
  'example.org': await testKey('example.org'),
};

export const trust = {
  ...new Keyring(Object.entries(keys).map(([owner, key]) => ({ owner, key: key.publicKey }))).toJSON(),
  issuers: ['user'],
  approvers: ['reviewer', 'helper'],
  operators: ['server'],
  trustDomains: ['example.org'],
};

export const wire = (topic: string) => `actect wire format: ${topic}`;

/** A string is the code of a refusal, and anything else the output. */
export const verdict = (outcome: string | JsonObject | undefined): Verdict =>
  typeof outcome === 'string' ? { valid: false, code: outcome } : { valid: true, output: outcome };

export function grant(changes: Partial<MandateInput> = {}): Promise<Mandate> {
  const cap = ['mcp.session.other', 'mcp.session.get_task', 'mcp.search'];
  const input = {
    iss: 'user',
    sub: 'agent',
    aud: AUDIENCE,
    jti: testUuid('mandate'),
    task: { purpose: 'Research' },
    cap,
    maxDepth: 1,
  };
  return issueMandate({ ...input, ...changes }, keys.user, { now: NOW - 60 });
}

export const root = await grant();
export const child = await delegateMandate(
  root.token,
  { sub: 'helper', jti: testUuid('child') },
  keys.agent,
  { now: NOW - 30 },
);

export const rpc = (method: string, params?: object) =>
  JSON.stringify({ jsonrpc: '2.0', id: 1, method, params });
export const search = (more: object = {}) =>
  rpc('tools/call', { name: 'search', arguments: { query: 'tides' }, ...more });

export interface RequestChanges {
  profile?: 'poc';
  method?: string;
  body?: string;
  chain?: Mandate[];
  /** Signs the ECT and, unless there is a `requestKey`, the request. */
  key?: PrivateKey;
  requestKey?: PrivateKey;
  claims?: Partial<EctInput>;
  /** Added before signing. `undefined` takes a field away. */
  fields?: Record<string, string | undefined>;
  uncovered?: string;
  parameters?: ParameterTemplate;
}

export async function callToken({
  body = search(),
  chain = [root],
  key = keys.agent,
  claims,
}: RequestChanges = {}) {
  const { sub: iss, jti: mandateId } = (chain[0] as Mandate).claims;
  const ect_ext = { 'actect.chain': digest(chain.map(({ token }) => token).join(',')) };
  const honest = {
    iss,
    aud: AUDIENCE,
    jti: testUuid('call'),
    exec_act: 'mcp.search',
    pred: [mandateId],
    inp_hash: digest(body),
    ect_ext,
  };
  return createEct({ ...honest, lifetime: 60, ...claims }, key, { now: NOW });
}

export async function signedRequest(changes: RequestChanges = {}): Promise<PlainRequest> {
  const {
    profile,
    method = 'POST',
    body = search(),
    chain = [root],
    key = keys.agent,
    requestKey = key,
  } = changes;
  const mandates = chain.map(({ token }) => token).join(', ');
  const ect = (await callToken(changes)).token;
  const fields = {
    'content-type': body === '' ? undefined : 'application/json',
    ...(profile
      ? { authorization: `Bearer ${mandates}`, 'wimse-ect': ect }
      : { 'act-mandate': mandates, 'execution-context': ect }),
    ...changes.fields,
  };
  const headers = Object.entries(fields).filter((line): line is [string, string] => line[1] !== undefined);
  const components = profile
    ? ['@method', '@target-uri', 'content-digest', 'wimse-ect']
    : [
        '@method',
        '@path',
        '@query',
        ...headers.map(([name]) => name),
        ...(body === '' ? [] : ['content-digest']),
      ];
  const parameters = profile
    ? ({ created: true, keyid: true, alg: true } as const)
    : ({ created: true, expires: true, nonce: true, keyid: true, tag: 'actect-mcp' } as const);
  const signature = await signMessage({ method, url: ENDPOINT, headers, body }, requestKey, {
    components: components.filter((name) => name !== changes.uncovered),
    parameters: { ...parameters, 'wimse-aud': AUDIENCE, ...changes.parameters },
    now: NOW,
    lifetime: 60,
  });
  return { method, url: ENDPOINT, headers: [...headers, ...signature.headers], body };
}
