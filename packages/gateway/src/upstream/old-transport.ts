// MCP's HTTP+SSE transport of 2024-11-05 is not spoken here. Its servers are told apart from a wrong URL in the way
// that MCP gives ("Transports", "Backwards Compatibility"): a POST fails, and a GET begins with an `endpoint` event.
import { fieldOf, isEventStream, readEvents, sourceOf } from '@actect/mcp-bind/internal';
import { SESSION_FIELD } from '../messages.js';
import { upstreamFailed } from '../report.js';
import type { Endpoint } from './http-client.js';

const TELLING_STATUSES = [400, 404, 405];
const MS_FOR_FIRST_EVENT = 5000;
const MAX_EVENT_BYTES = 64 * 1024;

export function refusingOldTransport(endpoint: Endpoint): Endpoint {
  let hasWorked = false;
  return async (init) => {
    const response = await endpoint(init);
    if (init.method !== 'POST') return response;
    hasWorked ||= response.ok;
    if (
      hasWorked ||
      !TELLING_STATUSES.includes(response.status) ||
      new Headers(init.headers).has(SESSION_FIELD)
    )
      return response;
    if (!(await beginsWithEndpoint(endpoint, init).catch(() => false))) return response;
    await response.body?.cancel();
    throw upstreamFailed(
      'the server speaks the older HTTP+SSE transport, which actect does not; give its streamable HTTP URL, which often ends in /mcp',
    );
  };
}

async function beginsWithEndpoint(endpoint: Endpoint, post: RequestInit): Promise<boolean> {
  const headers = new Headers(post.headers);
  headers.set('accept', 'text/event-stream');
  headers.delete('content-length');
  const response = await endpoint({
    method: 'GET',
    headers,
    signal: AbortSignal.timeout(MS_FOR_FIRST_EVENT),
  });
  const source = sourceOf(response.body);
  try {
    if (!response.ok || !isEventStream(response.headers.get('content-type'))) return false;
    for await (const event of readEvents(source, MAX_EVENT_BYTES))
      if (event.data) return fieldOf(event, 'event') === 'endpoint';
    return false;
  } finally {
    source.cancel();
  }
}
