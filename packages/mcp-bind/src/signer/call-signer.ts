import type { Execution, ExecutionRecord } from '@actect/act';
import type { ActectError } from '@actect/core';
import { quote } from '@actect/core/internal';
import { McpBindError, type Profile, type Receipt, type SignedEct } from '@actect/guard';
import {
  checkSignerOptions,
  coversReply,
  DEFAULT_MAX_MESSAGE_BYTES,
  type Fetch,
  RECEIPT_ALLOWANCE,
  requireOption,
  type SignerOptions,
  signRequest,
  tell,
  witOf,
} from '@actect/guard/internal';
import { SESSION_ACTIONS, toolName } from '../wire/actions.js';
import { MCP_DIALECT } from '../wire/names.js';
import type { ServerMessage } from '../wire/reply.js';
import { verifyParsedReply } from '../wire/reply-receipt.js';
import { CallSequence, type SignedCall, type SignOptions } from './call-sequence.js';
import { sendElsewhere } from './elsewhere.js';
import { HttpHolding, type PlainInit, type Sender } from './http-holding.js';
import { refuseRedirect } from './redirects.js';
import { ReplyChecker } from './reply-checking.js';

export type { Fetch };

export interface CallSignerOptions extends SignerOptions {
  profile?: Profile;
  /**
   * Told of a missing or wrong receipt. The call itself ends in a JSON-RPC error with the same code, except after
   * `MCP_RECEIPT_UNCOVERED`: that receipt is good but has no hash of the reply, which is passed on.
   * Also told if a cancelled call could not be withdrawn.
   */
  onError?(error: ActectError): void;
}

/**
 * Signs an agent's MCP calls under its mandate, and verifies the receipts that come back.
 *
 * @example
 * ```js
 * // `keys` holds the server's public key, with which its receipts are verified.
 * const signer = new CallSigner({ mandate, signer: agentKey, keys });
 * await client.connect(new StreamableHTTPClientTransport(url, { fetch: signer.fetchFor(url) }));
 * ```
 */
export class CallSigner {
  readonly #options: CallSignerOptions;
  readonly #sequence: CallSequence;
  /** By endpoint, since a call may be resumed through another transport than the one that made it. */
  readonly #checkers = new Map<string, ReplyChecker>();
  #lastTool: string | undefined;

  constructor(options: CallSignerOptions) {
    const { wit, profile } = options;
    checkSignerOptions(options);
    requireOption(wit === undefined || profile !== 'poc', 'the profile "poc" has no place for a "wit"');
    this.#options = options;
    this.#sequence = new CallSequence({ ...options, gateway: false });
  }

