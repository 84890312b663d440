import {
  ActError,
  createRecord,
  type Execution,
  type ExecutionRecord,
  type Mandate,
  type MandateChain,
} from '@actect/act';
import type { Clock, KeyResolver, MaybePromise, Signer } from '@actect/core';
import { DEFAULT_MAX_TOKEN_BYTES, systemClock } from '@actect/core/internal';
import { createEct } from '@actect/ect';
import type { Receipt } from '../evidence/receipt.js';
import { type Ledger, Recorder } from '../evidence/recorder.js';
import { CALL_LIFETIME } from '../limits.js';
import { type MessageLimits, requireAmounts, requireOption } from '../options.js';
import {
  CHAIN_EXTENSION,
  GATEWAY_EXTENSION,
  HELD_EXTENSION,
  type Profile,
  type SignedEct,
} from '../tokens/call-token.js';
import { chainDigest, decodeHeld, leafOf, tokensOf } from '../tokens/identity.js';

export interface Credentials {
  /** A function is asked for each call, so that a renewed mandate takes effect at once. */
  mandate: MandateChain | (() => MaybePromise<MandateChain>);
  /** A key of the mandate's subject. */
  signer: Signer | ((mandate: Mandate) => MaybePromise<Signer>);
}

export interface RunOptions extends Credentials, MessageLimits {
  profile?: Profile;
  /** Calls that came before this run: the one that a tool is serving, say. The first call follows them. */
  follows?: readonly SignedEct[];
  gateway?: boolean;
  clock?: Clock;
  /** Keeps the mandate, each ECT before it is sent, each receipt before its result is seen, and the record. */
  ledger?: Ledger;
  /** The longest token in a header field. Default 8,192. */
  maxTokenBytes?: number;
}

/** What a signer over HTTP takes, whatever its protocol. */
export interface SignerOptions extends Omit<RunOptions, 'gateway' | 'profile'> {
  /** The servers' keys, for their receipts. `'unchecked'` is for a server that gives none. */
  keys: KeyResolver | 'unchecked';
  /** A Workload Identity Token that confirms the signer's key. It makes the signature the WIMSE profile's. */
  wit?: string | (() => MaybePromise<string>);
  /** Default: the global one. */
  fetch?: Fetch;
  /**
   * Seconds for which a call that waits for approval stays open, so that it gets its result once it is approved.
   * By default it returns as pending at once. A function is asked for each call.
   */
  hold?: number | (() => number);
  /** Seconds. Default 30. */
  clockTolerance?: number;
  /** What the server accepts in all its headers. Default 16,384, which is Node's limit. */
  maxHeaderBytes?: number;
  onReceipt?(receipt: Receipt): MaybePromise<void>;
}

export type Fetch = (input: string | URL | Request, init?: RequestInit) => Promise<Response>;

export function checkSignerOptions({ mandate, signer, keys, hold }: SignerOptions): void {
  requireOption(mandate && signer, '"mandate" and "signer" are required');
  requireOption(
    keys === 'unchecked' || keys?.resolve,
    `"keys" must hold the servers' keys, or be 'unchecked'`,
  );
  if (typeof hold !== 'function') requireAmounts({ hold });
}

export async function witOf({ wit }: SignerOptions): Promise<string | undefined> {
  return (typeof wit === 'function' ? await wit() : wit)?.trim();
}

export interface HeldMandate {
  readonly mandate: Mandate;
  readonly tokens: string[];
  readonly chainDigest: string;
}

export interface RunCall extends HeldMandate {
  readonly signer: Signer;
  readonly ect: SignedEct;
  /** The guard has recorded the call, so later ones may follow it. */
  finished(): void;
}

export interface HeldOptions {
  /** An earlier call's mandate, in place of the present one. */
  readonly under?: HeldMandate;
  /** The id of the answer that this call was held for. */
  readonly heldFor?: string;
}

interface CallToSign {
  readonly action: string;
  readonly inputHash: string;
  /** Whether later calls follow it. A protocol's upkeep, or a request to the guard itself, takes no part in the graph. */
  readonly isWork: boolean;
}

const MAX_PREDECESSORS = { standard: 32, poc: 99 };

/** One agent's calls under one mandate: it makes each call's ECT, and keeps the graph that they form. */
export class Run {
  readonly #options: RunOptions;
  readonly #profile: Profile;
  readonly #recorder: Recorder | undefined;
  /** Under `standard`, the finished calls that no finished call follows. Under `poc`, the latest tool calls. */
  #latest: readonly SignedEct[];
  #held: (HeldMandate & { source: string }) | undefined;

  constructor(options: RunOptions) {
    this.#recorder = options.ledger && new Recorder(options.ledger);
    this.#options = options;
    this.#profile = options.profile ?? 'standard';
    this.#latest = options.follows ?? [];
  }

  get latest(): readonly SignedEct[] {
    return this.#latest;
  }

