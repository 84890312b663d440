// What MCP adds to the guard's atomic step: a call may use only its own subject's sessions, tasks and rounds.

import type { StateTransaction } from '@actect/guard';
import {
  callDigest,
  getRow,
  type OwnerRow,
  type ProtocolStep,
  type RoundsRow,
  type RowKey,
  rowKeys,
} from '@actect/guard/internal';
import { SESSION_ACTIONS } from '../wire/actions.js';
import { taskIdsOf } from '../wire/call.js';
import type { AuthenticRequest } from './authentication.js';
import { ROUND_SECONDS, SESSION_IDLE_SECONDS } from './ownership.js';

/** A session's row is written again only when that adds this much to its life. */
const SECONDS_WORTH_A_WRITE = 3600;

export function protocolStep(audience: string, request: AuthenticRequest, idInUse: boolean): ProtocolStep {
  const { now, chain, call, message, arrival } = request;
  const { session } = arrival;
  const subject = chain.mandate.claims.sub;
  const sessionKey = session === undefined ? undefined : rowKeys.session(audience, session);
  const isSessionLost = session !== undefined && arrival.hasSession?.(session, subject) === false;
  const taskKeys = taskIdsOf(message).map((id) => rowKeys.task(audience, session, id));
  const roundsKey = roundsKeyOf(audience, request);
  return {
    keys: [...taskKeys, ...[sessionKey, roundsKey].filter((key) => key !== undefined)],
    opensSession: call.action === SESSION_ACTIONS.initialize,
    // Someone else's session or task gets the same answer as one that does not exist.
    checkOwnership(state) {
      if (sessionKey && (isSessionLost || !useSession(state, sessionKey, subject, now)))
        return { code: 'MCP_SESSION_UNKNOWN', reason: 'the session is unknown; start another' };
      if (taskKeys.some((key) => getRow(state, key)?.subject !== subject))
        return { code: 'MCP_TASK_UNKNOWN', reason: 'the task is unknown' };
      if (idInUse)
        return {
          code: 'MCP_REQUEST_ID_IN_USE',
          reason: 'an earlier request in this session has the same id',
        };
      return undefined;
    },
    findRound: roundsKey && ((state) => findRound(state, roundsKey, now)),
  };
}

/** The row of the rounds that this call claims to continue, if it claims any. */
function roundsKeyOf(audience: string, { chain, call, message }: AuthenticRequest) {
  const { requestState, inputResponses } = message?.kind === 'request' ? message.params : {};
  // A task's questions are answered with `inputResponses` too, and its owner is checked instead.
  const continues =
    (requestState !== undefined || inputResponses !== undefined) &&
    call.action !== SESSION_ACTIONS.updateTask;
  return continues ? rowKeys.rounds(callDigest(audience, chain, call), requestState) : undefined;
}

function useSession(state: StateTransaction, key: RowKey<OwnerRow>, subject: string, now: number): boolean {
  const session = getRow(state, key);
  if (session?.subject !== subject) return false;
  const until = now + SESSION_IDLE_SECONDS;
  if (until - session.until > SECONDS_WORTH_A_WRITE) state.set(key, { subject, until }, until);
  return true;
}

function findRound(state: StateTransaction, key: RowKey<RoundsRow>, now: number) {
  const [round, ...later] = getRow(state, key) ?? [];
  const useUp = () => (later.length > 0 ? state.set(key, later, now + ROUND_SECONDS) : state.delete(key));
  return round && { round, useUp };
}
