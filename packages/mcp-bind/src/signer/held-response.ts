// The response that a client gets for a held call. It becomes an event stream once there is progress to show.
import { ActectError } from '@actect/core';
import { encodeUtf8, isJsonObject } from '@actect/core/internal';
import { formatEvent, isEventStream } from '../wire/event-stream.js';
import type { RequestId } from '../wire/message.js';
import { errorReply, parseServerMessage, replyId } from '../wire/reply.js';

const eventOf = (data: string) => encodeUtf8(formatEvent({ otherLines: [], data }));

export class HeldResponse {
  readonly response: Promise<Response>;
  readonly #id: RequestId;
  readonly #onHangUp: () => void;
  #settle: (response: Response | Promise<Response>) => void = () => {};
  #stream:
    | { writable: WritableStream<Uint8Array>; writer: WritableStreamDefaultWriter<Uint8Array> }
    | undefined;
  #isEnding = false;

  constructor(id: RequestId, onHangUp: () => void) {
    this.#id = id;
    this.#onHangUp = onHangUp;
    this.response = new Promise((resolve) => {
      this.#settle = resolve;
    });
  }

  notify(message: string): void {
    const { writer } = this.#stream ?? this.#openStream();
    // A client that does not read needs no more of these.
    if (writer.desiredSize) writer.write(eventOf(message)).catch(() => {});
  }

  /** `last` gives the server's last response, or none for a call that was cancelled, to which MCP sends no reply. */
  async endWith(last: Promise<Response | undefined>, signal: AbortSignal | null | undefined): Promise<void> {
    await last.catch(() => {});
    this.#isEnding = true;
    if (signal?.aborted) {
      // As with any `fetch`, an abort fails the response or else its body.
      last.then((given) => given?.body?.cancel()).catch(() => {});
      return this.#stream
        ? this.#stream.writer.abort(signal.reason).catch(() => {})
        : this.#settle(Promise.reject(signal.reason));
    }
    if (!this.#stream)
      return this.#settle(last.then((given) => given ?? new Response(null, { status: 202 })));
    const { writable, writer } = this.#stream;
    try {
      const rest = await last
        .then((given) => given && this.#eventsIn(given))
        .catch((error) => this.#failure(error));
      if (rest instanceof ReadableStream) {
        writer.releaseLock();
        await rest.pipeTo(writable);
      } else await Promise.all([rest && writer.write(eventOf(rest)), writer.close()]);
    } catch {
      // The client has hung up, or sees its stream break as it would have seen the server's.
    }
  }

  #openStream() {
    const { readable, writable } = new TransformStream<Uint8Array, Uint8Array>();
    this.#stream = { writable, writer: writable.getWriter() };
    this.#stream.writer.closed.catch(() => this.#isEnding || this.#onHangUp());
    this.#settle(new Response(readable, { headers: { 'content-type': 'text/event-stream' } }));
    return this.#stream;
  }

  /** The stream has no way to show an HTTP status, so a failed response becomes an error under the call's id. */
  async #eventsIn(response: Response): Promise<ReadableStream<Uint8Array> | string> {
    const { ok, status, body, headers } = response;
    if (ok && body && isEventStream(headers.get('content-type'))) return body;
    const message = parseServerMessage(await response.text());
    if (message && replyId(message) === this.#id) return message.text;
    // Nothing has checked this body, so only its error is taken from it.
    const error = message?.value.error;
    if (isJsonObject(error)) return JSON.stringify({ jsonrpc: '2.0', id: this.#id, error });
    return errorReply(this.#id, {
      code: 'MCP_UPSTREAM_FAILED',
      reason: `the server answered with HTTP ${status}`,
    });
  }

  #failure(error: unknown): string {
    const { code, message: reason } =
      error instanceof ActectError
        ? error
        : {
            code: 'MCP_UPSTREAM_FAILED',
            message: 'the connection ended before the reply; the call may have run',
          };
    return errorReply(this.#id, { code, reason });
  }
}
