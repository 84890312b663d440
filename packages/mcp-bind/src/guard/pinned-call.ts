// Finds the definition of the tool that a call names. That comes before the store's step, and so before its checks.
import { asObject } from '@actect/core/internal';
import type { Refusal } from '@actect/guard';
import { checkStanding, getRow, refuseIfUnavailable, rowKeys } from '@actect/guard/internal';
import { introductionIn } from '../wire/tool-pages.js';
import type { AuthenticRequest } from './authentication.js';
import { forServer } from './disclosure.js';
import type { Lister, ToolSource } from './pins.js';
import type { Services } from './services.js';

export class PinnedCall implements Lister {
  readonly #services: Services;
  readonly #request: AuthenticRequest;
  readonly #source: ToolSource;
  /** Why the definition could not be learned, if it could not. */
  #obstacle: Error | undefined;

  constructor(services: Services, request: AuthenticRequest, source: ToolSource) {
    this.#services = services;
    this.#request = request;
    this.#source = source;
  }

  async findDefinition(): Promise<string | undefined> {
    const { call, chain } = this.#request;
    try {
      return await this.#services.pins.digestOf(call.action, chain.mandate.chain, this.#source, this);
    } catch (error) {
      this.#obstacle = error as Error;
      return undefined;
    }
  }

  /** Tells the agent the cause if the tool is refused only because the guard could not see it. */
  explain(refusal: Refusal): Refusal {
    if (refusal.code !== 'MCP_TOOL_CHANGED' || !this.#obstacle) return refusal;
    return { ...refusal, reason: `the tool's pin could not be checked: ${this.#obstacle.message}` };
  }

  /** Nothing is sent to the server under a revoked mandate, or in a session that is not the caller's. */
  async prepare() {
    const { store, audience, mode } = this.#services.settings;
    const { arrival, chain, message, now } = this.#request;
    const { session } = arrival;
    const subject = chain.mandate.claims.sub;
    const sessionKeys = session === undefined ? [] : [rowKeys.session(audience, session)];
    const rows = await store.read([...chain.keys, ...sessionKeys], now).catch(refuseIfUnavailable);
    if (checkStanding(rows, chain) || sessionKeys.some((key) => getRow(rows, key)?.subject !== subject))
      return undefined;
    if (session !== undefined && arrival.hasSession?.(session, subject) === false) return undefined;

    const meta = message?.kind === 'request' ? introductionIn(message.meta) : undefined;
    if (!meta) return { meta };
    const params = { _meta: meta };
    const listing = { kind: 'request', id: 0, method: 'tools/list', params, meta } as const;
    const sent = forServer(JSON.stringify({ params }), listing, chain.mandate.chain, mode);
    return { meta: asObject(JSON.parse(sent).params._meta) };
  }
}
