// What a reply opens, and so what the store must know before the caller does: a session, a task, another round.
import type { JsonObject } from '@actect/core';
import { asObject } from '@actect/core/internal';
import { McpBindError } from '@actect/guard';
import type { ServerSettings } from '@actect/guard/internal';
import {
  getRow,
  type OwnerRow,
  type RoundsRow,
  type RowKey,
  refuseIfUnavailable,
} from '@actect/guard/internal';

export const SESSION_IDLE_SECONDS = 24 * 3600;
/** How long a person may take over the question that ends a round. */
export const ROUND_SECONDS = 3600;
export const TASK_SECONDS = 7 * 24 * 3600;

/** Later rounds are free, so their number must have an end. */
const MAX_ROUNDS = 32;
const MAX_WAITING_ROUNDS = 100;

export function claimOwnership(
  { store, clock }: ServerSettings,
  key: RowKey<OwnerRow>,
  subject: string,
  seconds: number,
) {
  const now = clock();
  return store
    .transact([key], now, (state) => {
      if ((getRow(state, key)?.subject ?? subject) !== subject) {
        throw new McpBindError('MCP_UPSTREAM_FAILED', "the server gave out an id that is another caller's");
      }
      state.set(key, { subject, until: now + seconds }, now + seconds);
    })
    .catch(refuseIfUnavailable);
}

export function releaseOwnership({ store, clock }: ServerSettings, key: RowKey<OwnerRow>, subject: string) {
  return store
    .transact([key], clock(), (state) => {
      if (getRow(state, key)?.subject === subject) state.delete(key);
    })
    .catch(refuseIfUnavailable);
}

export async function findOwned({ store, clock }: ServerSettings, keys: RowKey<OwnerRow>[], subject: string) {
  const rows = await store.read(keys, clock()).catch(refuseIfUnavailable);
  return keys.map((key) => getRow(rows, key)?.subject === subject);
}

export async function awaitRound(
  { store, clock }: ServerSettings,
  key: RowKey<RoundsRow>,
  round: RoundsRow[number],
) {
  if (round.count >= MAX_ROUNDS) {
    throw new McpBindError('MCP_UPSTREAM_FAILED', `the call is unfinished after ${MAX_ROUNDS} rounds`);
  }
  const now = clock();
  await store
    .transact([key], now, (state) => {
      state.set(key, [...(getRow(state, key) ?? []), round].slice(-MAX_WAITING_ROUNDS), now + ROUND_SECONDS);
    })
    .catch(refuseIfUnavailable);
}

/** The task that a result announces: in `task` under revision 2025-11-25, and at the top under 2026-07-28. */
export function createdTaskId(result: JsonObject): string | undefined {
  const { taskId } = result.resultType === 'task' ? result : asObject(result.task);
  return typeof taskId === 'string' ? taskId : undefined;
}
