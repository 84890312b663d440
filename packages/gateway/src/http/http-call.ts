import { McpBindError } from '@actect/mcp-bind';
import { EventStream } from './event-stream.js';

/** A reply that takes longer comes on a stream, which can be kept alive meanwhile. */
const MS_BEFORE_STREAMING = 10_000;

/** The HTTP response to one request: JSON if the reply is the first thing to send, and otherwise a stream. */
export class HttpCall {
  readonly response: Promise<Response>;
  readonly takesEvents: boolean;
  readonly #headers: Record<string, string>;
  readonly #timer: NodeJS.Timeout | undefined;
  #respond!: (response: Response) => void;
  #refuse!: (error: Error) => void;
  #stream: EventStream | undefined;

  constructor(request: Request, headers: Record<string, string>) {
    this.#headers = headers;
    this.takesEvents = /text\/event-stream|\*\/\*/i.test(request.headers.get('accept') ?? '*/*');
    this.response = new Promise((resolve, reject) => {
      this.#respond = resolve;
      this.#refuse = reject;
    });
    if (this.takesEvents) this.#timer = setTimeout(() => this.#openStream(), MS_BEFORE_STREAMING).unref();
  }

  /** For what comes before the reply. */
  async send(message: string): Promise<void> {
    if (this.takesEvents) await this.#openStream().send(message);
  }

  reply(message: string): void {
    clearTimeout(this.#timer);
    if (this.#stream) {
      void this.#stream.send(message);
      this.#stream.end();
    } else {
      this.#respond(
        new Response(message, { headers: { ...this.#headers, 'content-type': 'application/json' } }),
      );
    }
  }

  /** Ends without a reply, as a cancelled request does. */
  end(): void {
    this.#openStream().end();
  }

  /** The guard then records the call as interrupted, and gives the client this reason. */
  fail(reason: string): void {
    clearTimeout(this.#timer);
    const error = new McpBindError('MCP_UPSTREAM_FAILED', reason);
    if (this.#stream) this.#stream.fail(error);
    else this.#refuse(error);
  }

  #openStream(): EventStream {
    clearTimeout(this.#timer);
    // The request's own signal tells of a client that has left.
    this.#stream ??= new EventStream(this.#headers, () => {});
    this.#respond(this.#stream.response);
    return this.#stream;
  }
}
