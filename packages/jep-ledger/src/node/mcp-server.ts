import { LedgerError } from '../errors.js';

/** An `McpServer` of `@modelcontextprotocol/sdk` or `@modelcontextprotocol/server`, or the `Server` inside one. */
export type TraceableServer = { readonly server: object } | { setRequestHandler: unknown };

type Handler = (request: { params?: { name?: unknown } }, context: unknown) => unknown;

interface Protocol {
  _requestHandlers?: Map<string, Handler>;
  onerror?: (error: Error) => void;
}

/**
 * Neither SDK has a public hook around a request, and wrapping tools as they are registered would miss
 * the earlier ones. Both look their handlers up in this map for every request.
 */
export function interceptToolCalls(
  server: TraceableServer,
  around: (toolName: string, proceed: () => unknown) => Promise<unknown>,
): void {
  const protocol: Protocol = 'server' in server ? server.server : (server as object);
  const handlers = protocol._requestHandlers;
  if (!(handlers instanceof Map)) {
    throw new LedgerError('LEDGER_SERVER_UNSUPPORTED', 'this is not a server of a supported MCP SDK version');
  }
  const lookUp = handlers.get.bind(handlers);
  handlers.get = (method) => {
    const handler = lookUp(method);
    if (method !== 'tools/call' || !handler) return handler;
    return async (request, context) => {
      const name = request.params?.name;
      try {
        return await around(typeof name === 'string' ? name : '', () => handler(request, context));
      } catch (error) {
        if (!(error instanceof LedgerError)) throw error;
        // The reason names files on this machine, so it goes to the operator and not to the client.
        protocol.onerror?.(error);
        throw new LedgerError(error.code, 'the call could not be recorded');
      }
    };
  };
}
