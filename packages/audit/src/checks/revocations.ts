import { quote } from '@actect/core/internal';
import { type RevocationClaims, verifyRevocation } from '@actect/guard';
import { identityOf, renewedBy } from '@actect/guard/internal';
import { describeStepBack, isMisdated, isWrittenBefore, maxLead, noteClockStep } from '../clock.js';
import {
  type Chain,
  type Context,
  type Decision,
  type Link,
  obtain,
  payloadOf,
  ran,
  type Step,
} from '../context.js';
import { isAddressedTo } from './mandates.js';
import { readStatementClaims } from './statement.js';

/** How a call that ran stands to a revocation, from harmless to damning. */
const STANDINGS = ['before', 'misdated', 'undelivered', 'unshared', 'in flight', 'after'] as const;
type Standing = (typeof STANDINGS)[number];

/** `signedAt` is the revoker's own word, and only an entry has it. */
type Knowledge = Step & { readonly signedAt?: number };

export class Revocations {
  /** By the mandate's identity, then by source and server: the first entry and the first refusal there. */
  readonly #steps = new Map<string, Map<string, Knowledge>>();
  readonly #ids = new Map<string, string>();
  readonly #context: Context;

  constructor(context: Context) {
    this.#context = context;
  }

  /** Gives the revoker's name, if the token can be read. */
  async add(
    { token, renews }: { token: string; renews?: string[] },
    chain: Chain,
    step: Step,
  ): Promise<string | undefined> {
    const { notes, trust, run } = this.#context;
    const claims = readStatementClaims<RevocationClaims>(token, notes, 'AUDIT_REVOCATION_INVALID', step);
    if (!claims) return undefined;
    const id = obtain(this.#ids, payloadOf(token), () => {
      const { source, line, time } = step;
      const item = { id: `v${++notes.counts.revocations}`, source, line, time, valid: true };
      run?.revocations.push({ ...item, token, claims, mandate: chain.leaf.id, renews });
      return item.id;
    });
    try {
      await verifyRevocation(token, trust, { chain: chain.links, now: step.time });
      // The entry says which renewed mandates the server ended, since one of release 0.1.0 ends none.
      const renewed = (renews ?? []).map((jti) => ({
        identity: identityOf({ iss: chain.leaf.claims.iss, jti }),
      }));
      for (const ended of [chain.leaf, ...renewed]) this.known(ended, { ...step, signedAt: claims.iat });
      // Otherwise a server could pass its own revocation off as one that only another was given.
      if (!isAddressedTo(chain.links, step.audience)) {
        const message = `the revocation is entered for ${quote(step.audience)}, and the mandate is not for that server`;
        notes.report('error', 'AUDIT_REVOCATION_INVALID', { ...step, id }, message, 'ACT_AUDIENCE');
      }
    } catch (error) {
      notes.refusal('AUDIT_REVOCATION_INVALID', { ...step, id }, 'the revocation does not verify', error);
    }
    return claims.iss;
  }

  /** A refusal on that ground also shows that the server knew, even if the entry is elsewhere or was removed. */
  known({ identity }: Pick<Link, 'identity'>, step: Knowledge): void {
    const steps = obtain(this.#steps, identity, () => new Map());
    obtain(steps, `${step.source} ${step.signedAt === undefined} ${step.audience}`, () => step);
  }

  judge(decisions: readonly Decision[]): void {
    const { notes } = this.#context;
    for (const call of this.#steps.size > 0 ? decisions.filter(ran) : []) {
      const [worst] = call.task.chain.links
        .flatMap((link) => this.#stepsAgainst(link))
        .map((step) => ({ step, standing: this.#standing(call, step) }))
        .sort((a, b) => STANDINGS.indexOf(b.standing) - STANDINGS.indexOf(a.standing));
      if (!worst) continue;
      const message = `${quote(call.task.action)} ran after the revocation on ${this.#context.where(worst.step, call)}`;
      if (worst.standing === 'after')
        notes.error('AUDIT_RAN_REVOKED', call, message + this.#doubtOfClock(call, worst.step));
      if (worst.standing === 'misdated')
        noteClockStep(
          this.#context,
          call,
          `the guard says that the call came before a revocation, but ${describeStepBack(this.#context, call, worst.step, call)}`,
        );
      if (worst.standing === 'in flight')
        notes.notice(
          'AUDIT_IN_FLIGHT',
          call,
          `${message}; the guard says that it had admitted the call just before`,
        );
      if (worst.standing === 'undelivered')
        notes.notice(
          'AUDIT_REVOCATION_UNSHARED',
          call,
          `${message} was signed; the ledger says that it arrived only later`,
        );
      if (worst.standing === 'unshared')
        notes.notice('AUDIT_REVOCATION_UNSHARED', call, `${message}, which its server was not given`);
    }
  }

  /** The revocations of a mandate, and of any that it renews and that had been revoked by then. */
  #stepsAgainst({ identity, claims }: Link): Knowledge[] {
    const stepsOf = (revoked: string) => [...(this.#steps.get(revoked)?.values() ?? [])];
    const inherited = renewedBy(claims).flatMap(({ jti, at }) =>
      stepsOf(identityOf({ iss: claims.iss, jti })).filter(({ signedAt = at }) => signedAt < at),
    );
    return [...stepsOf(identity), ...inherited];
  }

  #doubtOfClock(call: Decision, revocation: Knowledge): string {
    const isDatedLater = isWrittenBefore(call, revocation) && call.time > revocation.time;
    return isDatedLater ? `, by their dates; ${describeStepBack(this.#context, call, revocation, call)}` : '';
  }

  /**
   * A store's order can condemn a call but not clear it, since a guard could invent one. An honest call may be
   * written after a revocation that it came before, but only by the same store and at about the same time.
   */
  #standing(call: Decision, revocation: Knowledge): Standing {
    const { clockTolerance } = this.#context.settings;
    if (call.store === revocation.store && call.order >= revocation.order) return 'after';
    const isLater = call.time > revocation.time + clockTolerance;
    const isWrittenLater = call.source === revocation.source && call.line > revocation.line;
    if (!isLater && !isWrittenLater)
      return call.time > (revocation.signedAt ?? revocation.time) + clockTolerance ? 'undelivered' : 'before';
    const isSameStore = call.store === revocation.store;
    if (isLater && (isSameStore || isWrittenBefore(call, revocation))) {
      // Two ledgers have no order of lines, so there the store's order is all that can speak for the call.
      const isReplicas =
        call.source !== revocation.source && call.time - revocation.time <= maxLead(this.#context);
      if (isReplicas || isMisdated(this.#context, call, revocation)) return 'misdated';
    }
    if (!isSameStore) return call.audience === revocation.audience ? 'after' : 'unshared';
    return isLater || revocation.time - call.time > maxLead(this.#context) ? 'after' : 'in flight';
  }
}
