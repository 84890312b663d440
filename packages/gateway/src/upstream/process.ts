// Talks to a server's process, and notices when it crashes, hangs or prints junk.

import type { JsonObject } from '@actect/core';
import {
  asObject,
  isRequestId,
  parseServerMessage,
  type RequestId,
  replyId,
  type ServerMessage,
} from '@actect/mcp-bind/internal';
import { cancelledId, isJsonRpc, isOpenEnded } from '../messages.js';
import type { Reporter } from '../report.js';
import { type Line, OversizedLine, readLines, writeLine } from '../stdio/lines.js';
import { Window } from '../stdio/window.js';
import { within } from '../within.js';
import { Child, type Program } from './child.js';

export interface ServerLimits {
  readonly maxMessageBytes: number;
  readonly callTimeout: number;
  readonly junkTimeout: number;
  readonly reporter: Reporter;
}

export interface ServerListener {
  /** While too many of these are unresolved, the server's output is not read. */
  onMessage(message: ServerMessage): Promise<void>;
  /** No reply to this request will be passed on. */
  onUnanswered(id: RequestId, reason: string): void;
}

interface OpenRequest {
  readonly progressToken: unknown;
  readonly isTimed: boolean;
  timer?: NodeJS.Timeout;
  followsJunk?: boolean;
}

const MAX_JUNK_NOTES = 10;
/** A process that left the group may hold the pipe open after the server has ended. */
const SECONDS_TO_DRAIN = 1;

export class StdioServer {
  readonly child: Child;
  /** Resolves once the process has ended and its last messages are handed over, with the reason. */
  readonly ended: Promise<string>;
  readonly #limits: ServerLimits;
  readonly #listener: ServerListener;
  readonly #open = new Map<RequestId, OpenRequest>();
  #junkLines = 0;
  #hasSpoken = false;

  constructor(child: Child, limits: ServerLimits, listener: ServerListener) {
    this.child = child;
    this.#limits = limits;
    this.#listener = listener;
    const reading = this.#read();
    // A server that has closed its output can never answer again.
    void reading.then(() => child.close(SECONDS_TO_DRAIN));
    this.ended = child.ended.then(async (how) => {
      await within(SECONDS_TO_DRAIN, reading);
      child.output.destroy();
      for (const { timer } of this.#open.values()) clearTimeout(timer);
      const junk = this.#junkLines > 0 ? ', after printing something other than JSON-RPC' : '';
      return `the server ${how}${junk}`;
    });
  }

  static async start(program: Program, limits: ServerLimits, listener: ServerListener): Promise<StdioServer> {
    return new StdioServer(await Child.start(program, limits.reporter), limits, listener);
  }

  get hasOpenRequests(): boolean {
    return this.#open.size > 0;
  }

  /** `value` is what `text` says. Resolves once the system has taken the message. */
  send(text: string, value: JsonObject = JSON.parse(text)): Promise<void> {
    const { id, method, params } = value;
    this.#forget(cancelledId(value));
    if (method !== undefined && isRequestId(id)) {
      const request = {
        progressToken: asObject(asObject(params)._meta).progressToken,
        isTimed: !isOpenEnded(method),
      };
      this.#forget(id);
      this.#open.set(id, request);
      this.#wait(id, request);
      // A program that has printed only junk is probably no MCP server.
      if (this.#junkLines > 0 && !this.#hasSpoken)
        this.#hurry('the server has printed only what is not JSON-RPC');
    }
    return writeLine(this.child.input, text);
  }

  /** The open request that a progress notification is about. */
  progressedId({ method, params }: JsonObject): RequestId | undefined {
    const { progressToken } = asObject(params);
    if (method !== 'notifications/progress' || progressToken === undefined) return undefined;
    for (const [id, request] of this.#open) if (request.progressToken === progressToken) return id;
    return undefined;
  }

  async #read(): Promise<void> {
    const window = new Window();
    for await (const line of readLines(this.child.output, this.#limits.maxMessageBytes)) {
      const message = this.#parse(line);
      if (!message) continue;
      this.#noteLife(message);
      await window.add(
        this.#listener.onMessage(message).catch(this.#limits.reporter.noteError),
        message.text.length,
      );
    }
    await window.drained();
  }

  #parse(line: Line): ServerMessage | undefined {
    if (line instanceof OversizedLine) {
      const fault = `the server sent a message of over ${this.#limits.maxMessageBytes} bytes (see ${this.#limits.reporter.nameOf('maxMessageBytes')})`;
      if (line.id !== undefined && this.#open.has(line.id)) this.#giveUp(line.id, fault);
      else this.#noteJunk(fault);
      return undefined;
    }
    const message = parseServerMessage(line.toString().trim());
    if (message && isJsonRpc(message.value)) return message;
    // The line itself may hold a secret, so it is not logged.
    this.#noteJunk(`the server printed ${line.length} bytes that are not JSON-RPC on stdout`);
    return undefined;
  }

  /** A reply ends a request's wait. Progress, or a question to the client, begins it again. */
  #noteLife(message: ServerMessage): void {
    const { value } = message;
    this.#hasSpoken = true;
    this.#forget(replyId(message));
    const isQuestion = value.method !== undefined && value.method !== 'ping' && value.id !== undefined;
    const progressed = this.progressedId(value);
    if (!isQuestion && progressed === undefined) return;
    for (const [id, request] of this.#open) if (isQuestion || id === progressed) this.#wait(id, request);
  }

  #noteJunk(fault: string): void {
    if (++this.#junkLines <= MAX_JUNK_NOTES) this.#limits.reporter.note(`${fault}; the line is dropped`);
    this.#hurry(fault);
  }

  /** Junk may be a stray log line, or all that is left of a reply. So the open requests get a little longer. */
  #hurry(fault: string): void {
    const seconds = Math.min(this.#limits.junkTimeout, this.#limits.callTimeout);
    for (const [id, request] of this.#open) {
      if (request.followsJunk) continue;
      this.#wait(
        id,
        request,
        seconds,
        `${fault}, and no reply in the next ${this.#limits.reporter.formatDuration(seconds)} (see ${this.#limits.reporter.nameOf('junkTimeout')})`,
      );
      request.followsJunk = true;
    }
  }

  #wait(
    id: RequestId,
    request: OpenRequest,
    seconds = this.#limits.callTimeout,
    reason = silenceReason(seconds, this.#limits.reporter),
  ): void {
    if (!request.isTimed) return;
    clearTimeout(request.timer);
    request.followsJunk = false;
    request.timer = setTimeout(() => this.#giveUp(id, reason), seconds * 1000).unref();
  }

  #giveUp(id: RequestId, reason: string): void {
    this.#forget(id);
    this.#limits.reporter.note(reason);
    this.#listener.onUnanswered(id, reason);
  }

  #forget(id: RequestId | undefined): void {
    if (id === undefined) return;
    clearTimeout(this.#open.get(id)?.timer);
    this.#open.delete(id);
  }
}

export function silenceReason(seconds: number, { formatDuration, nameOf }: Reporter): string {
  return `the server gave no reply or progress for ${formatDuration(seconds)} (see ${nameOf('callTimeout')})`;
}
