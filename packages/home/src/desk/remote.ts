// The desk of a gateway elsewhere. Each request is signed with a key of this home, and no private key travels.
import { ActectError, type JsonValue } from '@actect/core';
import { asObject } from '@actect/core/internal';
import type { HeaderLine } from '@actect/gateway/internal';
import type { PendingApproval } from '@actect/guard';
import { signMessage } from '@actect/http-sig';
import { readText, sourceOf } from '@actect/mcp-bind/internal';
import { CliError, messageOf } from '../errors.js';
import type { Home } from '../home.js';
import { type LocalKey, requireKey } from '../keys.js';
import { decodeChain } from '../mandate-file.js';
import { readTrust } from '../trust.js';
import type { Desk } from './desk.js';
import { DESK_VERSION, type DeskAsk, REQUEST_LIFETIME, type SentMandate, SIGNATURE } from './wire.js';

const ENDPOINTS = {
  overseer: { path: 'oversight', flag: '--oversight', timeoutMs: 30_000 },
  // A call waits for this one.
  agent: { path: 'mandate', flag: '--all', timeoutMs: 10_000 },
};
const MAX_REPLY_BYTES = 128 * 1024 * 1024;

export async function remoteDesk(home: Home, gateway: URL, as: string | undefined): Promise<Desk> {
  const { approvers = [], operators = [], issuers } = await readTrust(home);
  const { name } = await requireKey(
    home,
    as ? [as] : [...approvers, ...operators, ...issuers],
    'sign requests to a gateway',
  );
  const send = async (ask: DeskAsk) =>
    askGateway(home, gateway, ask, await requireKey(home, [name], 'sign requests to a gateway'));

  return {
    pending: async () => (await send({ ask: 'pending' })) as unknown as PendingApproval[],
    mandates: async () =>
      ((await send({ ask: 'mandates' })) as SentMandate[]).map(({ chain, status }) => ({
        chain: decodeChain(chain),
        status,
      })),
    submit: async (tokens) => void (await send({ ask: 'submit', tokens })),
    look: (query) => send({ ask: 'look', query }),
    close: async () => {},
  };
}

/**
 * Sends one signed request to the endpoint that lies beside `gateway`, be that an MCP endpoint or only an origin.
 * `fields` are for a reverse proxy that wants credentials of its own.
 */
export async function askGateway(
  home: Home,
  gateway: URL,
  ask: DeskAsk,
  { owner: iss, key }: LocalKey,
  fields: readonly HeaderLine[] = [],
): Promise<JsonValue> {
  const { path, flag, timeoutMs } = ENDPOINTS[ask.ask === 'mandate' ? 'agent' : 'overseer'];
  const url = new URL(path, gateway.origin + gateway.pathname.replace(/\/mcp\/$/, '/mcp')).href;
  const failure = (detail: string) =>
    new CliError('CLI_SERVER_FAILED', `the gateway at ${gateway.origin} ${detail}`);
  const body = JSON.stringify({ version: DESK_VERSION, iss, url, ...ask });
  const request = {
    method: 'POST',
    url,
    headers: [['content-type', 'application/json']] as [string, string][],
    body,
  };
  const parameters = {
    created: true,
    expires: true,
    nonce: true,
    keyid: true,
    tag: SIGNATURE.tag,
  } as const;
  const signed = await signMessage(request, key, {
    components: SIGNATURE.components,
    parameters,
    lifetime: REQUEST_LIFETIME,
  });
  const headers = [
    ...fields.filter(([name]) => !/^content-/i.test(name)),
    ...request.headers,
    ...signed.headers,
  ];
  const response = await home
    .fetch(url, {
      method: 'POST',
      headers,
      body,
      redirect: 'manual',
      signal: AbortSignal.timeout(timeoutMs),
    })
    .catch((error) => {
      throw failure(`gave no answer: ${messageOf(error.cause ?? error)}`);
    });
  const text = await readText(sourceOf(response.body), MAX_REPLY_BYTES);
  const { result, error } = asObject(
    response.headers.get('content-type') === 'application/json' ? JSON.parse(text) : undefined,
  );
  if (response.ok && result !== undefined) return result;
  const { code, message } = asObject(error);
  if (typeof code === 'string') throw new ActectError(code, `the gateway says: ${message}`);
  throw failure(
    `answered ${response.status}; check the URL, and that it was started as "actect serve ${flag}"`,
  );
}
