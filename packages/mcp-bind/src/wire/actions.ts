import { isActionName } from '@actect/act';
import { encodeUtf8 } from '@actect/core/internal';

/** Everything that a client can do but call a tool. */
export const SESSION_ACTIONS = {
  initialize: 'mcp.session.initialize',
  /** Plumbing: ping, notifications, event streams, ending a session, answers that carry no authority. */
  other: 'mcp.session.other',
  listTools: 'mcp.session.list_tools',
  listResources: 'mcp.session.list_resources',
  listResourceTemplates: 'mcp.session.list_resource_templates',
  listPrompts: 'mcp.session.list_prompts',
  setLogLevel: 'mcp.session.set_log_level',
  listTasks: 'mcp.session.list_tasks',
  getTask: 'mcp.session.get_task',
  getTaskResult: 'mcp.session.get_task_result',
  updateTask: 'mcp.session.update_task',
  cancelTask: 'mcp.session.cancel_task',
  unsubscribeResource: 'mcp.session.unsubscribe_resource',
  subscribeResource: 'mcp.session.subscribe_resource',
  listenResources: 'mcp.session.listen_resources',
  readResource: 'mcp.session.read_resource',
  getPrompt: 'mcp.session.get_prompt',
  complete: 'mcp.session.complete',
  roots: 'mcp.session.roots',
  sampling: 'mcp.session.sampling',
} as const;

const { subscribeResource, listenResources, readResource, getPrompt, complete, sampling } = SESSION_ACTIONS;
const PLUMBING = new Set<string>(Object.values(SESSION_ACTIONS));
for (const work of [subscribeResource, listenResources, readResource, getPrompt, complete, sampling]) {
  PLUMBING.delete(work);
}

/** Plumbing and listing spend no budget, and take no part in the graph of a run. */
export function isPlumbing(action: string): boolean {
  return PLUMBING.has(action);
}

const PLAIN_PREFIX = 'mcp.';
const SESSION_PREFIX = 'mcp.session.';
const ESCAPED_PREFIX = 'mcp-escaped.x';

/**
 * The action of a tool: `mcp.<name>`. A name that would break ACT's grammar or pass for a session action
 * goes under a prefix of its own, with each byte but letters and digits as `_` and two hex digits.
 */
export function toolAction(name: string): string {
  const plain = PLAIN_PREFIX + name;
  if (isActionName(plain) && !plain.startsWith(SESSION_PREFIX)) return plain;
  const escapeByte = (byte: number) => `_${byte.toString(16).padStart(2, '0')}`;
  return (
    ESCAPED_PREFIX + name.replace(/[^A-Za-z0-9]+/g, (run) => Array.from(encodeUtf8(run), escapeByte).join(''))
  );
}

/** The inverse of {@link toolAction}, or `undefined` for an action that is no tool's. */
export function toolName(action: string): string | undefined {
  let name = action.slice(PLAIN_PREFIX.length);
  if (action.startsWith(ESCAPED_PREFIX)) {
    try {
      name = decodeURIComponent(action.slice(ESCAPED_PREFIX.length).replaceAll('_', '%'));
    } catch {
      return undefined;
    }
  }
  return toolAction(name) === action ? name : undefined;
}
