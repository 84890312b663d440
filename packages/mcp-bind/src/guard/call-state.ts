// The life of a call that the guard has let through. It is the same over HTTP and over stdio.

export type CallState =
  /** The server has the call, or is about to get it. */
  | 'running'
  /** The client's cancellation is with the server, which may end the call's stream before it acknowledges that. */
  | 'cancelling'
  /** The call's stream has closed, and the client may still resume it with `Last-Event-ID`. */
  | 'detached'
  /** The call is over and the server is done with it, so its id is free again. */
  | 'closed'
  /** The call is over but the server may yet reply, so its id stays taken. */
  | 'abandoned';

export type CallEvent =
  | 'cancellationSent'
  | 'streamLost'
  | 'streamResumed'
  /** The server has replied, or has taken or refused a message that gets no reply. */
  | 'serverDone'
  /** The client has cancelled the call, or the guard has cut it off. */
  | 'givenUp';

const ENDINGS = { serverDone: 'closed', givenUp: 'abandoned' } as const;

/** An event that a state does not list changes nothing. No event leaves the last two, so a call ends once. */
const TRANSITIONS: Record<CallState, Partial<Record<CallEvent, CallState>>> = {
  running: { cancellationSent: 'cancelling', streamLost: 'detached', ...ENDINGS },
  cancelling: { streamLost: 'detached', ...ENDINGS },
  detached: { streamResumed: 'running', ...ENDINGS },
  closed: {},
  abandoned: {},
};

export function nextState(state: CallState, event: CallEvent): CallState | undefined {
  return TRANSITIONS[state][event];
}

export function isOver(state: CallState): boolean {
  return state === 'closed' || state === 'abandoned';
}
