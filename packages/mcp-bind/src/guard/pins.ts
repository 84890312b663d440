// Holds a server to the definitions that a mandate pins: in its list, in its greeting, and before each call.
import type { Mandate } from '@actect/act';
import type { JsonObject, JsonValue } from '@actect/core';
import { asObject, quote } from '@actect/core/internal';
import { McpBindError } from '@actect/guard';
import { type Gate, inBackground } from '@actect/guard/internal';
import QuickLRU from 'quick-lru';
import { toolName } from '../wire/actions.js';
import {
  breaksPin,
  type Definition,
  hasPins,
  instructionsDefinition,
  isInstructions,
  toolDefinition,
} from '../wire/definition.js';
import { removeJson } from '../wire/json-edit.js';
import { ownReply, type ServerMessage } from '../wire/reply.js';
import { type Ask, newListingId, toolPages } from '../wire/tool-pages.js';
import { asRead, filterList, isToolGranted, listIn } from './disclosure.js';
import { type Listing, type Moment, ToolList, ToolLists, type View } from './tool-lists.js';

const MAX_LISTING_SECONDS = 30;
/**
 * How long a list is believed while the server says nothing. Without a session, a server tells of a change only those
 * who have subscribed, and over HTTP nothing shows that it has restarted.
 */
const LIST_SECONDS = { inSession: 60, otherwise: 5 };

/** What a transport knows of the server that a request will reach. */
export interface ToolSource {
  /** Names the view: the requests to which the server is taken to show the same tools. */
  readonly view: string;
  readonly isInSession: boolean;
  /** Resolves when the client's earlier messages are with the server. */
  readonly turn?: Promise<unknown>;
  /** Sends a request of the guard's own, and gives the reply. Without it, the guard has only the client's lists. */
  send?(request: string, id: string, signal: AbortSignal): Promise<JsonObject>;
}

/** What a call brings to a listing that it may have to begin. */
export interface Lister {
  /** Says whether the caller may use the server at all, and if so, how it introduces itself there. */
  prepare(): Promise<{ meta: JsonObject | undefined } | undefined>;
}

/** A page of a list, or a greeting, before anything was taken out of it. */
export interface Sighting {
  readonly definitions: readonly Definition[];
  /** By action, the digests that are now current. */
  readonly digests: ReadonlyMap<string, readonly string[]>;
  /** Whether `digests` has every tool, so that any other is gone. */
  readonly isWholeList: boolean;
}

/** A client's `tools/list`, as it was when it went to the server. */
export interface ListRequest {
  readonly view: View;
  readonly began: Moment;
  readonly cursor: JsonValue | undefined;
}

export class Pins {
  /** A home sets this, to keep the definitions that its guards see. It must not throw. */
  onSighting: ((sighting: Sighting) => void) | undefined;
  readonly lists: ToolLists;
  readonly #gate: Pick<Gate, 'settings' | 'report'>;
  readonly #underWay = new Set<AbortController>();
  readonly #told = new QuickLRU<string, true>({ maxSize: 1000 });

  constructor(gate: Pick<Gate, 'settings' | 'report'>) {
    this.#gate = gate;
    this.lists = new ToolLists(gate.settings.clock);
  }

  /** The digest of a tool's present definition. It rejects, with words for the agent, if the guard cannot learn it. */
  async digestOf(
    action: string,
    chain: readonly Mandate[],
    source: ToolSource,
    lister: Lister,
  ): Promise<string | undefined> {
    const listing = this.#usableListing(source) ?? (await this.#begin(source, lister));
    if (!listing) return undefined;
    const digest = (listing.whole ?? (await listing.list)).digestOf(action);
    this.#isChanged(chain, action, digest);
    return digest;
  }

  noteListRequest(view: string, cursor: JsonValue | undefined): ListRequest {
    return { view: this.lists.view(view), began: this.lists.now, cursor };
  }

  /** A page of the client's own list, less the tools that are not granted or have changed. */
  screenList(reply: ServerMessage, chain: readonly Mandate[], request: ListRequest): ServerMessage {
    const unchanged = this.#mattersTo(chain) ? this.#takePage(reply, chain, request) : [];
    if (this.#gate.settings.mode === 'observe') return reply;
    const keep = listIn(reply, 'tools').map(
      (tool, index) => isToolGranted(tool, chain) && unchanged[index] !== false,
    );
    return filterList(hasPins(chain) ? asRead(reply) : reply, 'tools', keep);
  }

  /** Learns from a page of the client's list, and says for each of its items whether the pins let it stay. */
  #takePage(
    reply: ServerMessage,
    chain: readonly Mandate[],
    { view, began, cursor }: ListRequest,
  ): boolean[] {
    const { tools, nextCursor } = asObject(reply.value.result);
    if (!Array.isArray(tools)) return [];
    const items = listIn(reply, 'tools').map(toolDefinition);
    const definitions = items.filter((definition) => definition !== undefined);
    if (!cursor) view.paging = { began, list: new ToolList() };
    const paging = !cursor || cursor === view.paging?.list.nextCursor ? view.paging : undefined;
    const list = paging?.list ?? new ToolList();
    list.add(definitions);
    list.nextCursor = nextCursor;

    const isWhole = paging !== undefined && !nextCursor && !list.isTooLong;
    const known = view.listing?.whole;
    if (isWhole) view.listing = { began: paging.began, list: Promise.resolve(list), whole: list };
    else if (definitions.some(({ action, digest }) => !known?.digests.get(action)?.includes(digest)))
      view.listing = undefined;
    if (paging && !nextCursor) view.paging = undefined;
    this.#sighted(definitions, list, isWhole);
    return items.map((item) => {
      // Past the limit, the list no longer notes what it is given.
      const digest = item && (list.isTooLong ? undefined : list.digestOf(item.action));
      return !item || !this.#isChanged(chain, item.action, digest);
    });
  }

