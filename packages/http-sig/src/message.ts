/** Field lines in the order sent. Each character of a value is one byte, as in Fetch and `node:http`. */
export type FieldLines = readonly (readonly [name: string, value: string])[];

interface MessageParts {
  readonly headers: FieldLines;
  readonly trailers?: FieldLines;
  /** The content as sent: after any content coding, without chunking. Text is UTF-8; `null` is none. */
  readonly body?: Uint8Array | string | null;
  /** There may be content that no field announces, so an absent `body` does not mean that there is none. */
  readonly unframed?: boolean;
  /** The SHA-256 of `body` in unpadded base64url, if the caller has it already. It is taken on trust. */
  readonly bodySha256?: string;
}

export interface RequestMessage extends MessageParts {
  readonly method: string;
  /**
   * The absolute URL, which is never normalised. With `target`, only its scheme and authority count,
   * so a server gives its configured public origin here.
   */
  readonly url: string;
  /** The request line's target, exactly as received. Default: the path and query of `url`. */
  readonly target?: string;
}

export interface ResponseMessage extends MessageParts {
  readonly status: number;
}

/** A message with its raw lines. Unlike Fetch's, it can keep repeated lines and trailers. */
export type Message = RequestMessage | ResponseMessage;

export const isRequest = (message: Message): message is RequestMessage => 'method' in message;
