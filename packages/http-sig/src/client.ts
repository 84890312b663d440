import type { Clock, MaybePromise, Signer } from '@actect/core';
import type { BodyOptions } from './body.js';
import { consumeBody } from './fetch-message.js';
import type { FieldLines, RequestMessage } from './message.js';
import { checkOptions } from './options.js';
import { type SignOptions, signMessage } from './sign.js';

export interface ClientOptions extends BodyOptions {
  /** What sends the signed request. Default: the global `fetch`. */
  fetch?: (request: Request) => Promise<Response>;
  clock?: Clock;
}

export interface SigningFetchOptions extends ClientOptions, Omit<SignOptions, 'now' | 'request' | 'origin'> {
  /** Default: `content-type`, `content-encoding` and `content-digest` (RFC 9530 §6.3). */
  componentsIfPresent?: readonly string[];
  /** Runs before the response is returned, with the request as it was signed. It refuses by throwing. */
  verifyResponse?(response: Response, request: RequestMessage): MaybePromise<unknown>;
}

/**
 * A `fetch` that signs each request. It returns a redirect instead of following it, since the signature
 * would be wrong for the new target and would be handed to whoever is there.
 *
 * @example
 * ```js
 * const send = signingFetch(key, { components: ['@method', '@target-uri'] });
 * const response = await send('https://shop.example/orders', { method: 'POST', body: '{"count":2}' });
 * ```
 */
export function signingFetch(signer: Signer<string>, options: SigningFetchOptions): typeof fetch {
  checkOptions(options);
  const { componentsIfPresent = ['content-type', 'content-encoding', 'content-digest'], clock } = options;
  const sign = (request: RequestMessage) =>
    signMessage(request, signer, { ...options, componentsIfPresent, now: clock?.() });
  return wrapFetch(sign, options);
}

export function wrapFetch(
  sign: (request: RequestMessage) => Promise<{ headers: FieldLines }>,
  options: ClientOptions & Pick<SigningFetchOptions, 'verifyResponse'>,
): typeof fetch {
  const { fetch: send, verifyResponse } = options;
  return async (input, init) => {
    const request = new Request(input, init);
    const headers = new Headers(request.headers);
    // `fetch` decompresses, and a response's digest is of the bytes before that (RFC 9530 §2).
    if (verifyResponse && !headers.has('accept-encoding')) headers.set('accept-encoding', 'identity');
    const body = await consumeBody(request, options);
    const url = new URL(request.url);
    url.hash = '';
    // Runtimes disagree on whether the "?" of an empty query is sent, so it is neither sent nor signed.
    if (url.search === '') url.search = '';

    const message = { method: request.method, url: url.href, headers: [...headers], body };
    for (const [name, value] of (await sign(message)).headers) headers.append(name, value);
    const { method, signal, credentials, cache, integrity, keepalive, mode, referrerPolicy } = request;
    const redirect = request.redirect === 'error' ? 'error' : 'manual';
    const kept = { ...init, method, signal, credentials, cache, integrity, keepalive, mode, referrerPolicy };
    const signed = new Request(url, { ...kept, headers, body: body as BodyInit | null, redirect });

    const response = await (send ?? fetch)(signed);
    try {
      await verifyResponse?.(response, { ...message, headers: [...headers] });
    } catch (error) {
      // Nobody will read this body, and the connection is held until someone does.
      response.body?.cancel().catch(() => {});
      throw error;
    }
    return response;
  };
}
