// A server that is a process and speaks on stdio. It may crash, hang or print junk: lines that are not JSON-RPC.
import type { JsonObject } from '@actect/core';
import { parseServerMessage, type RequestId, type ServerMessage } from '@actect/mcp-bind/internal';
import { isJsonRpc } from '../messages.js';
import { upstreamFailed } from '../report.js';
import { type Line, OversizedLine, readLines, writeLine } from '../stdio/lines.js';
import { Window } from '../stdio/window.js';
import { within } from '../within.js';
import { Child, type Program } from './child.js';
import {
  type Ending,
  type Listener,
  type OpenRequest,
  type OpenUpstream,
  Upstream,
  type UpstreamOptions,
} from './upstream.js';

export interface ProcessOptions extends UpstreamOptions {
  /** A shorter `callTimeout` for the requests that are open when the server prints junk. Default: none. */
  readonly junkTimeout?: number;
}

const MAX_JUNK_NOTES = 10;
/** A process that left the group may hold the pipe open after the server has ended. */
const SECONDS_TO_DRAIN = 1;

export function processUpstream(program: Program, options: ProcessOptions): OpenUpstream {
  return async (listener) =>
    new ProcessUpstream(await Child.start(program, options.reporter), options, listener);
}

export interface StartedProcess {
  /** It may be opened once. Until then the server is sent nothing. */
  readonly upstream: OpenUpstream;
  /** Ends the server, if it is still there. */
  close(): Promise<void>;
}

/** Starts the server ahead of its upstream, so that it gets ready while the caller does. */
export async function startProcess(program: Program, options: ProcessOptions): Promise<StartedProcess> {
  const child = await Child.start(program, options.reporter);
  // Node throws away the output of a process that ends before anyone listens.
  child.output.on('readable', () => {});
  return {
    upstream: async (listener) => new ProcessUpstream(child, options, listener),
    close: () => child.kill('SIGTERM'),
  };
}

class ProcessUpstream extends Upstream {
  readonly ended: Promise<Ending>;
  readonly #child: Child;
  readonly #options: ProcessOptions;
  readonly #window = new Window();
  #junkLines = 0;
  #hasSpoken = false;
  #isKilled = false;

  constructor(child: Child, options: ProcessOptions, listener: Listener) {
    super(options, listener);
    this.#child = child;
    this.#options = options;
    const reading = this.#read();
    // A server that has closed its output can never answer again.
    void reading.then(async () => (await child.leaves(SECONDS_TO_DRAIN)) || child.kill('SIGTERM'));
    this.ended = child.ended.then(async (how) => {
      while (!(await within(SECONDS_TO_DRAIN, reading)) && this.isHeldUp() && !this.#isKilled);
      child.output.destroy();
      const junk = this.#junkLines > 0 ? ', after printing something other than JSON-RPC' : '';
      const hasFailed = !this.#isKilled && (!child.succeeded || this.open.size > 0);
      return this.end({ reason: `the server ${how}${junk}`, hasFailed });
    });
  }

  async close(seconds: number): Promise<unknown> {
    return (await this.#child.leaves(seconds)) ? this.ended : this.kill('SIGTERM');
  }

  async kill(signal: NodeJS.Signals): Promise<unknown> {
    this.#isKilled = true;
    await this.#child.kill(signal);
    return this.ended;
  }

  protected sendRequest(text: string, _value: JsonObject, request: OpenRequest): Promise<void> {
    this.wait(request);
    if (this.#junkLines > 0 && !this.#hasSpoken)
      this.#hurry('the server has printed only what is not JSON-RPC');
    return this.sendOneWay(text);
  }

  protected sendOneWay(text: string): Promise<void> {
    return writeLine(this.#child.input, text);
  }

  protected override isHeldUp(): boolean {
    return this.#window.isFull;
  }

  async #read(): Promise<void> {
    for await (const lines of readLines(this.#child.output, this.#options.maxMessageBytes)) {
      for (const line of lines) {
        const message = this.#parse(line);
        if (!message) continue;
        this.#hasSpoken = true;
        this.#window.add(this.receive(message), message.text.length);
        if (this.#window.isFull) await this.#window.room();
      }
    }
  }

  #parse(line: Line): ServerMessage | undefined {
    const { maxMessageBytes, reporter } = this.#options;
    if (line instanceof OversizedLine) {
      return this.#drop(
        line.id,
        `the server sent a message of over ${maxMessageBytes} bytes (see ${reporter.nameOf('maxMessageBytes')})`,
      );
    }
    const message = parseServerMessage(line.toString().trim());
    if (message && isJsonRpc(message.value)) return message;
    // A log line in JSON may have an id too. The line itself may hold a secret, so it is not logged.
    const id = message?.value.jsonrpc === '2.0' ? (message.value.id as RequestId) : undefined;
    return this.#drop(id, `the server printed ${line.length} bytes that are not JSON-RPC on stdout`);
  }

  /** A line with the id of an open request is all the reply that this request will get. */
  #drop(id: RequestId | undefined, fault: string): undefined {
    const request = this.open.get(id);
    if (request || ++this.#junkLines <= MAX_JUNK_NOTES)
      this.#options.reporter.note(`${fault}; the line is dropped`);
    if (request) this.giveUp(request, upstreamFailed(fault));
    else this.#hurry(fault);
  }

  #hurry(fault: string): void {
    const { junkTimeout, callTimeout = Infinity, reporter } = this.#options;
    if (junkTimeout === undefined) return;
    const seconds = Math.min(junkTimeout, callTimeout);
    const reason = `${fault}, and no reply in the next ${reporter.formatDuration(seconds)} (see ${reporter.nameOf('junkTimeout')})`;
    for (const request of this.open.values()) if (!request.isHurried) this.wait(request, { seconds, reason });
  }
}