  /** The reply to `initialize` or `server/discover`, less any instructions that are not the pinned ones. */
  screenGreeting(reply: ServerMessage, chain: readonly Mandate[]): ServerMessage {
    if (reply.value.result === undefined || !this.#mattersTo(chain)) return reply;
    const greeting = asObject(reply.value.result);
    const definition = instructionsDefinition(greeting);
    const { action, digest } = definition;
    this.onSighting?.({
      definitions: [definition],
      digests: new Map([[action, [digest]]]),
      isWholeList: false,
    });
    const members = this.#isChanged(chain, action, digest)
      ? Object.keys(greeting).filter(isInstructions)
      : [];
    if (this.#gate.settings.mode === 'observe' || !hasPins(chain)) return reply;
    const { text } = asRead(reply);
    return ownReply(members.reduce((left, member) => removeJson(left, ['result', member]), text));
  }

  /** Takes note of any message from the server. */
  hear({ value }: ServerMessage, view: string): void {
    if (value.method === 'notifications/tools/list_changed') this.lists.noteChange(view);
  }

  close(): void {
    for (const stop of this.#underWay) stop.abort(new Error('the guard is shutting down'));
  }

  /** Whether definitions are of use to anyone. If not, none is hashed. */
  #mattersTo(chain: readonly Mandate[]): boolean {
    return this.onSighting !== undefined || hasPins(chain);
  }

  #usableListing({ view, isInSession, send }: ToolSource): Listing | undefined {
    const maxAge = isInSession ? LIST_SECONDS.inSession : LIST_SECONDS.otherwise;
    const { listing } = this.lists.view(view);
    // A guard that cannot list has nothing better than the client's list, until that client hears of a change.
    return listing && (!send || this.lists.isFresh(listing, maxAge)) ? listing : undefined;
  }

  async #begin(source: ToolSource, lister: Lister): Promise<Listing | undefined> {
    await source.turn;
    const prepared = await lister.prepare();
    if (!prepared) return undefined;
    const shared = this.#usableListing(source);
    if (shared) return shared;
    const { send } = source;
    if (!send)
      throw new Error('this guard sees only what its client lists, so list the tools and call again');

    const view = this.lists.view(source.view);
    const listing: Listing = { began: this.lists.now, list: this.#list(send, prepared.meta) };
    view.listing = listing;
    listing.list.then(
      (whole) => Object.assign(listing, { whole }),
      (error) => {
        if (view.listing === listing) view.listing = undefined;
        this.#gate.report(error);
      },
    );
    return listing;
  }

  async #list(send: NonNullable<ToolSource['send']>, meta: JsonObject | undefined): Promise<ToolList> {
    const stop = new AbortController();
    const { signal } = stop;
    const stopped = new Promise<never>((_, reject) =>
      signal.addEventListener('abort', () => reject(signal.reason)),
    );
    const callOff = inBackground(MAX_LISTING_SECONDS, () =>
      stop.abort(new Error(`it took over ${MAX_LISTING_SECONDS} seconds`)),
    );
    const ask: Ask = (method, params) => {
      const id = newListingId();
      return Promise.race([
        stopped,
        send(JSON.stringify({ jsonrpc: '2.0', id, method, params }), id, signal),
      ]);
    };
    const list = new ToolList();
    this.#underWay.add(stop);
    try {
      for await (const tools of toolPages(ask, meta)) {
        const definitions = tools.flatMap((tool) => toolDefinition(tool) ?? []);
        list.add(definitions);
        list.assertWithinLimit();
        this.#sighted(definitions, list, false);
      }
      this.#sighted([], list, true);
      return list;
    } catch (cause) {
      if (cause instanceof McpBindError && cause.code === 'MCP_LOGIN_REQUIRED') throw cause;
      // The server's own words go to the operator alone, since no pin covers them.
      throw new McpBindError('MCP_UPSTREAM_FAILED', 'the server did not list its tools; try again later', {
        cause,
      });
    } finally {
      callOff();
      this.#underWay.delete(stop);
    }
  }

  #sighted(definitions: readonly Definition[], { digests }: ToolList, isWholeList: boolean): void {
    const onPage = () => new Map(definitions.map(({ action }) => [action, digests.get(action) ?? []]));
    this.onSighting?.({ definitions, digests: isWholeList ? digests : onPage(), isWholeList });
  }

  /** Says whether a digest breaks the chain's pins, and tells the operator once of each that does. */
  #isChanged(chain: readonly Mandate[], action: string, digest: string | undefined): boolean {
    if (!breaksPin(chain, action, digest)) return false;
    const key = JSON.stringify([chain[0]?.claims.jti, action, digest]);
    if (this.#told.has(key)) return true;
    this.#told.set(key, true);
    const tool = toolName(action);
    const change =
      tool === undefined
        ? "the server's instructions are not those"
        : digest === undefined
          ? `the server lists the tool ${quote(tool)} in two ways or not at all, and not in the one way`
          : `the definition of the tool ${quote(tool)} is not the one`;
    this.#gate.report(new McpBindError('MCP_TOOL_CHANGED', `${change} that the mandate pins`));
    return true;
  }
}
