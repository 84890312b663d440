import { formatEvent } from '@actect/mcp-bind/internal';

const MAX_BUFFERED_BYTES = 64 * 1024;
/** Proxies cut a connection that is quiet for long. */
const KEEP_ALIVE_MS = 15_000;
const encoder = new TextEncoder();

/** The body of one `text/event-stream` response. */
export class EventStream {
  readonly response: Response;
  #controller: ReadableStreamDefaultController<Uint8Array> | undefined;
  #waiting: (() => void)[] = [];
  readonly #keepAlive = setInterval(() => {
    if (this.#hasRoom) this.#controller?.enqueue(encoder.encode(': keep-alive\n\n'));
  }, KEEP_ALIVE_MS).unref();

  /** `onCancel` is called if the reader leaves first. */
  constructor(headers: Record<string, string>, onCancel: () => void) {
    const body = new ReadableStream<Uint8Array>(
      {
        start: (controller) => {
          this.#controller = controller;
        },
        pull: () => this.#wake(),
        cancel: () => {
          this.#finish();
          onCancel();
        },
      },
      new ByteLengthQueuingStrategy({ highWaterMark: MAX_BUFFERED_BYTES }),
    );
    this.response = new Response(body, { headers: { ...headers, 'content-type': 'text/event-stream' } });
  }

  /** Queues the message at once, and resolves when the reader has caught up. */
  send(data: string): Promise<void> {
    this.#controller?.enqueue(encoder.encode(formatEvent({ otherLines: ['event: message'], data })));
    return this.#hasRoom ? Promise.resolve() : new Promise((resolve) => this.#waiting.push(resolve));
  }

  end(): void {
    this.#controller?.close();
    this.#finish();
  }

  fail(error: Error): void {
    this.#controller?.error(error);
    this.#finish();
  }

  get #hasRoom(): boolean {
    return (this.#controller?.desiredSize ?? 1) > 0;
  }

  #finish(): void {
    clearInterval(this.#keepAlive);
    this.#controller = undefined;
    this.#wake();
  }

  #wake(): void {
    for (const resolve of this.#waiting.splice(0)) resolve();
  }
}
