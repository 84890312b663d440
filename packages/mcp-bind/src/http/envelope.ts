// What HTTP says about a message must agree with the message, since a server or a proxy may believe either.

import { encodeUtf8 } from '@actect/core/internal';
import { McpBindError } from '@actect/guard';
import { base64 } from '@scure/base';
import type { ClientMessage } from '../wire/message.js';

type Fields = ReadonlyMap<string, string>;

const JSON_IN_UTF8 = /^application\/json\s*(;\s*charset\s*=\s*("utf-8"|utf-8)\s*)?;?$/i;

export function assertHttpEnvelope(method: string, fields: Fields): void {
  if (method === 'GET' || method === 'DELETE') return;
  if (method !== 'POST') throw new McpBindError('MCP_HTTP_METHOD', 'MCP uses POST, GET and DELETE only');
  // In another charset or coding, the server would read other characters than the guard did.
  if (!JSON_IN_UTF8.test(fields.get('content-type') ?? '') || fields.has('content-encoding')) {
    throw new McpBindError(
      'MCP_CONTENT_TYPE',
      'the body must be application/json in UTF-8, with no content coding',
    );
  }
}

/** `Mcp-Method` and `Mcp-Name` mirror the body from revision 2026-07-28 on. */
export function assertMirroredFields(message: ClientMessage | undefined, fields: Fields): void {
  const call = message?.kind === 'answer' ? undefined : message;
  const method = fields.get('mcp-method');
  if (method !== undefined && method !== call?.method) throw mismatch('Mcp-Method');

  const name = fields.get('mcp-name');
  if (name === undefined) return;
  const member = call?.method.startsWith('resources/')
    ? 'uri'
    : call?.method.startsWith('tasks/')
      ? 'taskId'
      : 'name';
  const value = call?.params[member];
  if (typeof value !== 'string') throw mismatch('Mcp-Name');
  // A value that is no plain field value travels as base64 between these marks.
  const isEncoded = name.startsWith('=?base64?') && name.endsWith('?=');
  if (name !== (isEncoded ? `=?base64?${base64.encode(encodeUtf8(value))}?=` : value))
    throw mismatch('Mcp-Name');
}

function mismatch(field: string): McpBindError {
  return new McpBindError('MCP_HEADER_MISMATCH', `${field} disagrees with the body`);
}
