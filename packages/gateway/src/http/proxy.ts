// `serve --upstream`. Both sides speak streamable HTTP, so each request is passed on whole and not as a message.
// That leaves sessions and resumed streams to the client and the server, and the gateway holds no state for them.
import type { JsonObject } from '@actect/core';
import {
  type BodySource,
  formatEvent,
  isEventStream,
  parseServerMessage,
  readEvents,
  readText,
  sourceOf,
  streamOf,
} from '@actect/mcp-bind/internal';
import { isOpenEnded, questionId, SESSION_FIELD } from '../messages.js';
import { silenceReason, upstreamFailed } from '../report.js';
import type { Endpoint } from '../upstream/http-client.js';
import type { UpstreamOptions } from '../upstream/upstream.js';
import type { Backend } from './gateway.js';

export interface ProxyOptions extends Required<UpstreamOptions> {
  readonly endpoint: Endpoint;
  /**
   * Whether the server gets the caller's `Authorization` and other fields, which MCP forbids ("Token Passthrough").
   * Otherwise only those that MCP needs pass, in either direction.
   */
  readonly passAuthorization?: boolean;
}

/** RFC 9110 §7.6.1. */
const HOP_BY_HOP = 'connection keep-alive proxy-connection proxy-authorization te trailer upgrade'.split(' ');
/** These speak of the gateway, which has checked or answered them. A cookie is for the gateway's origin. */
const FOR_THE_GATEWAY = ['host', 'origin', 'expect', 'cookie'];
const FOR_MCP = /^(mcp-.*|accept|content-type|last-event-id|user-agent|traceparent|tracestate)$/;

/** The server's other fields may tell of the gateway's account there, or would hold for the gateway's whole origin. */
const FROM_MCP = /^(mcp-.*|allow|content-type|retry-after|x-accel-buffering)$/;

/** The URL is fixed: a caller chooses neither path nor query. */
export function proxyTo({
  endpoint,
  passAuthorization,
  callTimeout,
  maxMessageBytes,
  reporter,
}: ProxyOptions): Backend {
  /** For each question that the server has put on a call's stream, what its answer sets going again. */
  const onAnswer = new Map<string, () => void>();
  return {
    async handle(request, { parsedBody }) {
      const { method } = request;
      const message = parsedBody as JsonObject | undefined;
      const keyOf = (id: unknown) => JSON.stringify([request.headers.get(SESSION_FIELD), id]);
      if (message && message.method === undefined) onAnswer.get(keyOf(message.id))?.();

      const stop = new AbortController();
      request.signal.addEventListener('abort', () => stop.abort(request.signal.reason));
      const isTimed = method !== 'GET' && !isOpenEnded(message?.method);
      const questions = new Set<string>();
      const forgetQuestions = () => {
        for (const key of questions) onAnswer.delete(key);
      };
      stop.signal.addEventListener('abort', forgetQuestions);
      let timer: NodeJS.Timeout | undefined;
      const wait = () => {
        clearTimeout(timer);
        if (!isTimed || questions.size > 0) return;
        timer = setTimeout(
          () => stop.abort(upstreamFailed(silenceReason(callTimeout, reporter))),
          callTimeout * 1000,
        ).unref();
      };
      /** The time runs only while we wait for the server, and it does not wait for an answer. */
      const timed = <Value>(work: Promise<Value>) => {
        wait();
        return work
          .catch((error) => Promise.reject(stop.signal.reason ?? error))
          .finally(() => clearTimeout(timer));
      };

      async function* events(source: BodySource): AsyncGenerator<string> {
        try {
          for await (const event of readEvents(source, maxMessageBytes)) {
            const value =
              isTimed && event.data?.includes('"method"') && parseServerMessage(event.data)?.value;
            if (value && questionId(value) !== undefined) {
              const key = keyOf(value.id);
              questions.add(key);
              onAnswer.set(key, () => questions.delete(key) && onAnswer.delete(key) && wait());
            }
            yield formatEvent(event);
          }
        } finally {
          forgetQuestions();
        }
      }

      const headers = new Headers(
        [...request.headers].filter(([name]) => passAuthorization || FOR_MCP.test(name)),
      );
      for (const name of [...HOP_BY_HOP, ...FOR_THE_GATEWAY]) headers.delete(name);
      const body = method === 'POST' ? await request.text() : undefined;
      const response = await timed(endpoint({ method, headers, body, signal: stop.signal }));
      const others = [...response.headers.keys()].filter(
        (name) => !passAuthorization && !FROM_MCP.test(name),
      );
      for (const name of [...HOP_BY_HOP, 'set-cookie', ...others]) response.headers.delete(name);
      const { read, cancel } = sourceOf(response.body);
      const source = { read: () => timed(read()), cancel };
      const isStream = response.body && isEventStream(response.headers.get('content-type'));
      return new Response(
        isStream ? streamOf(events(source), cancel) : (await readText(source, maxMessageBytes)) || null,
        response,
      );
    },
  };
}
