// What a gateway answers at each path, for one server. server-set.ts does the same for many.
import type { Guard } from '@actect/mcp-bind';
import type { Backend, Route, Routes } from './gateway.js';

export interface OpenGuard {
  readonly guard: Guard;
  /** Runs before each request, to take in replaced keys. It never rejects. */
  refresh(): Promise<unknown>;
  /** Why the guard could not take a call now, if anything is wrong. */
  fault(): Promise<string | undefined>;
  close(): Promise<void>;
}

/** A server with the guard in front of it. */
export interface GuardedServer {
  readonly opened: OpenGuard;
  readonly backend: Backend;
}

/** An endpoint beside MCP's. Each request to it names, under its signature, the URL for which it is meant. */
export interface SideEndpoint {
  handle(request: Request, isOwnUrl: (url: string) => boolean): Promise<Response>;
}

export interface RouteOptions {
  readonly publicUrl?: URL;
  /** Answers at `/oversight`, for people who approve and revoke from elsewhere. */
  readonly desk?: SideEndpoint;
}

/** `paths` lead to the server too, besides `/mcp` and `/`. */
export function oneServer(
  server: GuardedServer,
  { paths, publicUrl, desk }: RouteOptions & { readonly paths: readonly string[] },
): Routes {
  const guarded = guardedRoute(server);
  const deskUrl = publicUrl && new URL('oversight', publicUrl.href.replace(/\/mcp\/$/, '/mcp'));
  return {
    hint: 'The MCP endpoint is /mcp',
    find(method, path) {
      if (['/mcp', '/mcp/', '/', ...paths].includes(path)) return guarded;
      const isForDesk = desk && method === 'POST' && path.endsWith('/oversight');
      return isForDesk ? sideRoute(desk, '/oversight', deskUrl) : undefined;
    },
    fault: server.opened.fault,
    close: (signal) => closeServer(server, signal),
  };
}

export function guardedRoute({ opened, backend }: GuardedServer): Route {
  const guarded = opened.guard.wrap(backend.handle, backend);
  return (request) => opened.refresh().then(() => guarded(request));
}

/** Its own URL is `publicUrl`, or else `path` at the address on which the request arrived. */
export function sideRoute(endpoint: SideEndpoint, path: string, publicUrl: URL | undefined): Route {
  return (request, { leadsHere }) =>
    endpoint.handle(request, (url) =>
      publicUrl
        ? url === publicUrl.href
        : URL.canParse(url) && leadsHere(new URL(url)) && new URL(url).pathname === path,
    );
}

/** The guard goes first, since it records the calls that it interrupts and tells their server. */
export async function closeServer({ opened, backend }: GuardedServer, signal: NodeJS.Signals): Promise<void> {
  await opened.guard.close().finally(() => Promise.all([opened.close(), backend.close?.(signal)]));
}
