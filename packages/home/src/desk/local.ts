import type { JsonObject, JsonValue } from '@actect/core';
import { systemClock } from '@actect/core/internal';
import type { PendingApproval } from '@actect/guard';
import { type Projection, waitingCalls } from '@actect/guard/internal';
import { codeOf, usageError } from '../errors.js';
import type { Home } from '../home.js';
import { hasMandates, type KnownMandate, mandatesIn } from '../known-mandates.js';
import { decodeChain } from '../mandate-file.js';
import { submitAnswer, submitRevocation } from '../oversight.js';
import { submitDirectiveIn } from '../restrictions.js';
import { hasState, openState } from '../state.js';
import { readToken } from '../tokens.js';
import type { Desk, Viewer } from './desk.js';

/** A home's own desk, at which everything can be seen. It keeps the home's state open. */
export class LocalDesk implements Desk {
  readonly #home: Home;
  #state: Promise<Projection> | undefined;

  constructor(home: Home) {
    this.#home = home;
  }

  async pending(): Promise<PendingApproval[]> {
    return hasState(this.#home) ? this.use((state) => waitingCalls(state, Math.floor(systemClock()))) : [];
  }

  async mandates(): Promise<KnownMandate[]> {
    return hasMandates(this.#home) ? this.use((state) => mandatesIn(this.#home, state)) : [];
  }

  async submit([token = '', ...chain]: readonly string[]): Promise<void> {
    const { kind, claims } = readToken(token);
    if (kind === 'revocation' && chain.length > 0)
      return submitRevocation(this.#home, token, decodeChain(chain));
    if (kind === 'approval' && chain.length === 0) return submitAnswer(this.#home, String(claims.aud), token);
    if (kind === 'directive' && chain.length === 0) return submitDirectiveIn(this.#home, token);
    throw usageError('that is not what "approve", "deny", "revoke", "pause", "resume" or "marks" sign');
  }

  async look(query: JsonObject, viewer?: Viewer): Promise<JsonValue> {
    const { look } = await import('./look.js');
    return this.use((state) => look(this.#home, state, query, viewer));
  }

  /** Runs `work` on the open state. A ledger that fails is opened anew next time, as `recover` may have replaced it. */
  async use<Result>(work: (state: Projection) => Promise<Result>): Promise<Result> {
    this.#state ??= openState(this.#home);
    const opening = this.#state;
    let state: Projection | undefined;
    try {
      state = await opening;
      return await work(state);
    } catch (error) {
      if (this.#state === opening && (!state || codeOf(error) === 'MCP_LEDGER_UNAVAILABLE'))
        await this.close().catch(() => {});
      throw error;
    }
  }

  async close(): Promise<void> {
    const opening = this.#state;
    this.#state = undefined;
    await opening?.then(
      (state) => state.close(),
      () => {},
    );
  }
}
