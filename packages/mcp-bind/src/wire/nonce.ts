// The ledger holds hashes of messages. Without a random value inside, a short secret could be guessed from one.

import { asObject } from '@actect/core/internal';
import { editJson, removeJson, setJson } from './json-edit.js';
import type { ClientMessage } from './message.js';
import { NONCE_KEY } from './names.js';

export const newNonce = (): string => crypto.randomUUID();

export function addNonce(text: string, message: ClientMessage): string {
  if (message.kind === 'answer' && !message.result) return text;
  return setJson(text, [message.kind === 'answer' ? 'result' : 'params', '_meta', NONCE_KEY], newNonce());
}

/** Gives the server the message as the client wrote it, less a null `params` or `_meta`, which some servers refuse. */
export function removeNonce(text: string, message: ClientMessage): string {
  const isAnswer = message.kind === 'answer';
  if ((isAnswer ? asObject(message.result?._meta) : message.meta)[NONCE_KEY] === undefined) {
    if (isAnswer) return text;
    if (message.params._meta === null) return removeJson(text, ['params', '_meta']);
    const isNull = Object.keys(message.params).length === 0 && JSON.parse(text).params === null;
    return isNull ? removeJson(text, ['params']) : text;
  }
  const unlessEmpty = (object: string) => (object === '{}' ? undefined : object);
  return editJson(text, [isAnswer ? 'result' : 'params'], (holder = '{}') => {
    const rest = editJson(holder, ['_meta'], (meta = '{}') => unlessEmpty(removeJson(meta, [NONCE_KEY])));
    return isAnswer ? rest : unlessEmpty(rest);
  });
}
