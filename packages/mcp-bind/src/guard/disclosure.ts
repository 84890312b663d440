// What the guard keeps from each side: ungranted capabilities from the server, ungranted tools from the client.
import { grantsAction, type Mandate } from '@actect/act';
import type { JsonObject, JsonValue } from '@actect/core';
import { asObject } from '@actect/core/internal';
import { SESSION_ACTIONS, toolAction } from '../wire/actions.js';
import { QUESTION_ACTIONS } from '../wire/call.js';
import { filterJson, removeJson, setJson } from '../wire/json-edit.js';
import { type ClientMessage, foldName } from '../wire/message.js';
import { CLIENT_CAPABILITIES_KEY } from '../wire/names.js';
import { questionsIn } from '../wire/questions.js';
import { ownReply, type ServerMessage } from '../wire/reply.js';
import { withoutUnknownExtensions, withoutUnsupported } from '../wire/support.js';

const CAPABILITY_ACTIONS = new Map<string, string>([
  ['roots', SESSION_ACTIONS.roots],
  ['sampling', SESSION_ACTIONS.sampling],
]);

/** A client's message as the server may see it. */
export function forServer(
  text: string,
  message: ClientMessage,
  chain: readonly Mandate[],
  mode: 'enforce' | 'observe',
): string {
  const supported = withoutUnsupported(text, message);
  return mode === 'enforce' ? hideCapabilities(supported, message, chain) : supported;
}

/** A server that sees `roots` may widen its own folders to them, and one that sees `sampling` may spend the host's model. */
function hideCapabilities(text: string, message: ClientMessage, chain: readonly Mandate[]): string {
  if (message.kind === 'answer') return text;
  let edited = text;
  const hide = (holder: JsonValue | undefined, path: string[]) => {
    for (const name of Object.keys(asObject(holder))) {
      const action = CAPABILITY_ACTIONS.get(foldName(name));
      if (action && !grantsAction(chain, action)) edited = removeJson(edited, [...path, name]);
    }
  };
  const hideWithTasks = (capabilities: JsonValue | undefined, path: string[]) => {
    hide(capabilities, path);
    hide(asObject(asObject(capabilities).tasks).requests, [...path, 'tasks', 'requests']);
  };
  hideWithTasks(message.params.capabilities, ['params', 'capabilities']);
  hideWithTasks(message.meta[CLIENT_CAPABILITIES_KEY], ['params', '_meta', CLIENT_CAPABILITIES_KEY]);
  return edited;
}

/** The reply to `initialize` or `server/discover`, with the capabilities that hold through the guard. */
export function adjustGreeting(reply: ServerMessage): ServerMessage {
  const { capabilities, protocolVersion } = asObject(reply.value.result);
  const path = ['result', 'capabilities'];
  let text = withoutUnknownExtensions(reply.text, capabilities, path);
  // The list follows the mandate, which may be replaced. In a session, a host heeds word of that only if it was promised.
  const { tools } = asObject(capabilities);
  if (protocolVersion !== undefined && tools && asObject(tools).listChanged !== true)
    text = setJson(text, [...path, 'tools', 'listChanged'], true);
  return text === reply.text ? reply : ownReply(text);
}

/** An action that the chain lacks and that some question in the server's message needs, if there is one. */
export function missingGrant({ text }: ServerMessage, chain: readonly Mandate[]): string | undefined {
  return questionsIn(text)
    .map((method) => QUESTION_ACTIONS.get(method))
    .find((action) => action !== undefined && !grantsAction(chain, action));
}

/**
 * A reply that says to every JSON reader what it said to the guard. Of a repeated member, a host might otherwise
 * read the copy that was not hashed. The price is that a number past 2^53 is rounded.
 */
export function asRead(reply: ServerMessage): ServerMessage {
  return reply.exact ? reply : ownReply(JSON.stringify(reply.value));
}

export function isToolGranted({ name }: JsonObject, chain: readonly Mandate[]): boolean {
  return typeof name === 'string' && grantsAction(chain, toolAction(name));
}

export function listIn(reply: ServerMessage, member: string): JsonObject[] {
  const list = asObject(reply.value.result)[member];
  return Array.isArray(list) ? list.map(asObject) : [];
}

/** Keeps some of a result's list. What is left is for this caller alone, so no shared cache may hold it. */
export function filterList(reply: ServerMessage, member: string, keep: readonly boolean[]): ServerMessage {
  if (reply.value.result === undefined) return reply;
  let text = keep.includes(false) ? filterJson(reply.text, ['result', member], keep) : reply.text;
  if (asObject(reply.value.result).cacheScope !== undefined)
    text = setJson(text, ['result', 'cacheScope'], 'private');
  return ownReply(text);
}