  /**
   * A `fetch` for an MCP transport. It signs the requests to `endpoint` and leaves others, such as OAuth's,
   * alone. `audience` is needed only if the mandate names several.
   */
  fetchFor(endpoint: string | URL, { audience }: { audience?: string } = {}): Fetch {
    requireOption(URL.canParse(endpoint), 'fetchFor needs the whole URL, such as https://example.com/mcp');
    const endpointUrl = new URL(endpoint);
    const { origin, pathname, href } = endpointUrl;
    const checker = this.#checkerFor(origin + pathname);
    const { hold } = this.#options;
    const holding = hold
      ? new HttpHolding({ ...this.#options, hold, now: () => this.#sequence.now() })
      : undefined;
    return async (input, init) => {
      const given = input instanceof Request ? input.url : String(input);
      const url = given === href ? endpointUrl : new URL(given);
      if (url.origin !== origin || url.pathname !== pathname)
        return sendElsewhere(this.#options.fetch ?? fetch, input, init, origin + pathname);
      const plain = await plainInit(input, init);
      const sender = this.#senderTo(url, audience ?? (await this.#sequence.onlyAudience()), checker);
      return holding ? holding.send(plain, sender) : ((await sender.call(plain)).response as Response);
    };
  }

  /** The ECTs that the next call would follow. Give them to another signer as `follows` to fork or join runs. */
  get latestCalls(): readonly SignedEct[] {
    return this.#sequence.latest;
  }

  /** Closes the run with its Phase 2 record. `exec_act` defaults to the last tool that ran. */
  async finish(execution: Partial<Execution> = {}): Promise<ExecutionRecord> {
    const exec_act = execution.exec_act ?? this.#lastTool ?? SESSION_ACTIONS.other;
    return this.#sequence.finish({ ...execution, exec_act });
  }

  #checkerFor(endpoint: string): ReplyChecker {
    const { maxMessageBytes = DEFAULT_MAX_MESSAGE_BYTES, onError } = this.#options;
    const checker =
      this.#checkers.get(endpoint) ??
      new ReplyChecker({
        maxMessageBytes: maxMessageBytes + RECEIPT_ALLOWANCE,
        accept: (call, reply) => this.#accept(call, reply),
        onError,
      });
    this.#checkers.set(endpoint, checker);
    return checker;
  }

  #senderTo(url: URL, audience: string, checker: ReplyChecker): Sender {
    return {
      call: async (init, options, cancelled) => {
        const { call, wit, session, send } = await this.#sign(url, init, audience, options);
        await this.#sequence.keep(call, { kind: 'ect', token: call.ect.token, wit });
        if (cancelled?.aborted) return { call, response: undefined };
        return { call, response: await checker.check(await send(), call, session) };
      },
      ask: async (init, options) => (await this.#sign(url, init, audience, options)).send(),
    };
  }

  async #sign(url: URL, init: PlainInit, audience: string, options: SignOptions | undefined) {
    const { profile = 'standard', maxHeaderBytes, maxTokenBytes } = this.#options;
    const wit = await witOf(this.#options);
    const { method: givenMethod = 'GET', headers: given, body, redirect: _overridden, ...passedOn } = init;
    const method = givenMethod.toUpperCase();
    const fields = new Map(given instanceof Headers ? given : new Headers(given));
    const call = await this.#sequence.signMessage(body, audience, options);
    const target = url.origin + url.pathname + url.search;
    const request = {
      method,
      url: target,
      fields,
      body: call.body,
      bodySha256: call.ect.claims.inp_hash,
      profile,
      dialect: MCP_DIALECT,
      audience,
      wit,
      maxHeaderBytes,
      maxTokenBytes,
    };
    const headers = await signRequest(call, request);
    const send = async () => {
      // A redirect would carry the mandate to wherever it points.
      const response = await (this.#options.fetch ?? fetch)(target, {
        method,
        headers,
        body: call.body,
        redirect: 'manual',
        ...passedOn,
      });
      refuseRedirect(response, url);
      return response;
    };
    return { call, wit, session: fields.get('mcp-session-id'), send };
  }

  async #accept(call: SignedCall, reply: ServerMessage | undefined): Promise<void> {
    const { keys, clockTolerance, onReceipt, onError } = this.#options;
    const { claims } = call.ect;
    const receipt =
      keys === 'unchecked'
        ? undefined
        : await verifyParsedReply(reply, keys, { call: claims, now: this.#sequence.now(), clockTolerance });
    if (receipt) {
      await this.#sequence.keep(call, { kind: 'receipt', token: receipt.token });
      await onReceipt?.(receipt);
      if (!coversReply(receipt.statement)) tell(onError, uncovered(receipt));
    }
    // A record's action must be one that the mandate grants, which a call let through by observe mode may not be.
    const { outcome = 'succeeded', enforced = true } = receipt?.statement ?? {};
    const ran = enforced && outcome !== 'refused' && outcome !== 'pending';
    if (ran && toolName(claims.exec_act) !== undefined) this.#lastTool = claims.exec_act;
  }
}

function uncovered({ claims }: Receipt): McpBindError {
  return new McpBindError(
    'MCP_RECEIPT_UNCOVERED',
    `the receipt for ${quote(claims.exec_act)} has no hash of the reply, so a change on the way would not show; upgrade the guard of ${quote(claims.iss)} from 0.1.0`,
  );
}

/** Both SDKs pass a URL and a string, which needs no `Request` to be built. */
async function plainInit(input: string | URL | Request, init: RequestInit = {}): Promise<PlainInit> {
  const { body } = init;
  if (!(input instanceof Request) && (body == null || typeof body === 'string'))
    return { ...init, body: body ?? undefined };
  const request = new Request(input, init);
  const { method, headers, signal } = request;
  return {
    ...init,
    method,
    headers,
    signal,
    body: request.body ? new Uint8Array(await request.arrayBuffer()) : undefined,
  };
}
