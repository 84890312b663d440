import { checkOwnKey, type GuardOptions, guardSettings, requireOption } from '@actect/guard/internal';
import { type GuardedHandler, guardHandler, type HandlerIn, type McpHandler } from '../http/fetch-adapter.js';
import type { HttpGuardOptions } from '../http/receive.js';
import { type ConnectionOptions, GuardedConnection } from './connection.js';
import { Services } from './services.js';

const services = new WeakMap<Guard, Services>();

/**
 * Checks every MCP message against its mandate, records the decision, and signs a receipt for the reply.
 *
 * @example
 * ```js
 * // `home.guard()` of @actect/home puts these parts together for you.
 * const store = await openSqliteStore('state.db');
 * const ledger = await AppendOnlyEventArchive.open('ledger.jsonl', { key: logKey, origin: 'log' });
 * const trust = { keys, issuers: ['user'] };
 * const guard = new Guard({ audience: 'server', trust, signer: serverKey, store, ledger });
 * const guarded = guard.wrap(createMcpHandler(createTools).fetch);
 * ```
 */
export class Guard {
  constructor(options: GuardOptions) {
    const settings = guardSettings(options);
    services.set(this, new Services(settings));
    void checkOwnKey(settings);
  }

  /** Guards a `Request` handler. For node:http and Express, see `guardMiddleware` in `@actect/mcp-bind/node`. */
  wrap(handler: McpHandler, options?: HttpGuardOptions): GuardedHandler;
  wrap<Context>(handler: HandlerIn<Context>, options?: HttpGuardOptions): GuardedHandler;
  wrap(handler: McpHandler, options: HttpGuardOptions = {}): GuardedHandler {
    return guardHandler(servicesOf(this), handler, options);
  }

  /** Guards a connection, such as stdio, whose client cannot sign. The guard signs for it, and says so in each ECT. */
  connect(options: ConnectionOptions): GuardedConnection {
    return new GuardedConnection(servicesOf(this), options);
  }

  /** Refuses new calls, and ends the open ones as interrupted. The store and the ledger stay open. */
  close(): Promise<void> {
    return servicesOf(this).close();
  }
}

export function servicesOf(guard: Guard): Services {
  const found = services.get(guard);
  requireOption(found, 'expected a Guard');
  return found;
}
