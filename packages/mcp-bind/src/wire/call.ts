import type { JsonObject, JsonValue } from '@actect/core';
import { asObject, isJsonObject, quote } from '@actect/core/internal';
import { McpBindError } from '@actect/guard';
import { keptHttpCall, MAX_KEPT_DEPTH, type MessageLimits } from '@actect/guard/internal';
import { SESSION_ACTIONS, toolAction } from './actions.js';
import { assertUnambiguous, type ClientMessage, foldName, malformed, parseMessage } from './message.js';
import { RELATED_TASK_KEY } from './names.js';

/** What a message asks for, in a mandate's terms. */
export interface Call {
  readonly action: string;
  /** What constraints apply to: a tool's `arguments`, or another message's `params` or `result`. */
  readonly arguments: JsonObject;
  /** The actions of the answers that the message carries in `inputResponses`. */
  readonly inputActions: readonly string[];
}

const MAX_TOOL_NAME_LENGTH = 256;

const REQUEST_ACTIONS = new Map<string, string>([
  ['initialize', SESSION_ACTIONS.initialize],
  ['server/discover', SESSION_ACTIONS.initialize],
  ['ping', SESSION_ACTIONS.other],
  ['tools/list', SESSION_ACTIONS.listTools],
  ['resources/list', SESSION_ACTIONS.listResources],
  ['resources/templates/list', SESSION_ACTIONS.listResourceTemplates],
  ['resources/read', SESSION_ACTIONS.readResource],
  ['resources/subscribe', SESSION_ACTIONS.subscribeResource],
  ['resources/unsubscribe', SESSION_ACTIONS.unsubscribeResource],
  ['prompts/list', SESSION_ACTIONS.listPrompts],
  ['prompts/get', SESSION_ACTIONS.getPrompt],
  ['completion/complete', SESSION_ACTIONS.complete],
  ['logging/setLevel', SESSION_ACTIONS.setLogLevel],
  ['tasks/list', SESSION_ACTIONS.listTasks],
  ['tasks/get', SESSION_ACTIONS.getTask],
  ['tasks/result', SESSION_ACTIONS.getTaskResult],
  ['tasks/update', SESSION_ACTIONS.updateTask],
  ['tasks/cancel', SESSION_ACTIONS.cancelTask],
]);

const NOTIFICATION_ACTIONS = new Map<string, string>([
  ['notifications/initialized', SESSION_ACTIONS.other],
  ['notifications/cancelled', SESSION_ACTIONS.other],
  ['notifications/progress', SESSION_ACTIONS.other],
  ['notifications/tasks/status', SESSION_ACTIONS.other],
  ['notifications/roots/list_changed', SESSION_ACTIONS.roots],
]);

/** The questions that a server may put only to a client whose mandate grants the action. */
export const QUESTION_ACTIONS = new Map<string, string>([
  ['roots/list', SESSION_ACTIONS.roots],
  ['sampling/createMessage', SESSION_ACTIONS.sampling],
]);

/**
 * The call that a request body makes. An empty body is HTTP's GET stream or DELETE.
 *
 * @example
 * ```js
 * import { deriveCall } from '@actect/mcp-bind';
 *
 * const call = deriveCall('{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"search"}}');
 * console.log(call.action); // mcp.search
 * ```
 */
export function deriveCall(body: Uint8Array | string, limits?: MessageLimits): Call {
  return callOf(body.length === 0 ? undefined : parseMessage(body, limits));
}

