import { ActectError } from '@actect/core';
import { McpBindError } from '@actect/guard';
import { type BodySource, readText, sourceOf, streamOf, tell } from '@actect/guard/internal';
import QuickLRU from 'quick-lru';
import { fieldOf, formatEvent, isEventStream, readEvents } from '../wire/event-stream.js';
import type { RequestId } from '../wire/message.js';
import { errorReply, parseServerMessage, replyId, type ServerMessage } from '../wire/reply.js';
import { receiptIn } from '../wire/reply-receipt.js';
import type { SignedCall } from './call-sequence.js';

const MAX_RESUMABLE_CALLS = 1000;

export interface ReplyCheckerOptions {
  readonly maxMessageBytes: number;
  /** Throws unless the reply's receipt is good. */
  accept(call: SignedCall, reply: ServerMessage | undefined): Promise<void>;
  onError?(error: ActectError): void;
}

/**
 * Lets no reply from one server reach the client unchecked. One that fails becomes a JSON-RPC error, because an
 * SDK ends a call on that at once, and only times out when a stream breaks.
 */
export class ReplyChecker {
  readonly #options: ReplyCheckerOptions;
  /** The calls whose reply may come on a later GET, by session and id. */
  readonly #resumable = new QuickLRU<string, SignedCall>({ maxSize: MAX_RESUMABLE_CALLS });

  constructor(options: ReplyCheckerOptions) {
    this.#options = options;
  }

  async check(response: Response, call: SignedCall, session: string | undefined): Promise<Response> {
    const isStream = isEventStream(response.headers.get('content-type'));
    // A client reads any successful response to GET as a stream, whatever its type.
    if (response.body && (isStream || (response.ok && call.body === undefined))) {
      const source = sourceOf(response.body);
      const stream = streamOf(this.#events(source, call, session), () => source.cancel());
      return new Response(stream, headOf(response));
    }
    if (call.id === undefined) return response;

    const text = await readText(sourceOf(response.body), this.#options.maxMessageBytes);
    const message = parseServerMessage(text);
    const reply = message && replyId(message) === call.id ? message : undefined;
    // The guard signs nothing for a request that it turned away, but no HTTP status excuses a result.
    const isResult = message?.value.result !== undefined && replyId(message) !== undefined;
    const needsCheck = response.ok || isResult || (reply !== undefined && receiptIn(reply) !== undefined);
    const failure = needsCheck ? await this.#judge(call, reply, call.id) : undefined;
    if (failure === undefined) return new Response(text || null, headOf(response));
    return new Response(failure, { headers: { 'content-type': 'application/json' } });
  }

  async *#events(source: BodySource, call: SignedCall, session: string | undefined): AsyncGenerator<string> {
    const keyOf = (id: RequestId) => JSON.stringify([session, id]);
    let mayResume = false;
    for await (const event of readEvents(source, this.#options.maxMessageBytes)) {
      if (!mayResume && call.id !== undefined && fieldOf(event, 'id') !== undefined) {
        mayResume = true;
        this.#resumable.set(keyOf(call.id), call);
      }
      const message = event.data ? parseServerMessage(event.data) : undefined;
      const id = message && replyId(message);
      if (id === undefined) yield formatEvent(event);
      else {
        const owner = id === call.id ? call : this.#resumable.get(keyOf(id));
        this.#resumable.delete(keyOf(id));
        yield formatEvent({ ...event, data: (await this.#judge(owner, message, id)) ?? event.data });
      }
    }
  }

  /** Gives the error that takes the reply's place, if its receipt fails. */
  async #judge(
    call: SignedCall | undefined,
    reply: ServerMessage | undefined,
    id: RequestId,
  ): Promise<string | undefined> {
    try {
      if (!call) throw new McpBindError('MCP_RECEIPT_WRONG_CALL', 'the reply is for no call of ours');
      await this.#options.accept(call, reply);
      call.finished();
      return undefined;
    } catch (cause) {
      const error =
        cause instanceof ActectError
          ? cause
          : new McpBindError('MCP_RECEIPT_INVALID', 'the receipt could not be checked or kept', { cause });
      tell(this.#options.onError, error);
      return errorReply(id, { code: error.code, reason: `the call may have run, but ${error.message}` });
    }
  }
}

function headOf({ status, statusText, headers }: Response): ResponseInit {
  return { status, statusText, headers };
}
