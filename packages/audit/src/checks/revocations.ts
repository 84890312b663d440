import { quote } from '@actect/core/internal';
import { type RevocationClaims, verifyRevocation } from '@actect/mcp-bind';
import {
  type Chain,
  type Context,
  type Decision,
  type Link,
  MAX_WRITE_DELAY,
  obtain,
  payloadOf,
  ran,
  type Step,
} from '../context.js';
import { readStatementClaims } from './statement.js';

/** How a call that ran stands to a revocation, from harmless to damning. */
const STANDINGS = ['before', 'unshared', 'in flight', 'after'] as const;
type Standing = (typeof STANDINGS)[number];

export class Revocations {
  /** By the mandate's identity, then by source and server: the first step at which that server knew. */
  readonly #steps = new Map<string, Map<string, Step>>();
  readonly #ids = new Map<string, string>();
  readonly #context: Context;

  constructor(context: Context) {
    this.#context = context;
  }

  /** Gives the revoker's name, if the token can be read. */
  async add(token: string, chain: Chain, step: Step): Promise<string | undefined> {
    const { notes, trust, run } = this.#context;
    const claims = readStatementClaims<RevocationClaims>(token, notes, 'AUDIT_REVOCATION_INVALID', step);
    if (!claims) return undefined;
    const id = obtain(this.#ids, payloadOf(token), () => {
      const { source, line, time } = step;
      const item = { id: `v${++notes.counts.revocations}`, source, line, time, valid: true };
      run?.revocations.push({ ...item, token, claims, mandate: chain.leaf.id });
      return item.id;
    });
    try {
      await verifyRevocation(token, trust, { chain: chain.links, now: step.time });
      this.known(chain.leaf, step);
    } catch (error) {
      notes.refusal('AUDIT_REVOCATION_INVALID', { ...step, id }, 'the revocation does not verify', error);
    }
    return claims.iss;
  }

  /** A refusal on that ground also shows that the server knew, even if the entry is elsewhere or was removed. */
  known({ identity }: Link, step: Step): void {
    const steps = obtain(this.#steps, identity, () => new Map());
    obtain(steps, `${step.source} ${step.audience}`, () => step);
  }

  finish(): void {
    const { notes, decisions } = this.#context;
    for (const call of this.#steps.size > 0 ? decisions.filter(ran) : []) {
      const [worst] = call.task.chain.links
        .flatMap(({ identity }) => [...(this.#steps.get(identity)?.values() ?? [])])
        .map((step) => ({ step, standing: this.#standing(call, step) }))
        .sort((a, b) => STANDINGS.indexOf(b.standing) - STANDINGS.indexOf(a.standing));
      if (!worst) continue;
      const message = `${quote(call.task.action)} ran after the revocation on ${this.#context.where(worst.step, call)}`;
      if (worst.standing === 'after') notes.error('AUDIT_RAN_REVOKED', call, message);
      if (worst.standing === 'in flight')
        notes.notice(
          'AUDIT_IN_FLIGHT',
          call,
          `${message}; the guard says that it had admitted the call just before`,
        );
      if (worst.standing === 'unshared')
        notes.notice('AUDIT_REVOCATION_UNSHARED', call, `${message}, which its server was not given`);
    }
  }

  /**
   * A store's order can condemn a call but not clear it, since a guard could invent one. An honest call may be
   * written after a revocation that it came before, but only by the same store and at about the same time.
   */
  #standing(call: Decision, revocation: Step): Standing {
    if (call.store === revocation.store && call.order >= revocation.order) return 'after';
    const isLater = call.time > revocation.time + this.#context.settings.clockTolerance;
    const isWrittenLater = call.source === revocation.source && call.line > revocation.line;
    if (!isLater && !isWrittenLater) return 'before';
    if (call.store !== revocation.store) return call.audience === revocation.audience ? 'after' : 'unshared';
    return isLater || call.time < revocation.time - MAX_WRITE_DELAY ? 'after' : 'in flight';
  }
}
