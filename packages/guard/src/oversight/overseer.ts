import type { MandateChain } from '@actect/act';
import { quote } from '@actect/core/internal';
import { McpBindError } from '../errors.js';
import { Recorder } from '../evidence/recorder.js';
import { verifyChain } from '../gate/chains.js';
import { type ServerOptions, type ServerSettings, serverSettings } from '../options.js';
import { FOR_GOOD, revocationRow, tighten } from '../state/mandate-rows.js';
import { clearMarks, liftPause, type Restrictions, readRestrictions } from '../state/restrictions.js';
import { type ApprovalRow, getRow, PAUSE_KEY, refuseIfUnavailable, rowKeys } from '../state/rows.js';
import { chainDigest, decodeHeld, identityOf, leafOf, tokensOf } from '../tokens/identity.js';
import { APPROVAL, type Approval, type PendingApproval, verifyApproval } from './approval.js';
import { DIRECTIVE, DIRECTIVE_LIFETIME, verifyDirective } from './directive.js';
import { type Revocation, verifyRevocation } from './revocation.js';
import { unverifiedClaims } from './statement.js';
import { approvalRows, waitingCalls } from './waiting.js';

const tokenOf = (signed: { token: string } | string) => (typeof signed === 'string' ? signed : signed?.token);

/**
 * Acts on a server's guards through the store and ledger that they share, from any process. It holds no
 * private key: approvals, revocations and directives come to it signed.
 */
export class Overseer {
  readonly #settings: ServerSettings;
  readonly #recorder: Recorder;

  constructor(options: ServerOptions) {
    this.#settings = serverSettings(options);
    this.#recorder = new Recorder(options.ledger);
  }

  /** The calls that wait for an answer, oldest first. A revocation withdraws those under its mandate. */
  async pending(): Promise<PendingApproval[]> {
    const { audience, store, clock } = this.#settings;
    return waitingCalls(store, clock(), audience);
  }

  /** Applies what `signApproval` made, or its token. An unused approval can still be denied; a denial stands until it expires. */
  async submitApproval(approval: Approval | string): Promise<void> {
    const token = tokenOf(approval);
    const { audience, store, clock, clockTolerance, trust } = this.#settings;
    const now = clock();
    const id = String(unverifiedClaims(token, APPROVAL).jti);
    const isOpen = (row: ApprovalRow | undefined) => row?.id === id && row.answer?.approved !== false;
    const unknown = () => new McpBindError('MCP_APPROVAL_UNKNOWN', `no call waits under the id ${quote(id)}`);
    const found = (await approvalRows(store, now, audience)).find(({ row }) => isOpen(row));
    if (!found) throw unknown();

    const { key, row } = found;
    // The guard verified this chain before it stored the row.
    const chain = row.chain.map(decodeHeld);
    const expected = { id, audience, chain, action: row.action, call: row, now, clockTolerance };
    const { iss, approved, exp } = await verifyApproval(token, trust(), expected);
    const entry = { kind: 'approval', audience, chain: chainDigest(row.chain), token } as const;
    const answer = (log?: string) =>
      store
        .transact([key], now, (state) => {
          if (!isOpen(getRow(state, key))) throw unknown();
          const answered = { ...row, answer: { token, approved, ...(log && { log }) } };
          state.set(key, answered, Math.min(exp - 1, row.expiresAt));
          return { store: state.storeId, order: state.order };
        })
        .catch(refuseIfUnavailable);
    // A denial cites its step, so that a store from before it, which may hold an approval, is found out.
    if (!approved) return this.#recorder.entry(iss, { ...entry, ...(await answer()) }, now);
    // The ledger comes first: no call may run on an approval that it lacks.
    await this.#recorder.entry(iss, entry, now);
    await answer(this.#recorder.log);
  }

  /**
   * Applies what `signRevocation` made, or its token. `chain` is the revoked mandate, then its ancestors.
   * The mandates that it renews end with it.
   */
  async submitRevocation(revocation: Revocation | string, chain: MandateChain): Promise<void> {
    const token = tokenOf(revocation);
    const { audience, store, clock, trust } = this.#settings;
    const now = clock();
    const given = tokensOf(chain);
    // A mandate can be revoked before its start and after its end: the clock may be wrong, and it could be renewed.
    const claims = given.map((link) => decodeHeld(link).claims);
    const notEnded = Math.min(now, ...claims.map(({ exp }) => exp - 1));
    const inForce = Math.max(notEnded, ...claims.flatMap(({ iat, nbf = 0 }) => [iat, nbf]));
    const { mandate, links, tokens, digest } = await verifyChain(given, this.#settings, inForce);
    const { iss, iat } = await verifyRevocation(token, trust(), { chain: mandate.chain, now });
    const { key, blank, renewed } = leafOf(links);
    const ended = [key, ...renewed.map((earlier) => earlier.key)];
    // The store comes first: a revocation must hold even if the ledger cannot be written.
    const position = await store
      .transact(ended, now, (state) => {
        tighten(state, key, blank, now);
        for (const row of ended) tighten(state, row, revocationRow(iat), now);
        return { store: state.storeId, order: state.order };
      })
      .catch(refuseIfUnavailable);
    const renews = renewed.length > 0 ? renewed.map(({ jti }) => jti) : undefined;
    await this.#recorder.entryOnce(digest, mandate.claims.iss, { kind: 'mandate', chain: tokens }, now);
    await this.#recorder.entry(
      iss,
      { kind: 'revocation', audience, chain: digest, token, renews, ...position },
      now,
    );
  }

  /** The marks that are set, and the pause if there is one. */
  restrictions(): Promise<Restrictions> {
    return readRestrictions(this.#settings.store, this.#settings.clock());
  }

  /** Applies what `signDirective` made, to every guard of the store, whatever its audience. */
  async submitDirective(token: string): Promise<void> {
    const { audience, store, clock, clockTolerance, trust } = this.#settings;
    const now = clock();
    const claims = await verifyDirective(token, trust(), { audience, now, clockTolerance });
    const usedKey = rowKeys.ect(identityOf(claims));
    const position = await store
      .transact([usedKey], now, (state) => {
        if (getRow(state, usedKey)) throw DIRECTIVE.refuse('MALFORMED', 'it has been used; sign another');
        const step = { store: state.storeId, order: state.order };
        state.set(usedKey, true, claims.iat + DIRECTIVE_LIFETIME);
        // A pause must hold even if the ledger cannot be written. Nothing is lifted until the ledger says so.
        if (claims.directive === 'pause')
          state.set(PAUSE_KEY, { ...step, by: claims.iss, since: now }, FOR_GOOD);
        return step;
      })
      .catch(refuseIfUnavailable);
    await this.#recorder.entry(claims.iss, { kind: 'directive', audience, token, ...position }, now);
    if (claims.directive === 'resume') await liftPause(store, position, now);
    if (claims.directive === 'clear_marks') await clearMarks(store, claims, position, now);
  }
}
