// `serve --all`: a set of servers that may change at any time, each at /NAME/mcp behind a guard of its own.
import { quote } from '@actect/core/internal';
import { within } from '../within.js';
import { problem, type Route, type Routes } from './gateway.js';
import {
  closeServer,
  type GuardedServer,
  guardedRoute,
  type RouteOptions,
  type SideEndpoint,
  sideRoute,
} from './routes.js';

/** Where the servers come from. An `Entry` says how one of them is to run. */
export interface ServerSource<Entry> {
  /** The servers by name. It gives the same map until they change, and rejects while they cannot be read. */
  latest(): Promise<ReadonlyMap<string, Entry>>;
  open(entry: Entry): Promise<AdjustableServer<Entry>>;
  /** Whether the change is more than `adjust` can take in. */
  needsRestart(before: Entry, after: Entry): boolean;
  /** Answers at /NAME/mandate. */
  mandates(name: string): SideEndpoint;
}

export interface AdjustableServer<Entry> extends GuardedServer {
  /** Is called before each request, with the same object until the entry changes. */
  adjust(entry: Entry): void;
}

export interface ServerSetOptions extends RouteOptions {
  /** Seconds for which the open calls of a replaced or removed server may go on. */
  readonly drainTimeout: number;
  note(message: string): void;
  describeError(error: unknown): string;
}

interface Slot<Entry> {
  entry: Entry;
  /** Gives nothing if the server could not be opened. It never rejects. */
  opening: Promise<{ server: AdjustableServer<Entry>; route: Route } | undefined>;
  state: 'opening' | 'open' | 'failed';
  /** Why it last failed. A failure that only repeats is not noted again. */
  failure?: string;
  readonly calls: Set<Promise<unknown>>;
}

/** How soon a change is noticed without a request, and a failed server is tried again. A request notices at once. */
const MS_BETWEEN_LOOKS = 1000;

/** The path of a server's MCP endpoint, from the gateway's root. */
export function pathOfServer(name: string): string {
  return `${encodeURIComponent(name)}/mcp`;
}

export class ServerSet<Entry> implements Routes {
  readonly hint = 'Each server is at /NAME/mcp';
  readonly #source: ServerSource<Entry>;
  readonly #options: ServerSetOptions;
  readonly #slots = new Map<string, Slot<Entry>>();
  readonly #leaving = new Set<Promise<void>>();
  readonly #timer = setInterval(() => this.#look(), MS_BETWEEN_LOOKS).unref();
  readonly #closed: Promise<NodeJS.Signals>;
  #close!: (signal: NodeJS.Signals) => void;
  #isClosed = false;
  #entries: ReadonlyMap<string, Entry> | undefined;
  #unreadable: string | undefined;