export function callOf(message: ClientMessage | undefined): Call {
  if (!message) return { action: SESSION_ACTIONS.other, arguments: {}, inputActions: [] };
  if (message.kind === 'answer') {
    const { _meta, ...answer } = message.result ?? {};
    return { action: answerAction(answer), arguments: answer, inputActions: [] };
  }
  const { _meta, requestState, inputResponses, ...params } = message.params;
  const inputActions = readInputActions(inputResponses);
  if (message.kind === 'request' && message.method === 'tools/call') return toolCall(params, inputActions);
  const action =
    message.kind === 'request' && message.method === 'subscriptions/listen'
      ? listenAction(params)
      : (message.kind === 'request' ? REQUEST_ACTIONS : NOTIFICATION_ACTIONS).get(message.method);
  if (!action)
    throw new McpBindError('MCP_METHOD_UNKNOWN', `the ${message.kind} ${quote(message.method)} is unknown`);
  return { action, arguments: params, inputActions };
}

function toolCall({ name, arguments: args }: JsonObject, inputActions: string[]): Call {
  if (typeof name !== 'string' || name === '' || name.length > MAX_TOOL_NAME_LENGTH) {
    throw malformed(`a tool's name must be a string of 1 to ${MAX_TOOL_NAME_LENGTH} characters`);
  }
  if (args !== undefined && args !== null && !isJsonObject(args))
    throw malformed('"arguments" must be an object');
  return { action: toolAction(name), arguments: args ?? {}, inputActions };
}

/** Listening for changed lists is what the GET stream did. Watching named resources is more. */
function listenAction(params: JsonObject): string {
  const { resourceSubscriptions = [] } = asObject(params.notifications);
  const watchesNothing = Array.isArray(resourceSubscriptions) && resourceSubscriptions.length === 0;
  return watchesNothing ? SESSION_ACTIONS.other : SESSION_ACTIONS.listenResources;
}

/** An answer does not name its question, so its shape decides. That needs no state, here or in an audit. */
function answerAction(answer: JsonObject): string {
  const names = new Set(Object.keys(answer).map(foldName));
  const isSampling =
    names.has('model') || names.has('role') || (names.has('content') && !names.has('action'));
  if (!names.has('roots')) return isSampling ? SESSION_ACTIONS.sampling : SESSION_ACTIONS.other;
  if (isSampling)
    throw new McpBindError('MCP_MESSAGE_AMBIGUOUS', 'the answer holds both roots and a sampled message');
  return SESSION_ACTIONS.roots;
}

function readInputActions(inputResponses: JsonValue | undefined): string[] {
  if (inputResponses === undefined) return [];
  if (!isJsonObject(inputResponses)) throw malformed('"inputResponses" must be an object');
  const actions = new Set(Object.values(inputResponses).map((answer) => answerAction(asObject(answer))));
  actions.delete(SESSION_ACTIONS.other);
  return [...actions];
}

const MAX_TASKS_IN_A_REQUEST = 100;

/** The tasks that a request reaches into, all of which must be its sender's. */
export function taskIdsOf(message: ClientMessage | undefined): string[] {
  if (message?.kind !== 'request') return [];
  const { method, params, meta } = message;
  const ids: unknown[] = [];
  if (method.startsWith('tasks/') && method !== 'tasks/list') ids.push(params.taskId);
  if (method === 'subscriptions/listen') ids.push(asObject(params.notifications).taskIds ?? []);
  if (meta[RELATED_TASK_KEY] !== undefined) {
    const related = asObject(meta[RELATED_TASK_KEY]);
    assertUnambiguous(related);
    ids.push(related.taskId);
  }
  const all = method === 'subscriptions/listen' ? ids.flat() : ids;
  if (all.length > MAX_TASKS_IN_A_REQUEST || !all.every((id) => typeof id === 'string')) {
    throw malformed(`a request may name up to ${MAX_TASKS_IN_A_REQUEST} tasks, each by a string`);
  }
  return all;
}

/** The call in a request that a guard has kept, of either binding. That guard's limits may have been above the defaults. */
export function keptCall(text: string): Call {
  return (
    keptHttpCall(text) ??
    deriveCall(text, { maxMessageBytes: Number.POSITIVE_INFINITY, maxJsonDepth: MAX_KEPT_DEPTH })
  );
}
