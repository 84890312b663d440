import type { JsonObject } from '@actect/core';
import { isOpenEnded } from '../messages.js';
import type { Reporter } from '../report.js';
import { type HeaderLine, sendHttp } from '../upstream/http-client.js';
import { silenceReason } from '../upstream/process.js';
import type { Backend } from './gateway.js';

/** RFC 9110 §7.6.1. */
const HOP_BY_HOP = [
  'connection',
  'keep-alive',
  'proxy-connection',
  'proxy-authorization',
  'te',
  'trailer',
  'upgrade',
];
/** These speak of the gateway, which has checked or answered them. */
const FOR_THE_GATEWAY = ['host', 'origin', 'expect'];

/** A server that speaks streamable HTTP itself. The URL is fixed: a caller chooses neither path nor query. */
export function upstreamBackend(
  url: URL,
  options: { header?: HeaderLine[]; callTimeout: number; reporter: Reporter },
): Backend {
  return {
    async handle(request, { parsedBody }) {
      const { method, signal } = request;
      const headers = new Headers(request.headers);
      for (const name of [...HOP_BY_HOP, ...FOR_THE_GATEWAY]) headers.delete(name);
      for (const [name, value] of options.header ?? []) headers.set(name, value);
      const mayBeSilent = method === 'GET' || isOpenEnded((parsedBody as JsonObject | undefined)?.method);
      const body = method === 'POST' ? await request.text() : undefined;
      const silence = mayBeSilent
        ? undefined
        : { seconds: options.callTimeout, reason: silenceReason(options.callTimeout, options.reporter) };
      const response = await sendHttp(url, { method, headers, body, signal, silence });
      for (const name of HOP_BY_HOP) response.headers.delete(name);
      return response;
    },
  };
}
