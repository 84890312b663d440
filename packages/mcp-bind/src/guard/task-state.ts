import type { JsonObject } from '@actect/core';
import { isJsonObject } from '@actect/core/internal';
import type { OutcomeEvidence } from '@actect/guard';
import { SESSION_ACTIONS } from '../wire/actions.js';
import type { Call } from '../wire/call.js';
import { createdTaskId } from './ownership.js';

type TaskState = NonNullable<OutcomeEvidence['task']>['state'];

/** The task that a server's reply starts, or whose end it tells. */
export function taskStateIn(
  { result }: JsonObject,
  call: Pick<Call, 'action' | 'arguments'>,
): { taskId: string; state: TaskState } | undefined {
  const { taskId } = call.arguments;
  const ended = (state: TaskState | undefined) =>
    state && typeof taskId === 'string' ? { taskId, state } : undefined;
  // Under revision 2025-11-25, this reply is the one that the task's own call would have had.
  if (call.action === SESSION_ACTIONS.getTaskResult)
    return ended(isJsonObject(result) ? endOf(result) : 'failed');
  if (!isJsonObject(result)) return undefined;
  if (call.action === SESSION_ACTIONS.getTask || call.action === SESSION_ACTIONS.cancelTask) {
    const { status, result: outcome } = result;
    if (status === 'failed' || status === 'cancelled') return ended(status);
    // "completed" alone does not tell, since the result may be a tool's error.
    return status === 'completed' && isJsonObject(outcome) ? ended(endOf(outcome)) : undefined;
  }
  const created = result.isError === true ? undefined : createdTaskId(result);
  return created === undefined ? undefined : { taskId: created, state: 'started' };
}

const endOf = ({ isError }: JsonObject): TaskState => (isError === true ? 'failed' : 'succeeded');