  private constructor(source: ServerSource<Entry>, options: ServerSetOptions) {
    this.#source = source;
    this.#options = options;
    this.#closed = new Promise((resolve) => {
      this.#close = resolve;
    });
  }

  /** `publicUrl` is that of the gateway's root, and ends with a slash. */
  static async open<Entry>(
    source: ServerSource<Entry>,
    options: ServerSetOptions,
  ): Promise<ServerSet<Entry>> {
    const set = new ServerSet(source, options);
    await set.#follow();
    return set;
  }

  get servers(): { entry: Entry; isOpen: boolean }[] {
    return [...this.#slots.values()].map(({ entry, state }) => ({ entry, isOpen: state === 'open' }));
  }

  find(method: string, received: string): Route | undefined {
    const { publicUrl, desk } = this.#options;
    const side = (endpoint: SideEndpoint, path: string) =>
      method === 'POST' ? sideRoute(endpoint, `/${path}`, publicUrl && new URL(path, publicUrl)) : undefined;
    // A proxy may pass on the public URL's path or take it off, so the root is at either.
    const roots = ['/', publicUrl?.pathname];
    if (roots.some((root) => received === `${root}oversight`)) return desk && side(desk, 'oversight');
    const [, root = '', segment = '', last] =
      /^(.*\/)([^/]+)\/(mcp|mandate|oversight)\/?$/.exec(received) ?? [];
    const name = roots.includes(root) ? decodeSegment(segment) : undefined;
    if (name === undefined) return undefined;
    if (last === 'mcp') return this.#routeTo(name);
    if (last === 'mandate') return side(this.#source.mandates(name), `${segment}/mandate`);
    return desk && this.#slots.has(name) ? side(desk, `${segment}/oversight`) : undefined;
  }

  /** Only what all servers share counts. Otherwise a load balancer would take them all away because one has failed. */
  async fault(): Promise<string | undefined> {
    if (!(await this.#follow())) return 'configuration unusable';
    const open = [...this.#slots.values()].filter(({ state }) => state === 'open');
    const faults = await Promise.all(open.map(async ({ opening }) => (await opening)?.server.opened.fault()));
    return faults.find(Boolean);
  }

  async close(signal: NodeJS.Signals): Promise<void> {
    this.#isClosed = true;
    clearInterval(this.#timer);
    this.#close(signal);
    for (const name of this.#slots.keys()) this.#retire(name);
    await Promise.all(this.#leaving);
  }

  #routeTo(name: string): Route {
    return async (request, visit) => {
      const unavailable = (what: string) =>
        problem(503, 'MCP_UPSTREAM_FAILED', `${what}; the gateway's log says why`);
      if (!(await this.#follow())) return unavailable('the configuration cannot be read');
      const slot = this.#slots.get(name);
      if (!slot) return problem(404, 'MCP_UPSTREAM_FAILED', `no server named ${quote(name)} is applied here`);
      const { finished } = visit;
      if (finished) slot.calls.add(finished);
      void finished?.then(() => slot.calls.delete(finished));
      const opened = await slot.opening;
      if (!opened) return unavailable('the server could not be started');
      opened.server.adjust(slot.entry);
      return opened.route(request, visit);
    };
  }

  async #look(): Promise<void> {
    if (!(await this.#follow())) return;
    for (const [name, slot] of this.#slots) if (slot.state === 'failed') this.#start(name, slot);
  }

  /** Takes in the latest entries, and says whether they could be read. It waits for no server. */
  async #follow(): Promise<boolean> {
    const { note, describeError } = this.#options;
    const entries = await this.#source.latest().catch((error) => {
      const reason = describeError(error);
      if (reason !== this.#unreadable) note(`every call is refused: ${reason}`);
      this.#unreadable = reason;
    });
    if (!entries) return false;
    this.#unreadable = undefined;
    if (entries === this.#entries || this.#isClosed) return true;
    this.#entries = entries;
    for (const [name, slot] of this.#slots) {
      const entry = entries.get(name);
      if (entry && !this.#source.needsRestart(slot.entry, entry)) slot.entry = entry;
      else {
        note(`${name}: ${entry ? 'changed, so it starts anew' : 'removed'}`);
        this.#retire(name);
      }
    }
    for (const [name, entry] of entries) {
      if (this.#slots.has(name)) continue;
      const slot: Slot<Entry> = {
        entry,
        opening: Promise.resolve(undefined),
        state: 'opening',
        calls: new Set(),
      };
      this.#slots.set(name, slot);
      this.#start(name, slot);
    }
    return true;
  }

  #start(name: string, slot: Slot<Entry>): void {
    const { note, describeError } = this.#options;
    slot.state = 'opening';
    slot.opening = this.#source.open(slot.entry).then(
      (server) => {
        slot.state = 'open';
        note(`${name}: served at /${pathOfServer(name)}`);
        return { server, route: guardedRoute(server) };
      },
      (error) => {
        const failure = describeError(error);
        if (failure !== slot.failure) note(`${name}: NOT served: ${failure}`);
        Object.assign(slot, { state: 'failed', failure });
        return undefined;
      },
    );
  }

  /** The server gets no new request from now on, and ends once its open calls have. */
  #retire(name: string): void {
    const { drainTimeout, note, describeError } = this.#options;
    const { opening, calls } = this.#slots.get(name) as Slot<Entry>;
    this.#slots.delete(name);
    const leave = async () => {
      await within(drainTimeout, Promise.race([this.#closed, Promise.all(calls)]));
      const opened = await opening;
      if (opened) await closeServer(opened.server, this.#isClosed ? await this.#closed : 'SIGTERM');
    };
    const leaving = leave()
      .catch((error) => note(`${name}: ${describeError(error)}`))
      .finally(() => this.#leaving.delete(leaving));
    this.#leaving.add(leaving);
  }
}

function decodeSegment(segment: string): string | undefined {
  try {
    return decodeURIComponent(segment);
  } catch {
    return undefined;
  }
}
