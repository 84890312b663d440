// The front for a host that speaks stdio. `actect guard` puts a guard between it and the upstream, and `connect` none.
import type { Readable, Writable } from 'node:stream';
import type { ActectError } from '@actect/core';
import { type ConnectionOptions, deriveCall } from '@actect/mcp-bind';
import { errorReply, parseServerMessage, type RequestId } from '@actect/mcp-bind/internal';
import { requestId } from '../messages.js';
import { GatewayError, type Reporter } from '../report.js';
import { type OpenUpstream, SECONDS_TO_LEAVE } from '../upstream/upstream.js';
import { within } from '../within.js';
import { type HeldChain, HostSession, type SessionOptions } from './host-session.js';
import { OversizedLine, readLines, writeLine } from './lines.js';
import { Window } from './window.js';

type Ends = Pick<ConnectionOptions, 'toClient' | 'toServer'>;

/** What stands between the host and the upstream. `Guard.connect` gives one. */
interface Connection {
  fromClient(line: Buffer): Promise<void>;
  fromServer(text: string): Promise<void>;
  abandon(id: RequestId, reason: string, code: string): Promise<void>;
  releaseHeld?(): Promise<unknown>;
  close(reason: string): Promise<void>;
}

export interface StdioOptions extends SessionOptions {
  readonly input: Readable;
  readonly output: Writable;
  /** Resolves with the signal to pass on, when the relay is to stop at once. */
  readonly stopping: Promise<NodeJS.Signals>;
  readonly maxMessageBytes: number;
  readonly reporter: Reporter;
  /** The mandate under which the host acts. It gives the same object until the mandate is replaced. */
  mandate(): Promise<HeldChain>;
  /** Words an error for the host. */
  explain(error: ActectError): string;
  /** Default: messages pass unguarded, for an upstream that has a guard of its own. */
  connect?(ends: Ends): Connection;
}

/** After the host has closed its end: seconds for the server to finish its open calls, or to leave if it has none. */
const SECONDS_TO_FINISH = 8;
/** The longest wait for a host that may never write or read again. */
const SECONDS_FOR_LAST_WORDS = 0.25;
const MS_BETWEEN_LOOKS_AT_MANDATE = 1000;

/** Resolves when the host or the server has ended, and rejects if the server has failed. */
export async function relayStdio(openUpstream: OpenUpstream, options: StdioOptions): Promise<void> {
  const { input, output, stopping, maxMessageBytes, reporter, mandate, explain } = options;
  // A host that has gone takes nothing more, and its input ends too.
  const toHost = (message: string) => writeLine(output, message).catch(() => void input.destroy());
  const session = new HostSession(
    await mandate(),
    {
      toHost,
      toGuard: (message) => connection.fromClient(message),
      openRequests: () => upstream.open,
    },
    options,
  );
  const ends: Ends = {
    toClient: (message) => session.toHost(message),
    toServer: (message) => upstream.send(message),
  };
  const connection = options.connect?.(ends) ?? unguarded(ends);
  let isFinishing = false;
  let hasGivenUp = false;
  const upstream = await openUpstream({
    onMessage: ({ text }) => connection.fromServer(text),
    onUnanswered(id, error) {
      hasGivenUp ||= isFinishing;
      connection.abandon(id, explain(error), error.code).catch(reporter.noteError);
    },
  });

  async function readHost(): Promise<void> {
    const window = new Window();
    for await (const lines of readLines(input, maxMessageBytes)) {
      for (const line of lines) {
        if (line instanceof OversizedLine) {
          const reason = `the message is over ${maxMessageBytes} bytes (see ${reporter.nameOf('maxMessageBytes')})`;
          await toHost(errorReply(line.id ?? null, { code: 'MCP_MESSAGE_TOO_LARGE', reason }));
        } else window.add(session.fromHost(line).catch(reporter.noteError), line.length);
        if (window.isFull) await window.room();
      }
    }
    // An approval that came now would be spent on a server that is about to be closed.
    await within(
      SECONDS_TO_FINISH,
      window.drained().then(() => connection.releaseHeld?.()),
    );
    isFinishing = true;
    await upstream.close(upstream.open.size > 0 ? SECONDS_TO_FINISH : SECONDS_TO_LEAVE);
  }

  void stopping.then((signal) => Promise.all([connection.releaseHeld?.(), upstream.kill(signal)]));
  const reading = readHost();
  let isLooking = false;
  async function follow(): Promise<void> {
    // A slow look at an old mandate must not end after a later look at its replacement.
    if (isLooking) return;
    isLooking = true;
    // If the mandate's file is broken, the next call says so.
    const chain = await mandate().catch(() => undefined);
    isLooking = false;
    if (chain) await session.follow(chain).catch(reporter.noteError);
  }
  const following = setInterval(follow, MS_BETWEEN_LOOKS_AT_MANDATE).unref();
  const { reason, hasFailed } = await upstream.ended;
  clearInterval(following);
  if (hasGivenUp && !hasFailed) reporter.note('the input has ended, so the open calls are given up');
  const closed = connection.close(reason);
  // A server that fails at once is gone before the host's first request is read, which must still hear why.
  if (hasFailed) await within(SECONDS_FOR_LAST_WORDS, reading);
  await Promise.race([closed, stopping.then(() => within(SECONDS_FOR_LAST_WORDS, closed))]);
  input.destroy();
  if (hasFailed) throw new GatewayError('CLI_SERVER_FAILED', reason);
}

function unguarded({ toClient, toServer }: Ends): Connection {
  return {
    async fromClient(line) {
      const text = line.toString();
      try {
        // The guard's own strict reading, on the bytes: decoding has already mended what was not UTF-8.
        deriveCall(line, { maxMessageBytes: line.length });
      } catch (error) {
        const { code, message: reason } = error as ActectError;
        const value = parseServerMessage(text)?.value;
        const id = value ? requestId(value) : null;
        if (id === undefined) throw error;
        return toClient(errorReply(id, { code, reason }));
      }
      await toServer(text);
    },
    fromServer: async (text) => toClient(text),
    abandon: async (id, reason, code) => toClient(errorReply(id, { code, reason })),
    async close() {},
  };
}
