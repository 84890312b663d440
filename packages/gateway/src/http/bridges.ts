// Gives each session a server process of its own. A caller without a session gets one for its mandate.

import type { JsonObject } from '@actect/core';
import { identityOf } from '@actect/guard/internal';
import { type Caller, callerOf, McpBindError, type McpHandler } from '@actect/mcp-bind';
import { ownRevision, requestId, SESSION_FIELD } from '../messages.js';
import { MirroredFields } from '../mirrored-fields.js';
import { type Reporter, upstreamFailed } from '../report.js';
import type { OpenUpstream } from '../upstream/upstream.js';
import { Bridge } from './bridge.js';
import { type Backend, problem } from './gateway.js';

export interface BridgeLimits {
  readonly reporter: Reporter;
  readonly maxSessions: number;
  readonly maxSessionsPerAgent: number;
  readonly idleTimeout: number;
}

interface Slot {
  readonly subject: string;
  readonly starting: Promise<Bridge>;
  bridge?: Bridge;
}

export class Bridges implements Backend {
  readonly #openUpstream: OpenUpstream;
  readonly #limits: BridgeLimits;
  readonly #byKey = new Map<string, Slot>();
  /** Every process, with those that are on their way out. */
  readonly #slots = new Set<Slot>();
  #starts = 0;

  constructor(openUpstream: OpenUpstream, limits: BridgeLimits) {
    this.#openUpstream = openUpstream;
    this.#limits = limits;
  }

  readonly handle: McpHandler = async (request, { authInfo, parsedBody }) => {
    const caller = callerOf(authInfo) as Caller;
    const value = parsedBody as JsonObject | undefined;
    const text = await request.text();
    const sessionId = request.headers.get(SESSION_FIELD);
    if (value?.method === 'initialize') {
      const fresh = crypto.randomUUID();
      return (await this.#start(sessionKey(caller.subject, fresh), caller, fresh)).post(request, text, value);
    }
    if (sessionId !== null) {
      const bridge = this.#find(sessionKey(caller.subject, sessionId))?.bridge;
      if (!bridge) return problem(404, 'MCP_SESSION_UNKNOWN', 'the session has ended; begin another');
      if (value) return bridge.post(request, text, value);
      if (request.method === 'GET') return bridge.listen();
      void bridge.close();
      return new Response(null, { status: 200 });
    }

    if (!value)
      return problem(405, 'MCP_HTTP_METHOD', 'without a session there is only POST', { allow: 'POST' });
    // It could be about any request of this caller's, so it is about none.
    if (requestId(value) === undefined) return new Response(null, { status: 202 });
    if (ownRevision(value) === undefined) {
      return problem(400, 'MCP_MESSAGE_MALFORMED', 'the request needs a session, which "initialize" opens');
    }
    const key = mandateKey(caller.mandate.claims);
    const bridge = await (this.#find(key)?.starting ?? this.#start(key, caller, undefined));
    return bridge.post(request, text, value);
  };

  /** Runs before the call is charged, with the schemas known so far. The bridge checks again once it has them all. */
  readonly checkFields: Backend['checkFields'] = (request, fields, mandate) => {
    if (fields.has(SESSION_FIELD) || request.method === 'initialize') return;
    const known = this.#find(mandateKey(mandate))?.bridge?.fields ?? new MirroredFields();
    const mismatch = known.mismatch(request, fields);
    if (mismatch) throw mismatch;
  };

  readonly hasSession = (id: string, subject: string) => this.#find(sessionKey(subject, id)) !== undefined;

  /** A process that is yet to start has a version too, which lasts until the next start. */
  readonly toolsVersion: Backend['toolsVersion'] = (session, mandate) => {
    const key = session === undefined ? mandateKey(mandate) : sessionKey(mandate.sub, session);
    return this.#find(key)?.bridge?.toolsVersion ?? `before start ${this.#starts}`;
  };

  async close(signal: NodeJS.Signals): Promise<void> {
    await Promise.allSettled([...this.#slots].map(async ({ starting }) => (await starting).close(signal)));
  }

  #find(key: string): Slot | undefined {
    const slot = this.#byKey.get(key);
    return slot?.bridge?.isClosing ? undefined : slot;
  }

  #start(key: string, { subject }: Caller, sessionId: string | undefined): Promise<Bridge> {
    const room = this.#makeRoom(subject);
    const forget = () => {
      this.#slots.delete(slot);
      if (this.#byKey.get(key) === slot) this.#byKey.delete(key);
    };
    const start = async () => {
      try {
        await room;
        slot.bridge = await Bridge.open(this.#openUpstream, { ...this.#limits, sessionId });
        this.#starts++;
        void slot.bridge.ended.then(forget);
        return slot.bridge;
      } catch (error) {
        forget();
        this.#limits.reporter.noteError(error);
        throw upstreamFailed("the server could not be started; the gateway's log says why");
      }
    };
    const slot: Slot = { subject, starting: start() };
    this.#slots.add(slot);
    this.#byKey.set(key, slot);
    return slot.starting;
  }

  /** Clients often leave without a word, so an agent at the limit gives up its own longest idle process. */
  #makeRoom(subject: string): Promise<unknown> | undefined {
    const { maxSessions, maxSessionsPerAgent, reporter } = this.#limits;
    const live = [...this.#slots].filter(({ bridge }) => !bridge?.isClosing);
    const own = live.filter((slot) => slot.subject === subject);
    const leaving = [...this.#slots].flatMap(({ bridge }) => (bridge?.isClosing ? bridge.ended : []));
    if (live.length < maxSessions && own.length < maxSessionsPerAgent) {
      return this.#slots.size < maxSessions ? undefined : Promise.race(leaving);
    }
    const [oldest] = own
      .flatMap(({ bridge }) => (bridge?.idleSince === undefined ? [] : bridge))
      .sort((left, right) => (left.idleSince as number) - (right.idleSince as number));
    if (oldest) return oldest.close();
    const limit =
      own.length < maxSessionsPerAgent
        ? `${maxSessions} (${reporter.nameOf('maxSessions')})`
        : `${maxSessionsPerAgent} for one agent (${reporter.nameOf('maxSessionsPerAgent')})`;
    throw new McpBindError(
      'MCP_QUOTA_EXCEEDED',
      `the gateway's sessions are at their limit of ${limit}; end one, or try later`,
    );
  }
}

function mandateKey(claims: Caller['mandate']['claims']): string {
  return JSON.stringify(['mandate', claims.sub, identityOf(claims)]);
}

function sessionKey(subject: string, sessionId: string): string {
  return JSON.stringify(['session', subject, sessionId]);
}
