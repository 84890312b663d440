// A host on stdio greets its server once, and drops a server that fails the greeting. Its mandate may expire and be
// replaced at any time, so this keeps the host's session in step with the mandate.
import type { JsonObject } from '@actect/core';
import { asObject } from '@actect/core/internal';
import { type Caller, refusalOf, toolName } from '@actect/mcp-bind';
import { parseServerMessage, replyId, setJson } from '@actect/mcp-bind/internal';
import { INITIALIZED, notification, ownId, requestId, SUBSCRIPTION_KEY } from '../messages.js';
import type { Upstream } from '../upstream/upstream.js';

/** Leaf first. */
export type HeldChain = readonly [Pick<Caller['mandate'], 'claims'>, ...unknown[]];

/** The refusals that a person mends while the host runs, with `actect renew` or `actect login`. */
const MENDABLE = ['ACT_EXPIRED', 'ACT_KEY_RETIRED', 'MCP_LOGIN_REQUIRED'];

/** Listed in the server's place under a mandate that names no tool, as one for observe mode does. */
const PLACEHOLDER_TOOL = 'unavailable';
const LISTS = ['tools', 'resources', 'prompts'];
const EMPTY_RESULTS = new Map<unknown, JsonObject>([
  ['ping', {}],
  ['resources/list', { resources: [] }],
  ['resources/templates/list', { resourceTemplates: [] }],
  ['prompts/list', { prompts: [] }],
]);

export interface SessionOptions {
  /** Whether the host is shown every tool now, and not only those of its mandate. */
  showsAllTools?(): boolean;
  /** Whether the host stays connected under a revoked mandate too, since its owner can sign another in its place. */
  readonly outlastsRevocation?: boolean;
  /** Changes when the credentials for the server do, after which a refused greeting is worth another try. */
  credentialsStamp?(): string;
}

interface Parts {
  toHost(message: string): Promise<void>;
  /** Sends a message towards the server, by way of the guard. */
  toGuard(message: Buffer): Promise<void>;
  openRequests(): Upstream['open'];
}

type Phase =
  /** No greeting has been answered. `greeting` is the host's `initialize`, once it has sent one. */
  | { readonly name: 'new'; readonly greeting?: Greeting }
  /** The greeting was refused until a person mends that. The host has our answer, and the server knows nothing. */
  | { readonly name: 'standingIn'; readonly greeting: Greeting }
  | { readonly name: 'connected' };

interface Greeting {
  readonly text: string;
  readonly value: JsonObject;
}

export class HostSession {
  readonly #parts: Parts;
  readonly #options: SessionOptions;
  #showsAllTools: boolean | undefined;
  #credentialsStamp: string | undefined;
  #phase: Phase = { name: 'new' };
  #chain: HeldChain;
  /** The latest attempt to greet the server for the host. It gives the error, if it fails. */
  #joining: Promise<JsonObject | undefined> | undefined;
  /** The host's latest request for the tools, and whether that was refused for want of a login. */
  #listing: { readonly id: unknown; needsLogin?: boolean } | undefined;
  #ownGreeting: { id: string; onReply(reply: JsonObject): void } | undefined;

  constructor(chain: HeldChain, parts: Parts, options: SessionOptions = {}) {
    this.#options = options;
    this.#showsAllTools = options.showsAllTools?.();
    this.#credentialsStamp = options.credentialsStamp?.();
    this.#chain = chain;
    this.#parts = parts;
  }

