import { digest } from '@actect/core';
import { type HeldOptions, Run, type RunCall, type RunOptions } from '@actect/guard/internal';
import { isPlumbing, toolName } from '../wire/actions.js';
import { callOf } from '../wire/call.js';
import { parseMessage, type RequestId } from '../wire/message.js';
import { addNonce } from '../wire/nonce.js';

export type { Credentials, HeldMandate } from '@actect/guard/internal';

export interface SignedCall extends RunCall {
  /** The message as it must be sent. */
  readonly body: string | undefined;
  readonly id: RequestId | undefined;
}

export interface SignOptions extends HeldOptions {
  /** For a request to the guard itself, which is no MCP call and takes no part in the graph. */
  readonly callOf?: typeof callOf;
}

const utf8 = new TextDecoder();

/** A run whose calls are MCP messages. */
export class CallSequence extends Run {
  readonly #options: RunOptions;

  constructor(options: RunOptions) {
    super(options);
    this.#options = options;
  }

  /** `given` is absent for HTTP's GET and DELETE. */
  async signMessage(
    given: Uint8Array | string | undefined,
    audience: string,
    options: SignOptions = {},
  ): Promise<SignedCall> {
    const message = given === undefined ? undefined : parseMessage(given, this.#options);
    const { action } = (options.callOf ?? callOf)(message);
    const isPoc = this.#options.profile === 'poc';
    const text = typeof given === 'object' ? utf8.decode(given) : given;
    const body = message && !isPoc ? addNonce(text as string, message) : text;
    const isRequest = message?.kind === 'request';
    const isWork = isPoc
      ? toolName(action) !== undefined
      : isRequest && !isPlumbing(action) && !options.callOf;
    const call = await this.sign({ action, inputHash: digest(body ?? ''), isWork }, audience, options);
    return { body, id: isRequest ? message.id : undefined, ...call };
  }
}