  async credentials(): Promise<HeldMandate & { signer: Signer }> {
    const { mandate, signer } = this.#options;
    const given = typeof mandate === 'function' ? await mandate() : mandate;
    const source = typeof given === 'string' ? given : tokensOf(given).join();
    if (source !== this.#held?.source) {
      const tokens = tokensOf(given);
      const held = {
        source,
        tokens,
        mandate: decodeHeld(leafOf(tokens)),
        chainDigest: chainDigest(tokens),
      };
      // A link between two workflows would break the graph's rules.
      if (this.#held && this.#workflowOf(this.#held) !== this.#workflowOf(held)) this.#latest = [];
      this.#held = held;
    }
    const held = this.#held;
    return { signer: typeof signer === 'function' ? await signer(held.mandate) : signer, ...held };
  }

  now(): number {
    return Math.floor((this.#options.clock ?? systemClock)());
  }

  async sign(
    { action, inputHash, isWork }: CallToSign,
    audience: string,
    options: HeldOptions = {},
  ): Promise<RunCall> {
    const present = await this.credentials();
    const held = await this.#credentialsFor(options.under, present);
    const { sub, jti: mandateId, exp } = held.mandate.claims;
    const now = this.now();
    if (now >= exp) {
      throw new ActError('ACT_EXPIRED', `the mandate expired at ${new Date(exp * 1000).toISOString()}`);
    }

    const isLinked =
      this.#profile === 'standard' && isWork && this.#workflowOf(held) === this.#workflowOf(present);
    const predecessors = isLinked || this.#profile === 'poc' ? this.#latest : [];

    const claims = {
      iss: sub,
      aud: audience,
      wid: this.#workflowOf(held),
      lifetime: CALL_LIFETIME,
      exec_act: action,
      pred: [mandateId, ...predecessors.map((earlier) => earlier.claims.jti)],
      inp_hash: inputHash,
      ect_ext: {
        [CHAIN_EXTENSION]: held.chainDigest,
        ...(this.#options.gateway && { [GATEWAY_EXTENSION]: true }),
        ...(options.heldFor !== undefined && { [HELD_EXTENSION]: options.heldFor }),
      },
    };
    const ect = await createEct(claims, held.signer, { now });
    if (this.#profile === 'poc' && isWork) this.#addLatest(ect, []);

    // A call takes the place of its predecessors only once it has finished. So a call that is signed beside it
    // follows them too, and one that never reaches the guard leaves no gap in the graph.
    let isOpen = isLinked;
    const finished = () => {
      if (isOpen && claims.wid === this.#workflowOf(this.#held ?? held)) this.#addLatest(ect, predecessors);
      isOpen = false;
    };
    return { ect, finished, ...held };
  }

  /** The Phase 2 record that closes the run. */
  async finish(execution: Execution): Promise<ExecutionRecord> {
    const held = await this.credentials();
    const record = await createRecord(held.mandate, execution, held.signer, {
      now: this.now(),
      // A record travels in no header field, so only a raised limit bears on it.
      maxTokenBytes: Math.max(DEFAULT_MAX_TOKEN_BYTES, this.#options.maxTokenBytes ?? 0),
    });
    await this.keep(held, { kind: 'record', token: record.token });
    return record;
  }

  /** Writes a token to the agent's own ledger, if it has one. */
  async keep(
    { chainDigest: chain, tokens, mandate }: HeldMandate,
    entry: { kind: 'ect' | 'receipt' | 'record'; token: string; wit?: string },
  ): Promise<void> {
    if (!this.#recorder) return;
    await this.#recorder.entryOnce(chain, mandate.claims.iss, { kind: 'mandate', chain: tokens }, this.now());
    await this.#recorder.entry(mandate.claims.sub, { ...entry, chain }, this.now());
  }

  async onlyAudience(): Promise<string> {
    const { aud } = (await this.credentials()).mandate.claims;
    const [audience, ...others] = typeof aud === 'string' ? [aud] : aud;
    requireOption(
      audience && others.length === 0,
      'the mandate has several audiences; give fetchFor the "audience"',
    );
    return audience;
  }

  async #credentialsFor(under: HeldMandate | undefined, present: HeldMandate & { signer: Signer }) {
    if (!under || under.chainDigest === present.chainDigest) return present;
    const { signer } = this.#options;
    const { mandate, tokens, chainDigest } = under;
    return {
      mandate,
      tokens,
      chainDigest,
      signer: typeof signer === 'function' ? await signer(mandate) : signer,
    };
  }

  #workflowOf({ mandate }: HeldMandate): string | undefined {
    const [first] = this.#options.follows ?? [];
    return first ? first.claims.wid : mandate.claims.wid;
  }

  #addLatest(call: SignedEct, replaced: readonly SignedEct[]): void {
    const others = this.#latest.filter((earlier) => !replaced.includes(earlier));
    this.#latest = [...others, call].slice(-MAX_PREDECESSORS[this.#profile]);
  }
}
