// The guard's own `tools/list` to an HTTP handler, in the session and with the header fields of the call that needs it.
import type { JsonObject } from '@actect/core';
import { readText, sourceOf } from '@actect/guard/internal';
import type { Services } from '../guard/services.js';
import { isEventStream, readEvents } from '../wire/event-stream.js';
import { parseServerMessage, replyId } from '../wire/reply.js';

/** Reads the response to one such request. Whatever else it holds was not asked for by the client, and is dropped. */
export async function readOwnReply(
  { settings, pins }: Services,
  response: Response,
  { id, view, signal }: { id: string; view: string; signal: AbortSignal },
): Promise<JsonObject> {
  const body = sourceOf(response.body);
  async function* texts() {
    if (!isEventStream(response.headers.get('content-type')))
      yield await readText(body, settings.maxMessageBytes);
    else for await (const { data } of readEvents(body, settings.maxMessageBytes)) yield data ?? '';
  }
  signal.addEventListener('abort', body.cancel);
  try {
    if (!response.ok) throw new Error(`it answered with HTTP ${response.status}`);
    signal.throwIfAborted();
    for await (const text of texts()) {
      const message = parseServerMessage(text);
      if (message && replyId(message) === id) return message.value;
      if (message) pins.hear(message, view);
    }
    throw new Error('it gave no reply');
  } finally {
    signal.removeEventListener('abort', body.cancel);
    body.cancel();
  }
}
