// Signatures are much of an audit's work, and an ECT's depends on nothing that came before it. So a ledger's
// are verified on other threads a little ahead of the checks, which still see every event in order.
import type { KeyResolver, OwnedKey } from '@actect/core';
import { inBackground, isJsonObject } from '@actect/core/internal';
import { verifyCallToken } from '@actect/guard/internal';
import type { JEPEvent } from '@actect/jep-ledger';
import type { ListedTrust } from '../trust.js';

export type VerifiedToken = Awaited<ReturnType<typeof verifyCallToken>>;

/** Twice this many events wait at most. */
const BATCH_SIZE = 64;

export class Lookahead {
  /** By the evidence that holds the token. */
  readonly #begun = new Map<object, Promise<VerifiedToken>>();
  readonly #keys: KeyResolver;
  readonly #clockTolerance: number;

  private constructor(keys: KeyResolver, clockTolerance: number) {
    this.#keys = keys;
    this.#clockTolerance = clockTolerance;
  }

  static async create({ keyring, keys }: ListedTrust, clockTolerance: number): Promise<Lookahead> {
    const twins = new Map<OwnedKey | undefined, OwnedKey>();
    for (const owned of keyring) twins.set(owned, { ...owned, key: await inBackground(owned.key) });
    const resolve: KeyResolver['resolve'] = async (query) => {
      const found = await keys.resolve(query);
      return twins.get(found) ?? found;
    };
    return new Lookahead({ resolve }, clockTolerance);
  }

  begunFor(evidence: object): Promise<VerifiedToken> | undefined {
    return this.#begun.get(evidence);
  }

  /** Passes each event on to `take`, late but in order. */
  queue(take: (event: JEPEvent, line: number) => Promise<void> | undefined) {
    const waiting: { event: JEPEvent; line: number }[] = [];
    const release = async (count: number) => {
      for (const { event, line } of waiting.splice(0, count)) {
        const pending = take(event, line);
        if (pending) await pending;
        this.#begun.delete(event.metadata.actect as object);
      }
    };
    return {
      add: (event: JEPEvent, line: number) => {
        this.#begin(event.metadata.actect);
        return waiting.push({ event, line }) === 2 * BATCH_SIZE ? release(BATCH_SIZE) : undefined;
      },
      drain: () => release(waiting.length),
    };
  }

  /** The evidence's shape is checked in its turn. Whatever is not begun here is verified then. */
  #begin(evidence: unknown): void {
    if (!isJsonObject(evidence) || evidence.wit !== undefined) return;
    const { kind, time: now } = evidence;
    if (kind !== 'decision' && kind !== 'ect') return;
    const token = kind === 'decision' ? evidence.ect : evidence.token;
    const audience = kind === 'decision' ? evidence.audience : 'unchecked';
    if (typeof token !== 'string' || typeof audience !== 'string' || typeof now !== 'number') return;
    const verifying = verifyCallToken(token, this.#keys, {
      audience,
      now,
      clockTolerance: this.#clockTolerance,
    });
    // A refusal is reported in the token's turn.
    verifying.catch(() => {});
    this.#begun.set(evidence, verifying);
  }
}
