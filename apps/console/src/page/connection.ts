// The page's line to the command.
import type { Api, Board, BoardQuery } from '../api.js';

/** A cookie would go to every port of this host. Session storage stays with one origin and one tab, and outlasts a reload. */
const SECRET_KEY = 'actect-console-secret';
const RETRY_MS = 2000;
/** The command answers a request for the board within five seconds, unless it is stuck. */
const PATIENCE_MS = 12_000;

/** `locked`: the command does not know this tab. `disconnected`: it does not answer. `stale`: it has no news to give. */
export type Trouble = { readonly kind: 'locked' | 'disconnected' | 'stale'; readonly message: string };

class RequestError extends Error {
  readonly kind: Trouble['kind'];

  constructor({ kind, message }: Trouble) {
    super(message);
    this.kind = kind;
  }
}

export async function ask<Name extends keyof Api>(
  name: Name,
  request: Parameters<Api[Name]>[0],
  signal?: AbortSignal,
): Promise<ReturnType<Api[Name]>> {
  const headers = {
    'content-type': 'application/json',
    authorization: `Bearer ${sessionStorage.getItem(SECRET_KEY)}`,
  };
  const { status, body } = await fetch(`/api/${name}`, {
    method: 'POST',
    headers,
    body: JSON.stringify(request),
    signal,
  })
    .then(async (response) => ({ status: response.status, body: await response.json() }))
    .catch(() => {
      throw new RequestError({
        kind: 'disconnected',
        message: 'the command "actect console" does not answer',
      });
    });
  if (status === 200) return body;
  throw new RequestError({ kind: status === 401 ? 'locked' : 'stale', message: body.message });
}

/** Takes the token out of the address, so that it is not copied along with it, and trades it. */
async function signIn(): Promise<void> {
  const token = new URLSearchParams(location.hash.slice(1)).get('token');
  if (token === null) return;
  history.replaceState(null, '', '/');
  try {
    sessionStorage.setItem(SECRET_KEY, (await ask('session', { token })).secret);
  } catch (error) {
    // The same link may be opened again in the tab that used it.
    if (sessionStorage.getItem(SECRET_KEY) === null) throw error;
  }
}

interface Listener {
  query(): BoardQuery;
  /** Called each time that the board is known to be current, with the board if it has changed. */
  onCurrent(board: Board | undefined): void;
  onTrouble(trouble: Trouble): void;
}

/**
 * Follows the board, and gives a function that asks for it anew. Each request is held open and leads to the next,
 * since a browser slows the timers of a tab in the background.
 */
export function followBoard({ query, onCurrent, onTrouble }: Listener): () => void {
  let current = new AbortController();
  let seen: string | undefined;

  async function follow(): Promise<void> {
    for (;;) {
      current = new AbortController();
      const slow = setTimeout(onTrouble, PATIENCE_MS, {
        kind: 'stale',
        message: 'the command is slow to answer',
      });
      const reply = await ask('board', { ...query(), seen }, current.signal).catch(
        (error: RequestError) => error,
      );
      clearTimeout(slow);
      if (current.signal.aborted) continue;
      if (reply instanceof Error) {
        onTrouble(reply);
        if (reply.kind === 'locked') return;
        seen = undefined;
        await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
      } else {
        seen = reply.version;
        onCurrent(reply.board);
      }
    }
  }

  // A new link that is pasted over the old address changes only the fragment, which loads nothing.
  addEventListener('hashchange', () => location.hash.startsWith('#token=') && location.reload());
  // A page that has stopped following must not look like one on which nothing happens.
  signIn()
    .then(follow)
    .catch(({ kind = 'stale', message }: RequestError) => onTrouble({ kind, message }));
  return () => current.abort();
}
