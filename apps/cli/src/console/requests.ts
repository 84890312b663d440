// What the page may ask of the command. The home only signs: all reading and submitting goes through the desk.
import { setTimeout as sleep } from 'node:timers/promises';
import type { Api, BoardQuery } from '@actect/console';
import { digest, type JsonObject } from '@actect/core';
import { asObject, quote } from '@actect/core/internal';
import { type Directive, McpBindError, signDirective } from '@actect/guard';
import { identityOf } from '@actect/guard/internal';
import type { Desk, DeskOptions } from '@actect/home/internal/desk/desk';
import type { ReportView } from '@actect/home/internal/desk/views';
import { usageError } from '@actect/home/internal/errors';
import type { Home } from '@actect/home/internal/home';
import { signAnswer, signRevocationOf } from '@actect/home/internal/oversight';
import { operatorKey } from '@actect/home/internal/restrictions';
import { fingerprintOf, readBoard } from './board.js';

/** How long a request for the board is held while nothing changes. */
const HOLD_MS = 5000;
const POLL_MS = { local: 500, remote: 2000 };
/** However large the home, watching it takes at most a fifth of the time. */
const REST_PER_WORK = 4;

export type Requests = {
  [Name in Exclude<keyof Api, 'session' | 'report'>]: (
    request: JsonObject,
    signal: AbortSignal,
  ) => Promise<ReturnType<Api[Name]>>;
};

export function requestsAt(home: Home, desk: Desk, { gateway, as }: DeskOptions): Requests {
  const submit = (...tokens: string[]) => desk.submit(tokens).then(() => null);
  async function direct(directive: Directive, request: JsonObject) {
    const { owner, key } = await operatorKey(home, as);
    return submit(await signDirective(directive, key, { iss: owner, audience: textIn(request, 'audience') }));
  }

  return {
    async board(request, signal) {
      const query = boardQuery(request);
      for (const deadline = performance.now() + HOLD_MS; ; ) {
        const start = performance.now();
        const board = await readBoard(desk, query, gateway);
        const version = digest(JSON.stringify(board));
        if (version !== request.seen) return { version, board };
        const end = performance.now();
        if (end > deadline) return { version };
        const rest = Math.max(POLL_MS[gateway ? 'remote' : 'local'], REST_PER_WORK * (end - start));
        await sleep(Math.min(rest, deadline - end), undefined, { signal });
      }
    },

    async answer(request) {
      const [id, fingerprint] = [textIn(request, 'id'), textIn(request, 'fingerprint')];
      const { approved } = request;
      if (typeof approved !== 'boolean')
        throw usageError('the request must say whether the call is "approved"');
      const reason = request.reason === undefined ? undefined : textIn(request, 'reason');
      const call = (await desk.pending()).find((candidate) => candidate.id === id);
      if (!call)
        throw new McpBindError(
          'MCP_APPROVAL_UNKNOWN',
          'the call no longer waits; it was answered elsewhere, or withdrawn',
        );
      if (fingerprintOf(call) !== fingerprint)
        throw new McpBindError(
          'MCP_APPROVAL_WRONG_CALL',
          `the call ${quote(id)} is not the one that was shown, so nothing was signed`,
        );
      return submit((await signAnswer(home, [call], id, { as, approved, reason })).token);
    },

    async revoke(request) {
      const identity = textIn(request, 'identity');
      const found = (await desk.mandates()).find(({ chain }) => identityOf(chain[0].claims) === identity);
      if (!found) throw usageError('that mandate is not known here any more');
      return submit(await signRevocationOf(home, found.chain, as), ...found.chain.map(({ token }) => token));
    },

    pause: (request) => direct({ directive: 'pause' }, request),
    resume: (request) => direct({ directive: 'resume' }, request),
    clearMark: async (request) =>
      direct(
        { directive: 'clear_marks', subject: textIn(request, 'subject'), marks: [textIn(request, 'name')] },
        request,
      ),
  };
}

export async function freshReport(desk: Desk): Promise<string> {
  const { renderReport } = await import('@actect/viewer');
  return renderReport((await desk.look({ about: 'report' })) as unknown as ReportView);
}

function boardQuery(request: JsonObject): BoardQuery {
  const recent = asObject(request.recent);
  return {
    waiting: countIn(request, 'waiting'),
    shown: Array.isArray(request.shown) ? request.shown.map(String) : [],
    recent: {
      text: textIn(recent, 'text'),
      outcome: textIn(recent, 'outcome'),
      limit: countIn(recent, 'limit'),
    },
  };
}

function textIn(request: JsonObject, name: string): string {
  const value = request[name];
  if (typeof value !== 'string') throw usageError(`the request needs a text as "${name}"`);
  return value;
}

function countIn(request: JsonObject, name: string): number {
  const value = request[name];
  if (typeof value !== 'number' || !Number.isInteger(value) || value < 0)
    throw usageError(`the request needs a count as "${name}"`);
  return value;
}
