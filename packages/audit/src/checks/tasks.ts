import { quote } from '@actect/core/internal';
import { checkEctGraph, type SignedEctClaims } from '@actect/ect';
import { McpBindError, type Profile } from '@actect/guard';
import {
  assertBindings,
  GATEWAY_EXTENSION,
  identityOf,
  verifyCallToken,
  workloadKeys,
} from '@actect/guard/internal';
import { toolName } from '../binding.js';
import { describeStepBack, maxLead, noteClockStep } from '../clock.js';
import { type Chain, type Context, type Entry, obtain, payloadOf, type Task } from '../context.js';
import type { FindingSite } from '../notes.js';
import type { VerifiedToken } from './lookahead.js';

/** An ECT with what its ledger says it was used for. An agent's own entry says less than a decision does. */
export interface TokenUse {
  readonly token: string;
  readonly wit: string | undefined;
  readonly chain: Chain;
  readonly chainDigest: string;
  readonly audience: string;
  readonly profile: Profile;
  readonly action?: string;
  /** Its verification by itself, if that has been begun already. */
  readonly begun: Promise<VerifiedToken> | undefined;
}

const MAX_UNFOLLOWED = 10_000;

/** The ECTs of all sources, and the graph that they form. */
export class Tasks {
  readonly all: Task[] = [];
  readonly #byJti = new Map<string, Task>();
  /** Those whose `jti` another issuer had used first, by identity. */
  readonly #namesakes = new Map<string, Task>();
  /** One copy of each list. */
  readonly #audiences = new Map<string, readonly string[]>();
  /** The settled ones that no settled and ended one follows, oldest first. */
  readonly #unfollowed = new Set<Task>();
  readonly #context: Context;

  constructor(context: Context) {
    this.#context = context;
  }

  /** Throws unless the token is genuine at that time, and bound to the chain and the action. */
  async verify(
    use: TokenUse,
    now: number,
    clockTolerance = this.#context.settings.clockTolerance,
  ): Promise<VerifiedToken> {
    const { trust } = this.#context;
    const { token, wit, chain, chainDigest, audience, profile } = use;
    let { keys } = trust;
    if (wit !== undefined) {
      if (!trust.workloads) {
        throw new McpBindError(
          'MCP_SIGNER_MISMATCH',
          'it has a workload identity, and no trust domain is trusted',
        );
      }
      keys = workloadKeys(await trust.workloads.verify(wit, { now, clockTolerance }));
    }
    const ect = await (use.begun ?? verifyCallToken(token, keys, { audience, now, clockTolerance }));
    if (use.begun) this.#context.noteKey(ect.key);
    // The body is compared where there is one, but no call's ECT may lack its hash.
    const { exec_act, inp_hash: inputHash = '' } = ect.claims;
    const action = use.action ?? exec_act;
    assertBindings(ect.claims, { profile, mandate: chain.leaf.claims, chainDigest, action, inputHash });
    return ect;
  }

  find(iss: string, jti: string): Task | undefined {
    const first = this.#byJti.get(jti);
    return !first || first.iss === iss ? first : this.#namesakes.get(identityOf({ iss, jti }));
  }

  /** The task that a `pred` entry means. An id names no issuer, so the successor's own comes first. */
  predecessor(iss: string, jti: string): Task | undefined {
    return this.find(iss, jti) ?? this.#byJti.get(jti);
  }

