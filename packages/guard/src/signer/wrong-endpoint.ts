// A signer's `fetch` sends what is not for its endpoint as it is. A call lands there too if the client was given
// another spelling of the URL. A guard tells an unsigned sender nothing, so the mistake is named on this side.
import { printable } from '@actect/core';
import { McpBindError } from '../errors.js';
import { readText, sourceOf } from '../wire/body.js';

/** Ample for a guard's answer to a stranger. */
const MAX_REJECTION_BYTES = 1024;

/** Gives the response to an unsigned request, unless it is a guard's answer to a stranger. */
export async function unlessFromGuard(
  response: Response,
  target: string,
  endpoint: string,
): Promise<Response> {
  if (response.status !== 403) return response;
  const text = await readText(sourceOf(response.clone().body), MAX_REJECTION_BYTES).catch(() => '');
  if (!text.includes('"code":"MCP_NOT_AUTHENTICATED"')) return response;
  response.body?.cancel().catch(() => {});
  throw wrongEndpoint(target, endpoint);
}

/** Neither URL may have a query, which can hold a secret. */
export function wrongEndpoint(target: string, endpoint: string): McpBindError {
  return new McpBindError(
    'MCP_WRONG_ENDPOINT',
    `this fetch signs requests to ${printable(endpoint)}, but the client sends to ${printable(target)}; give fetchFor and the client the same URL`,
  );
}
