// What a person does about calls and mandates: see what waits, answer it, and revoke.
import { decodeMandate } from '@actect/act';
import { quote, systemClock } from '@actect/core/internal';
import { McpBindError, Overseer, type PendingApproval, signApproval, signRevocation } from '@actect/guard';
import {
  APPROVAL_PREFIX,
  type ApprovalRow,
  listRows,
  noteUnrecorded,
  waitingCalls,
} from '@actect/guard/internal';
import { toolName } from '@actect/mcp-bind';
import { codeOf } from './errors.js';
import type { Home } from './home.js';
import { findKey, requireKey } from './keys.js';
import { audiencesOf, type HeldChain } from './mandate-file.js';
import { hasState, openState } from './state.js';
import { closing, NO_SWEEPS, openStore } from './storage.js';
import { readTrust } from './trust.js';

interface Answer {
  readonly approved: boolean;
  /** The key that signs. By default it is the issuer's, or else an approver's. */
  readonly as?: string;
  readonly lifetime?: number;
  /** For a denial: what the agent is told. */
  readonly reason?: string;
}

/** Signs an answer to the one of `calls` that has this id. It has no effect until it is submitted. */
export async function signAnswer(
  home: Home,
  calls: readonly PendingApproval[],
  id: string,
  { as, approved, lifetime, reason }: Answer,
): Promise<{ call: PendingApproval; token: string }> {
  const call = calls.find((candidate) => candidate.id === id.trim());
  if (!call) {
    throw new McpBindError(
      'MCP_APPROVAL_UNKNOWN',
      `no call waits under the id ${quote(id)}; it may be answered, expired or revoked: see "${home.command('pending')}"`,
    );
  }
  const { approvers = [] } = await readTrust(home);
  const issuer = decodeMandate(call.chain.at(-1) as string).claims.iss;
  const { owner, key } = await requireKey(home, as ? [as] : [issuer, ...approvers], 'answer the call');
  const { token } = await signApproval(call, key, { iss: owner, approved, lifetime, reason });
  return { call, token };
}

export function submitAnswer(home: Home, audience: string, token: string): Promise<void> {
  return oversee(home, audience, (overseer) => overseer.submitApproval(token));
}

/** Signs with the key `as`, or else with that of an issuer in the chain or of an operator. */
export async function signRevocationOf(home: Home, chain: HeldChain, as?: string): Promise<string> {
  const [mandate] = chain;
  const { operators = [] } = await readTrust(home);
  const issuers = chain.map(({ claims }) => claims.iss).reverse();
  const { owner, key } = await requireKey(home, as ? [as] : [...issuers, ...operators], 'revoke the mandate');
  const { token } = await signRevocation(mandate, key, { iss: owner });
  return token;
}

export async function submitRevocation(home: Home, token: string, chain: HeldChain): Promise<void> {
  const [mandate] = chain;
  const audiences = audiencesOf(mandate);
  const keys = await Promise.all(audiences.map((audience) => findKey(home, audience)));
  const audience = audiences.find((_, index) => keys[index]) ?? (audiences[0] as string);
  const submit = (overseer: Overseer) => overseer.submitRevocation(token, chain);
  await oversee(home, audience, submit).catch(async (error) => {
    if (!/^(LEDGER_|MCP_LEDGER_|CLI_FILE_)/.test(codeOf(error) ?? '')) throw error;
    // A revocation must hold even if the ledger is broken. The store keeps it meanwhile.
    const ledger = { origin: undefined, appendGroup: () => Promise.reject(error) };
    const trust = await readTrust(home);
    await closing(openStore(home, { create: !home.postgres, ...NO_SWEEPS }), (store) =>
      submit(new Overseer({ audience, trust, store, ledger })).catch(async (failure) => {
        if (failure !== error && failure.cause !== error) throw failure;
        await noteUnrecorded(store, Math.floor(systemClock()));
        home.notes.note('the revocation holds in the store, and enters the ledger once that works again');
        throw failure;
      }),
    );
  });
  const elsewhere = audiences.filter((_, index) => !keys[index]);
  if (elsewhere.length > 0 && !home.postgres) {
    home.notes.note(
      `this does NOT reach ${elsewhere.join(' or ')} in another home; revoke with --out FILE, and run "actect submit FILE" there`,
    );
  }
}

export async function oversee(
  home: Home,
  audience: string,
  act: (overseer: Overseer) => Promise<void>,
): Promise<void> {
  const trust = await readTrust(home);
  await closing(openState(home), (state) =>
    act(new Overseer({ audience, trust, store: state, ledger: state })),
  );
}

/** The pending calls of every server, oldest first. */
export async function pendingCalls(home: Home): Promise<PendingApproval[]> {
  home.assertExists();
  if (!hasState(home)) return [];
  return closing(openState(home), (state) => waitingCalls(state, Math.floor(systemClock())));
}

/** Notes the calls that wait or are approved under a mandate, since an approval does not pass to its renewal. */
export async function noteApprovalsLeft(home: Home, [{ token }]: HeldChain): Promise<void> {
  if (!hasState(home)) return;
  await closing(openState(home), async (state) => {
    for await (const { row } of listRows<ApprovalRow>(state, APPROVAL_PREFIX, Math.floor(systemClock()))) {
      if (row.chain[0] !== token || row.answer?.approved === false) continue;
      const what = row.answer ? 'the unused approval' : 'the waiting call';
      home.notes.note(
        `${what} ${row.id}, for ${quote(toolName(row.action) ?? row.action)}, is under the old mandate; under the new one that call waits for a new approval`,
      );
    }
  });
}
