// What a program sees of a home. The comments here are what an editor shows.
import type { Mandate, MandateChain } from '@actect/act';
import type { Audit } from '@actect/audit';
import type { HttpGuard, HttpSigner } from '@actect/guard/http';
import type { CallSigner, CallSignerOptions, Guard, GuardOptions, PendingApproval } from '@actect/mcp-bind';

export interface OpenHomeOptions {
  /** The home's folder. By default it is the command's own: `ACTECT_HOME`, or else the platform's data folder. */
  dir?: string;
  /** Makes the home if the folder holds none, as `actect init` does. A home that exists is left as it is. */
  create?: boolean;
  /** Gets what the command would say on stderr: warnings about a policy, refusals, and failures of a guard. */
  onNote?(message: string): void;
  /** How guards reach the witnesses of the home's `witnesses.policy`, as through a proxy. Default: the global `fetch`. */
  fetch?(url: string, init: RequestInit): Promise<Response>;
}

export interface HomeGuardOptions extends Pick<GuardOptions, 'mode' | 'publicUrl' | 'keepRequestsFor'> {
  /** The server's name, as a policy's `aud` gives it. By default it is `server`. A new name gets a new key. */
  audience?: string;
  /** Files and folders that no call may reach, besides the home itself. */
  protect?: readonly string[];
}

export type HomeSignerOptions = Pick<CallSignerOptions, 'fetch' | 'hold' | 'follows'>;

/** A home that a program has opened. The `actect` command can work on the same home at the same time. */
export interface OpenHome {
  /**
   * Signs a mandate with the key `user`. `policy` is what a policy file holds, or the path of such a file. The
   * mandate also allows what a client needs in order to connect and to list tools.
   *
   * @example
   * ```js
   * const mandate = await home.grant({ to: 'agent', policy: { version: 2, tools: { greet: { max_calls: 1 } } } });
   * ```
   */
  grant(options: { to: string; policy: object | string }): Promise<Mandate>;

  /**
   * Opens a guard that records in the home's ledger. It follows the links in a path before it decides, and lets no
   * call reach the home's own files.
   *
   * @example
   * ```js
   * const guard = await home.guard();
   * const guarded = guard.wrap(createMcpHandler(createTools).fetch);
   * ```
   */
  guard(options?: HomeGuardOptions): Promise<Guard>;

  /**
   * Gives a signer that acts under the mandate with its agent's key, and keeps each receipt in the home. The
   * mandate can also be the text of a mandate file. With `hold`, a call that waits for approval stays open for
   * that many seconds, and gets its result if it is approved meanwhile.
   *
   * @example
   * ```js
   * const signer = await home.signer(mandate);
   * await client.connect(new StreamableHTTPClientTransport(url, { fetch: signer.fetchFor(url) }));
   * ```
   */
  signer(mandate: MandateChain, options?: HomeSignerOptions): Promise<CallSigner>;

  /**
   * As `guard`, for an API that speaks plain HTTP. A policy names its calls under `actions`.
   *
   * @example
   * ```js
   * const guarded = (await home.httpGuard()).wrap(handler, readCall);
   * ```
   */
  httpGuard(options?: HomeGuardOptions): Promise<Pick<HttpGuard, 'wrap'>>;

  /**
   * As `signer`, for an API that speaks plain HTTP.
   *
   * @example
   * ```js
   * const fetch = (await home.httpSigner(mandate)).fetchFor('https://shop.example', readCall);
   * ```
   */
  httpSigner(mandate: MandateChain, options?: HomeSignerOptions): Promise<HttpSigner>;

  /**
   * Lists the calls that wait for approval, oldest first.
   *
   * @example
   * ```js
   * for (const call of await home.pending()) console.log(call.id, call.action, call.arguments);
   * ```
   */
  pending(): Promise<PendingApproval[]>;

  /**
   * Lets a waiting call run once: at once if it is held, and otherwise when the agent makes the same call again.
   *
   * @example
   * ```js
   * const [call] = await home.pending();
   * await home.approve(call.id);
   * ```
   */
  approve(id: string): Promise<void>;

  /**
   * Refuses a waiting call.
   *
   * @example
   * ```js
   * const [call] = await home.pending();
   * await home.deny(call.id);
   * ```
   */
  deny(id: string): Promise<void>;

  /**
   * Ends a mandate, and all that were delegated from it, for every guard of this home.
   *
   * @example
   * ```js
   * await home.revoke(mandate);
   * ```
   */
  revoke(mandate: MandateChain): Promise<void>;

  /**
   * Checks every signature in the home's ledger and decides every call again, as `actect verify` does. An empty
   * ledger fails, since it may have been emptied. The promise rejects if no guard has ever opened the home, or if no
   * guard could continue its ledger, as when that was replaced by an older copy.
   *
   * @example
   * ```js
   * const { status, summary } = await home.verify();
   * if (status !== 'verified') throw new Error(summary);
   * ```
   */
  verify(): Promise<Audit>;

  /**
   * Closes the guards that were opened here and seals the ledger. Nothing of the home then keeps the process alive.
   *
   * @example
   * ```js
   * process.once('SIGTERM', () => home.close());
   * ```
   */
  close(): Promise<void>;
}
