import { LedgerError } from '../errors.js';

/** An `McpServer` of `@modelcontextprotocol/sdk` or `@modelcontextprotocol/server`, or the `Server` inside one. */
export type TraceableServer = { readonly server: object } | { setRequestHandler: unknown };

type Handler = (request: { params?: { name?: unknown } }, context: unknown) => unknown;

interface Protocol {
  _requestHandlers?: Map<string, Handler>;
  /** SDK 2: the handler for a method, or the fallback, inside its middleware. */
  _resolveRequestHandler?: (method: string) => Handler | undefined;
  use?: unknown;
  fallbackRequestHandler?: Handler;
  onerror?: (error: Error) => void;
}

/**
 * Hooks the private look-up that an SDK makes for every request. SDK 1 has no public hook, and SDK 2's `use`
 * would miss the calls that an earlier middleware or an extension answers.
 */
export function interceptToolCalls(
  server: TraceableServer,
  around: (toolName: string, proceed: () => unknown) => Promise<unknown>,
): void {
  const protocol: Protocol = 'server' in server ? server.server : (server as object);
  const traced = (handler: Handler | undefined): Handler | undefined =>
    handler &&
    (async (request, context) => {
      const name = request.params?.name;
      try {
        return await around(typeof name === 'string' ? name : '', () => handler(request, context));
      } catch (error) {
        if (!(error instanceof LedgerError)) throw error;
        // The reason names files on this machine, so it goes to the operator and not to the client.
        protocol.onerror?.(error);
        throw new LedgerError(error.code, 'the call could not be recorded');
      }
    });

  const handlers = protocol._requestHandlers;
  if (typeof protocol._resolveRequestHandler === 'function') {
    const resolve = protocol._resolveRequestHandler.bind(protocol);
    protocol._resolveRequestHandler = (method) =>
      method === 'tools/call' ? traced(resolve(method)) : resolve(method);
  } else if (handlers instanceof Map && protocol.use === undefined) {
    const lookUp = handlers.get.bind(handlers);
    handlers.get = (method) =>
      method === 'tools/call' ? traced(lookUp(method) ?? protocol.fallbackRequestHandler) : lookUp(method);
  } else {
    throw new LedgerError('LEDGER_SERVER_UNSUPPORTED', 'this is not a server of a supported MCP SDK version');
  }
}
