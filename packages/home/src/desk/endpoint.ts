// The gateway's side of a remote desk. It shows a person only what they may act on.
import { ActectError, MemoryReplayStore, type ReplayStore } from '@actect/core';
import { asObject, quote, systemClock } from '@actect/core/internal';
import { type ImportedTrust, McpBindError } from '@actect/guard';
import { decodeHeld, mayAnswer, treatmentOf } from '@actect/guard/internal';
import { createReplayStore } from '@actect/store';
import { codeOf } from '../errors.js';
import type { Home } from '../home.js';
import { followTrust } from '../trust.js';
import { assertMeantForUs, authenticate, reply, STRANGER } from './asked.js';
import type { Viewer } from './desk.js';
import { LocalDesk } from './local.js';
import { type DeskRequest, REQUEST_LIFETIME, type SentMandate } from './wire.js';

export interface DeskEndpoint {
  /** `isOwnUrl` says whether this endpoint is reached under a URL. */
  handle(request: Request, isOwnUrl: (url: string) => boolean): Promise<Response>;
  close(): Promise<void>;
}

export async function openDeskEndpoint(home: Home): Promise<DeskEndpoint> {
  const trustFile = await followTrust(home);
  const desk = new LocalDesk(home);
  const used = new MemoryReplayStore();
  return {
    async handle(request, isOwnUrl) {
      let isKnown = false;
      try {
        const trust = await trustFile.latest();
        const { asked, nonce } = await authenticate(request, trust);
        isKnown = true;
        const viewer = admit(asked, trust, isOwnUrl);
        await useUp(desk, used, nonce);
        return reply(200, { result: await answer(desk, asked, viewer, trust) });
      } catch (error) {
        const code = codeOf(error) ?? 'MCP_GUARD_FAILED';
        if (!isKnown) return reply(403, { error: STRANGER });
        const { class: fault, status = 403 } = treatmentOf(code);
        if (error instanceof ActectError && fault !== 'failure' && !/^(STORE|LEDGER)_/.test(code))
          return reply(status, { error: { code, message: error.message } });
        home.notes.noteError(error);
        return reply(503, {
          error: { code: 'MCP_GUARD_FAILED', message: 'it failed, and its log says why' },
        });
      }
    },
    close: () => desk.close(),
  };
}

function admit(asked: DeskRequest, trust: ImportedTrust, isOwnUrl: (url: string) => boolean): Viewer {
  const { iss } = asked;
  const { issuers, approvers = [], operators = [] } = trust;
  if (![...issuers, ...approvers, ...operators].includes(iss)) {
    throw new McpBindError(
      'MCP_APPROVAL_WRONG_APPROVER',
      `${quote(iss)} has no role there; in the gateway's home, "actect trust add --approver NAME" gives one`,
    );
  }
  assertMeantForUs(asked, isOwnUrl);
  return { identity: iss, isOperator: operators.includes(iss) };
}

/**
 * Comes after the check of roles, so that only those who have one can add rows. The store tells other replicas, and
 * `used` outlasts a lost store.
 */
async function useUp(desk: LocalDesk, used: ReplayStore, nonce: string): Promise<void> {
  const now = Math.floor(systemClock());
  // The signer's clock may be ahead by the tolerance.
  const until = now + 3 * REQUEST_LIFETIME;
  const isNew =
    (await used.claim(nonce, until, now)) &&
    (await desk.use(async (state) => createReplayStore(state).claim(`desk ${nonce}`, until, now)));
  if (!isNew) throw new McpBindError('MCP_REPLAY', 'the request has been made before');
}

async function answer(
  desk: LocalDesk,
  asked: DeskRequest,
  viewer: Viewer,
  trust: ImportedTrust,
): Promise<unknown> {
  const { identity, isOperator } = viewer;
  if (asked.ask === 'pending')
    return (await desk.pending()).filter(({ chain }) => mayAnswer(identity, chain.map(decodeHeld), trust));
  if (asked.ask === 'mandates') {
    return (await desk.mandates())
      .filter(({ chain }) => isOperator || chain.some(({ claims }) => claims.iss === identity))
      .map(({ chain, status }): SentMandate => ({ chain: chain.map(({ token }) => token), status }));
  }
  if (asked.ask === 'look') return desk.look(asObject(asked.query), viewer);
  // Each of these tokens has a signature of its own, by which its right is judged.
  if (asked.ask === 'submit' && Array.isArray(asked.tokens))
    return desk.submit(asked.tokens.map(String)).then(() => null);
  throw new McpBindError('MCP_MESSAGE_MALFORMED', '"ask" must be "pending", "mandates", "look" or "submit"');
}
