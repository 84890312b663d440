import { digest } from '@actect/core';
import { entryEvents } from './call.js';
import { LedgerError } from './errors.js';
import type { JEPEvent } from './event.js';
import type { Tail } from './tail.js';

export interface TokenEntry {
  readonly jti: string;
  readonly wid?: string | undefined;
  readonly token: string;
}

const VERSION = 1;
const ACTOR = 'jep-ledger';
const RECORD_TOOL = 'ledger.act_record';
const TOKEN_TOOL = 'ledger.ect';

/**
 * An archive as the `RecordLedger` of `@actect/act`, and as the level 3 ledger of `@actect/ect`. Its
 * first use verifies the whole archive, and it keeps an index of the tokens in memory.
 */
export class TokenLedger {
  readonly #host: Tail;
  readonly #records = new Map<string, TokenEntry>();
  readonly #workflows = new Map<string | undefined, TokenEntry[]>();
  readonly #tokenDigests = new Set<string>();
  /** The latest append of each `jti` in flight. Two in one batch would not see each other. */
  readonly #appending = new Map<string, Promise<unknown>>();

  constructor(host: Tail) {
    this.#host = host;
    host.watch((event) => this.#index(event), 'start');
  }

  /** Stores an ACT record and gives its event's sequence, or `undefined` if the `jti` is already there. */
  async append({ jti, wid, token }: TokenEntry): Promise<number | undefined> {
    assertStrings(jti, wid ?? '', token);
    const events = entryEvents({
      actor: ACTOR,
      tool_name: RECORD_TOOL,
      metadata: { version: VERSION, jti, wid, token },
    });
    const write = () => this.#host.appendIf(events, () => !this.#records.has(jti));
    const written = this.#appending.get(jti)?.then(write, write) ?? write();
    this.#appending.set(jti, written);
    try {
      return (await written).at(-1)?.sequence;
    } finally {
      if (this.#appending.get(jti) === written) this.#appending.delete(jti);
    }
  }

  async get(jti: string): Promise<TokenEntry | undefined> {
    await this.#host.catchUp({ readSeal: true });
    return this.#records.get(jti);
  }

  /** A workflow's ACT records, in the order of their appending. */
  async list(wid: string): Promise<TokenEntry[]> {
    await this.#host.catchUp({ readSeal: true });
    return [...(this.#workflows.get(wid) ?? [])];
  }

  /** Stores an ECT, and resolves with the event that holds it, for which `proveEvents` can make a proof. */
  async recordToken(token: string): Promise<JEPEvent> {
    assertStrings(token);
    const events = entryEvents({
      actor: ACTOR,
      tool_name: TOKEN_TOOL,
      metadata: { version: VERSION, token },
    });
    return (await this.#host.appendIf(events, () => true)).at(-1) as JEPEvent;
  }

  /** Whether exactly this ECT is in the chain. */
  async hasToken(token: string): Promise<boolean> {
    await this.#host.catchUp({ readSeal: true });
    return this.#tokenDigests.has(digest(token));
  }

  #index({ actor, tool_name: tool, metadata }: JEPEvent): void {
    const { version, jti, wid, token } = metadata;
    if (actor !== ACTOR || version !== VERSION || typeof token !== 'string') return;
    if (tool === TOKEN_TOOL) this.#tokenDigests.add(digest(token));
    if (tool !== RECORD_TOOL || typeof jti !== 'string' || this.#records.has(jti)) return;
    const entry = Object.freeze({ jti, wid: typeof wid === 'string' ? wid : undefined, token });
    const workflow = this.#workflows.get(entry.wid) ?? [];
    workflow.push(entry);
    this.#workflows.set(entry.wid, workflow);
    this.#records.set(jti, entry);
  }
}

/** Anything else would be stored, and then never found. */
function assertStrings(...values: unknown[]): void {
  if (values.some((value) => typeof value !== 'string')) {
    throw new LedgerError('LEDGER_INVALID_RECORD', 'a token, its jti and its wid must be strings');
  }
}
