import { printable } from '@actect/core';
import { McpBindError } from '@actect/guard';
import { type Fetch, readText, sourceOf } from '@actect/guard/internal';
import { parseServerMessage, refusalOf } from '../wire/reply.js';

/** Ample for the guard's answer to a stranger. */
const MAX_REJECTION_BYTES = 1024;

/**
 * Sends a request that is not for the signer's endpoint, such as one of OAuth's, as it is. An MCP message can land
 * here too, if the transport was given another spelling of the URL. A guard tells an unsigned sender nothing, so the
 * mistake is named here.
 */
export async function sendElsewhere(
  send: Fetch,
  input: string | URL | Request,
  init: RequestInit | undefined,
  endpoint: string,
): Promise<Response> {
  const request = input instanceof Request ? input : undefined;
  // Streamable HTTP has every POST and GET accept an event stream, which no request of OAuth's does.
  if (!new Headers(init?.headers ?? request?.headers).get('accept')?.includes('text/event-stream'))
    return send(input, init);

  const { origin, pathname } = new URL(request?.url ?? (input as string | URL));
  const target = origin + pathname;
  if (withoutEndingSlash(target) === withoutEndingSlash(endpoint)) throw wrongEndpoint(target, endpoint);
  const response = await send(input, init);
  if (!(await isGuardsRejection(response))) return response;
  response.body?.cancel().catch(() => {});
  throw wrongEndpoint(target, endpoint);
}

const withoutEndingSlash = (url: string) => (url.endsWith('/') ? url.slice(0, -1) : url);

async function isGuardsRejection(response: Response): Promise<boolean> {
  if (response.status !== 403) return false;
  const text = await readText(sourceOf(response.clone().body), MAX_REJECTION_BYTES).catch(() => '');
  return refusalOf(parseServerMessage(text)?.value.error)?.code === 'MCP_NOT_AUTHENTICATED';
}

function wrongEndpoint(target: string, endpoint: string): McpBindError {
  return new McpBindError(
    'MCP_WRONG_ENDPOINT',
    `this fetch signs requests to ${printable(endpoint)}, but the transport sends to ${printable(target)}; give fetchFor and the transport the same URL`,
  );
}
