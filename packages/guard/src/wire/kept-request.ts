/**
 * Keeps a request from being collected while `source` may still abort it. On Node, a request's signal follows its
 * source only while the request itself lives, so a handler that kept the signal alone would never be cut off.
 */
export function keptFor(source: AbortSignal | null | undefined, request: Request): Request {
  source?.addEventListener('abort', () => request, { once: true });
  return request;
}
