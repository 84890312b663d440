import { digest } from '@actect/core';
import QuickLRU from 'quick-lru';
import type { RequestId } from '../wire/message.js';

const MAX_LINGERING = 10_000;

/** One subject's session, or one connection. Within it, a reply finds its request by id alone. */
export type Channel = string;

export function requestKey(channel: Channel, id: RequestId): string {
  const key = JSON.stringify([channel, id]);
  return key.length > 200 ? digest(key) : key;
}

/**
 * The requests that a server may yet answer. An id stays taken while it may, even after the call is
 * cancelled: a second request with that id would get the first one's result, unfiltered.
 */
export class RequestTable<Request extends object> {
  readonly #open = new Map<string, Request | 'reserved'>();
  readonly #lingering = new QuickLRU<string, Request>({ maxSize: MAX_LINGERING });
  /** Each request whose stream can be resumed, under the latest event on that stream. */
  readonly #byEvent = new QuickLRU<string, Request>({ maxSize: MAX_LINGERING });

  reserve(key: string): boolean {
    if (this.#open.has(key) || this.#lingering.has(key)) return false;
    this.#open.set(key, 'reserved');
    return true;
  }

  fill(key: string, request: Request): void {
    this.#open.set(key, request);
  }

  find(key: string): Request | undefined {
    const found = this.#open.get(key) ?? this.#lingering.get(key);
    return found === 'reserved' ? undefined : found;
  }

  findByEvent(eventKey: string): Request | undefined {
    return this.#byEvent.get(eventKey);
  }

  moveToEvent(request: Request, eventKey: string, previous: string | undefined): void {
    if (previous !== undefined) this.#byEvent.delete(previous);
    this.#byEvent.set(eventKey, request);
  }

  /** Frees the id, or with `lingering`, keeps it taken for as long as there is room. */
  release(key: string, lingering?: Request): void {
    this.#open.delete(key);
    if (lingering) this.#lingering.set(key, lingering);
    else this.#lingering.delete(key);
  }
}
