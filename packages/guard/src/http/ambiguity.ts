// The agent writes the request. So nothing may pass in which a handler could read other values than were decided.
import { parseJson } from '@actect/core';
import { McpBindError } from '../errors.js';
import type { WholeRequest } from './call.js';

const JSON_TYPE = /^\s*application\/([^;\s]*\+)?json\s*(;|$)/i;
const FORM_TYPE = /x-www-form-urlencoded/i;
const OTHER_CHARSET = /charset(?!="?utf-?8"?\s*(;|$))/i;
/** Many frameworks route by one of these in place of the method. */
const METHOD_OVERRIDES = ['x-http-method-override', 'x-http-method', 'x-method-override'];

export function assertUnambiguous({ headers, body }: WholeRequest, maxDepth: number | undefined): void {
  const override = METHOD_OVERRIDES.find((name) => headers.has(name));
  if (override)
    throw new McpBindError('MCP_HTTP_METHOD', `the request has the field ${override}; use the method itself`);
  if (body.length === 0) return;

  // `Request.text` and `Request.json` ignore both, and a framework's body parser heeds them.
  const type = headers.get('content-type') ?? '';
  if (OTHER_CHARSET.test(type) || headers.has('content-encoding'))
    throw new McpBindError(
      'MCP_CONTENT_TYPE',
      'send the body with no content coding, and no charset but UTF-8',
    );

  // `Request.json` ignores the type too, so a wrong one must not get a body past these checks.
  if (!JSON_TYPE.test(type) && !readsAsJson(body)) return;
  // A string in the JSON could hold "&amount=900&".
  if (FORM_TYPE.test(type))
    throw new McpBindError('MCP_CONTENT_TYPE', 'the body is JSON, so send it as application/json');
  // Parsers differ on a repeated member, and on a number that a double would round.
  parseJson(body, { maxDepth });
}

/** Whether `Request.json`, which forgives a byte order mark and faulty UTF-8, would give an object or an array. */
function readsAsJson(body: Uint8Array): boolean {
  try {
    return typeof JSON.parse(new TextDecoder().decode(body)) === 'object';
  } catch {
    return false;
  }
}
