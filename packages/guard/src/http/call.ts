// How a request becomes a call, which the signer and the guard each work out with the application's function.
import { isActionName } from '@actect/act';
import { canonicalJson, digest, type JsonObject, type MaybePromise, parseJson } from '@actect/core';
import { isJsonObject, quote } from '@actect/core/internal';
import { McpBindError, malformed } from '../errors.js';
import { MAX_KEPT_DEPTH } from '../limits.js';
import type { MessageLimits } from '../options.js';
import { assertUnambiguous } from './ambiguity.js';

/** What a request asks for, in a mandate's terms. */
export interface HttpCall {
  readonly action: string;
  /** What the mandate's rules apply to, and all that an approver sees. Default: none. */
  readonly arguments?: JsonObject;
}

/**
 * Gives the call that a request makes, or nothing if it is none of this API's. It must depend on the request alone,
 * since the signer and the guard have to agree. It gets a copy, whose body it may read.
 */
export type ReadCall = (request: Request) => MaybePromise<HttpCall | undefined>;

/** A request whose body has been read. */
export interface WholeRequest {
  readonly method: string;
  readonly url: URL;
  readonly headers: Headers;
  readonly body: Uint8Array;
}

/** Every mandate from a home grants MCP's upkeep, and the others name requests to the guard itself. */
const RESERVED_ACTIONS = /^(mcp\.session|actect)\./;
const JSON_KINDS = ['Object', 'Array', 'String', 'Boolean', 'Null', 'Undefined'];

export function toRequest({ method, url, headers, body }: WholeRequest, signal?: AbortSignal): Request {
  return new Request(url, { method, headers, body: body.length > 0 ? (body as BodyInit) : null, signal });
}

export async function callIn(
  request: WholeRequest,
  readCall: ReadCall,
  { maxJsonDepth: maxDepth }: MessageLimits,
): Promise<Required<HttpCall> | undefined> {
  let call: HttpCall | undefined;
  try {
    call = await readCall(toRequest(request));
  } catch (cause) {
    throw new McpBindError('MCP_MESSAGE_MALFORMED', 'the request could not be read as a call', { cause });
  }
  if (!call) return undefined;
  assertUnambiguous(request, maxDepth);
  const { action, arguments: given = {} } = call;
  if (!isActionName(action) || RESERVED_ACTIONS.test(action))
    throw malformed(`${quote(String(action))} cannot be an action; use a name such as "orders.refund"`);
  // As JSON, so that what is decided is what is signed: a member that is undefined counts as absent.
  const args = parseJson(JSON.stringify(given, refuseLoss), { maxDepth });
  if (!isJsonObject(args)) throw malformed("a call's arguments must be an object");
  return { action, arguments: args };
}

/** `JSON.stringify` writes NaN as `null` and a `URLSearchParams` as `{}`, which would hide them from rules and approvers. */
function refuseLoss(name: string, value: unknown): unknown {
  const kind = Object.prototype.toString.call(value).slice('[object '.length, -1);
  if (kind === 'Number' ? Number.isFinite(value) : JSON_KINDS.includes(kind)) return value;
  throw malformed(
    `${name ? `the argument ${quote(name)}` : 'the object of arguments'} has no form in JSON; give plain objects, arrays, strings and finite numbers`,
  );
}

/**
 * What an ECT's `inp_hash` is of, and what a guard keeps. It holds the call, so the agent has signed the very arguments
 * that were decided, and an audit can decide them again without the application's function.
 */
export function inputText(
  { method, url, body }: WholeRequest,
  call: Required<HttpCall>,
  nonce: string,
): string {
  return canonicalJson({ ...call, method, target: url.pathname + url.search, body: digest(body), nonce });
}

/** The call in such a text, or nothing for another. No MCP message has a member `action`. */
export function keptHttpCall(text: string): (Required<HttpCall> & { inputActions: [] }) | undefined {
  if (!text.startsWith('{"action":')) return undefined;
  const { action, arguments: args } = parseJson(text, { maxDepth: MAX_KEPT_DEPTH }) as JsonObject;
  if (typeof action === 'string' && isJsonObject(args)) return { action, arguments: args, inputActions: [] };
  throw malformed('the kept request names no call');
}
