import { type Fetch, unlessFromGuard, wrongEndpoint } from '@actect/guard/internal';

const withoutEndingSlash = (url: string) => (url.endsWith('/') ? url.slice(0, -1) : url);

/** Sends a request that is not for the signer's endpoint as it is, and throws if it was plainly meant for it. */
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
  return unlessFromGuard(await send(input, init), target, endpoint);
}
