// What the guard knows of a server's tools, so that a pinned call need not ask the server each time.
import type { Clock, JsonValue } from '@actect/core';
import QuickLRU from 'quick-lru';
import { type Definition, NO_DIGEST } from '../wire/definition.js';

const MAX_VIEWS = 1000;
const MAX_TOOLS = 10_000;

/** The digests on the pages of one list, by action. A name that is listed twice may have two. */
export class ToolList {
  readonly digests = new Map<string, string[]>();
  /** The cursor that asks for the page after those that were added. */
  nextCursor: JsonValue | undefined;
  #size = 0;

  /** A list past the limit is incomplete, and says nothing of any tool. */
  get isTooLong(): boolean {
    return this.#size > MAX_TOOLS;
  }

  add(definitions: readonly Definition[]): void {
    for (const { action, digest } of definitions) {
      if (++this.#size > MAX_TOOLS) return;
      const known = this.digests.get(action) ?? [];
      // Two are enough to show that the server disagrees with itself.
      if (known.length < 2 && !known.includes(digest)) this.digests.set(action, [...known, digest]);
    }
  }

  /** A tool with two definitions has none, since nobody can tell which of them a call would reach. */
  digestOf(action: string): string | undefined {
    const digests = this.digests.get(action);
    return digests?.length === 1 && digests[0] !== NO_DIGEST ? digests[0] : undefined;
  }

  assertWithinLimit(): void {
    if (this.isTooLong) throw new Error(`its list has over ${MAX_TOOLS} tools`);
  }
}

/** When a listing began: by the clock, and by the count of the changes that the guard had heard of. */
export interface Moment {
  readonly time: number;
  readonly changes: number;
}

export interface Listing {
  readonly began: Moment;
  readonly list: Promise<ToolList>;
  /** The list, once its last page has come. */
  whole?: ToolList;
}

/** A server may show each session other tools. A view is what one session, or one agent without a session, is shown. */
export interface View {
  /** The latest listing, which concurrent calls share while it is under way. */
  listing?: Listing;
  /** The pages that the client has fetched so far of a list of its own. */
  paging?: { readonly began: Moment; readonly list: ToolList };
}

export class ToolLists {
  readonly #clock: Clock;
  readonly #views = new QuickLRU<string, View>({ maxSize: MAX_VIEWS });
  #changes = 0;

  constructor(clock: Clock) {
    this.#clock = clock;
  }

  get now(): Moment {
    return { time: this.#clock(), changes: this.#changes };
  }

  view(key: string): View {
    const view = this.#views.get(key) ?? {};
    this.#views.set(key, view);
    return view;
  }

  /** Whether a listing is younger than `seconds`, and no view has had word of a change since it began. */
  isFresh({ began, whole }: Listing, seconds: number): boolean {
    const { time, changes } = this.now;
    return began.changes === changes && (!whole || Math.abs(time - began.time) < seconds);
  }

  forget(key: string): void {
    this.#views.delete(key);
  }

  /** A server tells only the sessions that listen, so word in one view makes every list stale. */
  noteChange(key: string): void {
    this.forget(key);
    this.#changes++;
  }
}
