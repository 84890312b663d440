// The guard's side of a held call: it tells a caller when its own waiting call is worth sending again.
import QuickLRU from 'quick-lru';
import { McpBindError } from '../errors.js';
import { checkStanding, quotaExceeded } from '../gate/admission.js';
import { type ActionCall, callDigest } from '../gate/approval-step.js';
import type { Chain } from '../gate/chains.js';
import { pause } from '../gate/timers.js';
import type { MandateWatcher } from '../gate/watcher.js';
import { MAX_WAIT_SECONDS } from '../limits.js';
import type { GuardSettings } from '../options.js';
import type { Refusal } from '../refusals.js';
import { withdraw } from '../state/kept-requests.js';
import {
  type ApprovalRow,
  getRow,
  PAUSE_KEY,
  type RowKey,
  refuseIfUnavailable,
  rowKeys,
} from '../state/rows.js';
import { identityOf, rootOf, type TokenId } from '../tokens/identity.js';

/** `changed`: nobody has answered, but the call is gone, its mandate has ended, or all calls are paused. */
export type WaitState = 'waiting' | 'answered' | 'changed';

/** The row's key is made from the caller's verified mandate, so nobody can name another's call. */
export interface OwnCall extends ActionCall {
  readonly chain: Chain;
  readonly approvalId: string;
  /** The size of the request that names the call, which stays in memory while it waits. */
  readonly bytes?: number;
}

/** An answer may come from any process, so the store is read again and again. */
const SECONDS_BETWEEN_LOOKS = { least: 0.25, most: 5 };
/** A row holds its call's arguments. One that is slow to read is read less often. */
const REST_FOR_EACH_SECOND_READ = 20;
/** A wait takes one place in its quota, and one more for each of these. */
const BYTES_FOR_A_PLACE = 1024 * 1024;
const MAX_REMEMBERED_REQUESTS = 10_000;

/** A wait writes nothing. All that follows from it is that the call is sent again, and decided like any other. */
export class Waits {
  readonly #settings: GuardSettings;
  readonly #watcher: MandateWatcher;
  /** The places that open waits take, by root mandate. */
  readonly #open = new Map<string, number>();
  readonly #seen = new QuickLRU<string, true>({ maxSize: MAX_REMEMBERED_REQUESTS });

  constructor(settings: GuardSettings, watcher: MandateWatcher) {
    this.#settings = settings;
    this.#watcher = watcher;
  }

  /** Remembers a request's ECT in memory alone, so that a copy of the request cannot fill its mandate's quota. */
  useUp(ect: TokenId): void {
    const identity = identityOf(ect);
    if (this.#seen.has(identity)) throw new McpBindError('MCP_REPLAY', 'the ECT has been used before');
    this.#seen.set(identity, true);
  }

  /** Resolves as soon as the call no longer waits, and otherwise after `seconds`. */
  async wait(call: OwnCall, seconds: number, signal?: AbortSignal): Promise<WaitState> {
    const key = this.#keyOf(call);
    let state = await this.#look(key, call);
    if (state !== 'waiting' || seconds === 0 || signal?.aborted) return state;

    const freePlaces = this.#takePlaces(call);
    const stop = new AbortController();
    const end = () => stop.abort();
    let lapse: Refusal | undefined;
    const unwatch = this.#watcher.watch(call.chain, (refusal) => {
      lapse = refusal;
      end();
    });
    const timer = setTimeout(end, Math.min(seconds, MAX_WAIT_SECONDS) * 1000);
    signal?.addEventListener('abort', end);
    try {
      const { least, most } = SECONDS_BETWEEN_LOOKS;
      for (let rest = least; state === 'waiting' && (await pause(rest, stop.signal)); ) {
        const began = performance.now();
        state = await this.#look(key, call);
        const secondsRead = (performance.now() - began) / 1000;
        rest = Math.min(most, Math.max(least, secondsRead * REST_FOR_EACH_SECOND_READ));
      }
    } finally {
      signal?.removeEventListener('abort', end);
      clearTimeout(timer);
      unwatch();
      freePlaces();
    }
    if (lapse?.code === 'MCP_GUARD_CLOSED') throw new McpBindError(lapse.code, lapse.reason);
    return lapse && state === 'waiting' ? 'changed' : state;
  }

  /** Removes the call, with any approval. A denial stays, or its caller could ask again at once. */
  async withdraw(call: OwnCall): Promise<void> {
    const { store, clock } = this.#settings;
    const key = this.#keyOf(call);
    const isOpen = (row?: ApprovalRow) => row?.id === call.approvalId && row.answer?.approved !== false;
    // Even a step that changes nothing is a write, which nobody may cause at will.
    if (!isOpen(getRow(await store.read([key], clock()).catch(refuseIfUnavailable), key))) return;
    await withdraw(store, key, rootOf(call.chain.links).identity, clock(), isOpen).catch(refuseIfUnavailable);
  }

  #keyOf(call: OwnCall): RowKey<ApprovalRow> {
    return rowKeys.approval(callDigest(this.#settings.audience, call.chain, call));
  }

  async #look(key: RowKey<ApprovalRow>, { chain, approvalId }: OwnCall): Promise<WaitState> {
    const { store, clock } = this.#settings;
    const rows = await store.read([key, PAUSE_KEY, ...chain.keys], clock()).catch(refuseIfUnavailable);
    const row = getRow(rows, key);
    if (row?.id !== approvalId) return 'changed';
    if (row.answer) return 'answered';
    return getRow(rows, PAUSE_KEY) || checkStanding(rows, chain) ? 'changed' : 'waiting';
  }

  #takePlaces({ chain, bytes = 0 }: OwnCall): () => void {
    const root = rootOf(chain.links).identity;
    const places = 1 + Math.floor(bytes / BYTES_FOR_A_PLACE);
    const { maxPending } = this.#settings.quotas;
    const taken = () => this.#open.get(root) ?? 0;
    if (taken() >= maxPending) throw quotaExceeded(`${maxPending} held calls`);
    this.#open.set(root, taken() + places);
    return () => void (taken() > places ? this.#open.set(root, taken() - places) : this.#open.delete(root));
  }
}
