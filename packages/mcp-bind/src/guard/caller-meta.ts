// Tells a server who calls it, in `_meta`, which reaches a tool in any language and over any transport.
import { asObject } from '@actect/core/internal';
import { type Caller, rootOf } from '@actect/guard/internal';
import { isPlumbing } from '../wire/actions.js';
import { removeJson, setJson } from '../wire/json-edit.js';
import type { ClientMessage } from '../wire/message.js';
import { CALLER_KEY } from '../wire/names.js';

/**
 * Whatever the client wrote under that name never reaches the server. Only a request that does work is told its
 * `caller`, so that a server which is strict about its handshake or its lists gets those as they were sent.
 */
export function withCallerMeta(
  text: string,
  message: ClientMessage,
  action: string,
  caller: Caller | undefined,
): string {
  const path = [message.kind === 'answer' ? 'result' : 'params', '_meta', CALLER_KEY];
  if (!caller || message.kind !== 'request' || isPlumbing(action)) {
    const meta = message.kind === 'answer' ? asObject(message.result?._meta) : message.meta;
    return meta[CALLER_KEY] === undefined ? text : removeJson(text, path);
  }
  const { subject, mandate, ect, enforced } = caller;
  const issuer = rootOf(mandate.chain).claims.iss;
  return setJson(text, path, {
    subject,
    issuer,
    mandate: mandate.claims.jti,
    call: ect.claims.jti,
    enforced,
  });
}