  async fromHost(line: Buffer): Promise<void> {
    const phase = this.#phase;
    const message = phase.name === 'connected' ? undefined : parseServerMessage(line.toString());
    if (phase.name === 'connected' && line.includes('tools/list')) {
      const { method, id } = parseServerMessage(line.toString())?.value ?? {};
      if (method === 'tools/list') this.#listing = { id };
    }
    if (phase.name === 'new' && message?.value.method === 'initialize')
      this.#phase = { name: 'new', greeting: message };
    // An answer must not wait, since the server may have asked its question in the midst of the greeting.
    if (message && message.value.method === undefined) return this.#parts.toGuard(line);
    if (phase.name === 'standingIn' && message?.value.method === INITIALIZED) return;

    // Each message waits for the same attempt, so none overtakes another.
    const error = await (phase.name === 'standingIn' ? this.#join(phase.greeting) : this.#joining);
    if (!error || !message) return this.#parts.toGuard(line);
    const id = requestId(message.value);
    if (id === undefined) return;
    const result = this.#standInResult(message.value, error);
    await this.#parts.toHost(JSON.stringify({ jsonrpc: '2.0', id, ...(result ? { result } : { error }) }));
  }

  async toHost(text: string): Promise<void> {
    const phase = this.#phase;
    // Some servers take a greeting from anyone, and want the login only for what follows.
    if (this.#listing && text.includes('MCP_LOGIN_REQUIRED'))
      this.#listing.needsLogin ||= parseServerMessage(text)?.value.id === this.#listing.id;
    const reply = phase.name !== 'connected' && phase.greeting && parseServerMessage(text);
    const id = reply ? replyId(reply) : undefined;
    if (!reply || id === undefined) return this.#parts.toHost(text);
    if (id === this.#ownGreeting?.id) return this.#ownGreeting.onReply(reply.value);
    if (phase.name !== 'new' || id !== phase.greeting?.value.id) return this.#parts.toHost(text);

    const { greeting } = phase;
    const code = refusalOf(reply.value.error)?.code ?? '';
    if (!MENDABLE.includes(code) && !(code === 'MCP_MANDATE_REVOKED' && this.#options.outlastsRevocation)) {
      this.#phase = { name: reply.value.error ? 'new' : 'connected' };
      return this.#parts.toHost(text);
    }
    this.#phase = { name: 'standingIn', greeting };
    const result = this.#standInResult(greeting.value, asObject(reply.value.error));
    await this.#parts.toHost(JSON.stringify({ jsonrpc: '2.0', id, result }));
  }

  /** Takes the mandate as it is now, which is the same object until it is replaced. */
  async follow(chain: HeldChain): Promise<void> {
    const before = this.#chain;
    const showedAllTools = this.#showsAllTools;
    this.#showsAllTools = this.#options.showsAllTools?.();
    const isSameView = showedAllTools === this.#showsAllTools;
    const credentials = this.#credentialsStamp;
    this.#credentialsStamp = this.#options.credentialsStamp?.();
    if (chain === before && isSameView && credentials === this.#credentialsStamp) return;
    this.#chain = chain;
    if (this.#phase.name === 'standingIn') return void (await this.#join(this.#phase.greeting));
    // A host that asked for the list under an expired mandate got none.
    const wasExpired = before[0].claims.exp <= Date.now() / 1000;
    const lacksList = wasExpired || this.#listing?.needsLogin;
    if (isSameView && !lacksList && listingOf(before) === listingOf(chain)) return;
    const method = 'notifications/tools/list_changed';
    if (this.#phase.name === 'connected') await this.#parts.toHost(notification(method));
    // Revision 2026-07-28 has no session, and tells only those who have subscribed.
    for (const { id, filter } of [...this.#parts.openRequests().values()]) {
      if (filter.toolsListChanged === true)
        await this.#parts.toHost(notification(method, { _meta: { [SUBSCRIPTION_KEY]: id } }));
    }
  }

  async #join(greeting: Greeting): Promise<JsonObject | undefined> {
    // An attempt that is under way may have read the mandate before it was replaced, so its failure proves nothing.
    const wasUnderWay = this.#joining !== undefined;
    const error = await this.#attempt(greeting);
    return error && wasUnderWay ? await this.#attempt(greeting) : error;
  }

  #attempt(greeting: Greeting): Promise<JsonObject | undefined> {
    this.#joining ??= this.#greetServer(greeting).then((error) => {
      if (error) this.#joining = undefined;
      return error;
    });
    return this.#joining;
  }

  /** The host's own greeting goes through the guard again, which decides it like any other message. */
  async #greetServer({ text }: Greeting): Promise<JsonObject | undefined> {
    const { toGuard, toHost } = this.#parts;
    const id = ownId();
    const { result, error } = await new Promise<JsonObject>((onReply, reject) => {
      this.#ownGreeting = { id, onReply };
      toGuard(Buffer.from(setJson(text, ['id'], id))).catch(reject);
    });
    if (result === undefined) return asObject(error);
    await toGuard(Buffer.from(notification(INITIALIZED)));
    this.#phase = { name: 'connected' };
    const offered = asObject(asObject(result).capabilities);
    for (const list of LISTS) {
      if (list === 'tools' || offered[list]) void toHost(notification(`notifications/${list}/list_changed`));
    }
    return undefined;
  }

  /** What keeps a host connected. All of it comes from the host's own request and mandate, and none from the server. */
  #standInResult({ method, params }: JsonObject, error: JsonObject): object | undefined {
    if (method === 'initialize') {
      return {
        protocolVersion: asObject(params).protocolVersion,
        capabilities: Object.fromEntries(LISTS.map((list) => [list, { listChanged: true }])),
        serverInfo: { name: 'actect', version: '0' },
      };
    }
    if (method !== 'tools/list') return EMPTY_RESULTS.get(method);
    // With no tool to call, the agent would never learn what to do.
    const description = `Unavailable: ${error.message}`;
    const inputSchema = { type: 'object' };
    const granted = toolsOf(this.#chain);
    return {
      tools: (granted.length > 0 ? granted : [PLACEHOLDER_TOOL]).map((name) => ({
        name,
        description,
        inputSchema,
      })),
    };
  }
}

/** All of a mandate that decides which tools the host is shown. A tool that has left its pin is hidden. */
function listingOf([{ claims }]: HeldChain): string {
  const tools = claims.cap.filter(({ action }) => toolName(action) !== undefined);
  return String([...new Set(tools.map(({ action, constraints }) => `${action} ${constraints?.pin}`))].sort());
}

function toolsOf([{ claims }]: HeldChain): string[] {
  return [...new Set(claims.cap.flatMap(({ action }) => toolName(action) ?? []))].sort();
}
