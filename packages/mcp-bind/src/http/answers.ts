// The HTTP answers that the guard gives in the server's place.
import type { ActectError } from '@actect/core';
import type { Profile } from '@actect/guard';
import { treatmentOf } from '@actect/guard/internal';
import { wimseProblem } from '@actect/http-sig/wimse';
import type { Verdict } from '../guard/pipeline.js';
import { errorReply } from '../wire/reply.js';

export interface HttpAnswer<Body = string> {
  readonly status: number;
  /** To lay over the server's own fields, if it sent any. `undefined` removes one. */
  readonly headers: Readonly<Record<string, string | undefined>>;
  readonly body: Body;
}

/** A reply holds one caller's receipt, and its length and coding are no longer the server's. */
export const RELAYED_HEADERS = {
  'cache-control': 'private, no-store, no-transform',
  'content-length': undefined,
  'content-encoding': undefined,
  'transfer-encoding': undefined,
  etag: undefined,
};

export function jsonAnswer(status: number, body: string, headers?: Record<string, string>): HttpAnswer {
  return { status, headers: { ...RELAYED_HEADERS, 'content-type': 'application/json', ...headers }, body };
}

const FORBIDDEN = errorReply(null, {
  code: 'MCP_NOT_AUTHENTICATED',
  reason: 'the request is not authenticated',
});

/** A stranger learns what is wrong with a message, but not which check its credentials failed (RFC 9421 §8.3). */
export function rejectionAnswer(
  { code, message }: ActectError,
  profile: Profile,
  hasWit: boolean,
): HttpAnswer {
  // The body may be unread, and the only way to be rid of it is to end the connection.
  const close = { connection: 'close' };
  const { status, class: fault } = treatmentOf(code);
  if (status) {
    return jsonAnswer(status, errorReply(null, { code, reason: message }), {
      ...close,
      ...(status === 405 && { allow: 'GET, POST, DELETE' }),
    });
  }
  if (hasWit && fault === 'signature') {
    const problem = wimseProblem(
      code === 'MCP_SIGNED_RESPONSE_UNSUPPORTED' ? 'signed-response-unsupported' : undefined,
    );
    return jsonAnswer(problem.status, problem.body, { ...close, ...Object.fromEntries(problem.headers) });
  }
  if (profile === 'poc' && fault === 'mandate') {
    return jsonAnswer(401, FORBIDDEN, { ...close, 'www-authenticate': 'Bearer' });
  }
  return jsonAnswer(403, FORBIDDEN, close);
}

export function refusalAnswer(
  { refusal, reply, hasId }: Verdict & { exchange?: undefined },
  profile: Profile,
): HttpAnswer {
  // MCP tells a client to start a new session on 404. The SDKs only throw, and leave that to their caller.
  if (refusal.code === 'MCP_SESSION_UNKNOWN') return jsonAnswer(404, reply);
  return jsonAnswer(hasId && profile === 'standard' ? 200 : 403, reply);
}