  /** The token's task, new or known. A second payload under a known identity has none. */
  register({ token, chain }: TokenUse, claims: SignedEctClaims, entry: Entry): Task | undefined {
    const { jti, iat, inp_hash: inputHash } = claims;
    const iss = chain.leaf.claims.sub;
    const payload = payloadOf(token);
    const known = this.find(iss, jti);
    if (known) return known.payload === payload ? known : undefined;

    const pred = claims.pred
      .filter((id) => !chain.links.some((link) => link.claims.jti === id))
      .map((id) => this.find(iss, id) ?? id);
    const action = this.#context.intern(claims.exec_act);
    const wid = claims.wid && this.#context.intern(claims.wid);
    const aud = obtain(this.#audiences, JSON.stringify(claims.aud), () => claims.aud);
    const { source, line } = entry;
    const id = this.newCall(action);
    const task = {
      id,
      source,
      line,
      iss,
      jti,
      wid,
      iat,
      aud,
      action,
      inputHash,
      payload,
      chain,
      pred,
      decision: undefined,
    };
    if (this.#byJti.has(jti)) this.#namesakes.set(identityOf(task), task);
    else this.#byJti.set(jti, task);
    this.all.push(task);
    if (isGateway(claims)) this.#context.notes.caveat('GATEWAY');
    return task;
  }

  reportConflict({ iss, jti }: SignedEctClaims, site: FindingSite & Entry): void {
    const first = this.#context.where(this.find(iss, jti) as Task, site);
    const message = `${quote(iss)} signed another ECT with the same id, which is on ${first}`;
    this.#context.notes.error('AUDIT_ECT_CONFLICT', site, message);
  }

  /** Counts a call, and gives its id. */
  newCall(action: string): string {
    const { counts } = this.#context.notes;
    if (toolName(action) !== undefined) counts.toolCalls++;
    return `c${++counts.calls}`;
  }

  /** Links the tasks across all sources, and applies the draft's rules for the graph. */
  judge(isDue: (task: Task) => boolean): Task[] {
    const { notes } = this.#context;
    const due = this.all.filter(isDue);
    for (const task of due) {
      if (!task.decision) notes.caveat('DECISIONS');
      if (task.pred.every((named) => typeof named !== 'string')) continue;
      const linked = task.pred
        .map((named) => (typeof named === 'string' ? this.predecessor(task.iss, named) : named))
        .filter((found) => found !== undefined);
      notes.caveat('PREDECESSORS', task.pred.length - linked.length);
      task.pred = linked;
    }
    for (const task of due) this.#checkDates(task);
    const { faults } = checkEctGraph(this.#vertices(due), { clockTolerance: Number.POSITIVE_INFINITY });
    for (const { task: vertex, error } of faults) {
      notes.refusal('AUDIT_GRAPH', vertex.task.decision ?? vertex.task, 'the ECT breaks the graph', error);
    }
    return due;
  }

  /** Lets go of the oldest tasks, but for the latest of those that nothing follows yet, and those that may go on. */
  forget(judged: readonly Task[]): void {
    this.all.splice(0, judged.length);
    for (const task of judged) {
      this.#unfollowed.add(task);
      const followed = task.pred.splice(0) as Task[];
      // Until a call has ended, its signer gives later calls the same predecessors.
      if (!task.decision?.closing) continue;
      for (const earlier of followed) if (this.#unfollowed.has(earlier)) this.#drop(earlier);
    }
    for (const task of this.#unfollowed) if (this.#unfollowed.size > MAX_UNFOLLOWED) this.#drop(task);
  }

  #drop(task: Task): void {
    this.#unfollowed.delete(task);
    if ((task.decision?.closing?.outcome ?? 'input_required') === 'input_required') return;
    this.#context.stateOf(task).decisions.delete(task);
    if (this.#byJti.get(task.jti) === task) this.#byJti.delete(task.jti);
  }

  /** The draft's rule that a predecessor is not later than its successor, with room for a corrected clock. */
  #checkDates(task: Task): void {
    const context = this.#context;
    let latest = task;
    for (const earlier of task.pred as Task[]) if (earlier.iat > latest.iat) latest = earlier;
    const lead = latest.iat - task.iat;
    if (lead <= context.settings.clockTolerance) return;
    const dated = ({ decision, source, line, id, iat }: Task) => ({
      source,
      line,
      id,
      ...decision,
      time: iat,
    });
    const call = dated(task);
    const message = `the ECT is dated before one that it follows; ${describeStepBack(context, dated(latest), call)}`;
    if (lead <= maxLead(context)) noteClockStep(context, call, message);
    else context.notes.report('error', 'AUDIT_GRAPH', call, message, 'ECT_PREDECESSOR_ORDER');
  }

  /** Whoever reuses another issuer's `jti` must not disturb that one's graph, so it gets a name of its own. */
  *#vertices(due: readonly Task[]) {
    const nameOf = (task: Task) =>
      this.#byJti.get(task.jti) === task ? task.jti : `${task.jti} of ${task.iss}`;
    // A predecessor that is judged at another time stands here without its own.
    const others = new Set(due.flatMap(({ pred }) => pred as Task[]));
    for (const task of due) others.delete(task);
    for (const task of [...due, ...others]) {
      const claims = {
        jti: nameOf(task),
        wid: task.wid,
        iat: task.iat,
        pred: others.has(task) ? [] : (task.pred as Task[]).map(nameOf),
      };
      yield { task, claims, level: 2 as const };
    }
  }
}

export const isGateway = (claims: SignedEctClaims | undefined) =>
  claims?.ect_ext?.[GATEWAY_EXTENSION] === true;
