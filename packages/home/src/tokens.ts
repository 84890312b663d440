// Tells one kind of token from another by what it says of itself. Nothing here is verified.
import { CoreError, type JsonObject } from '@actect/core';
import { asObject, decodeJws, decodeObject } from '@actect/core/internal';

export type TokenKind =
  'mandate' | 'record' | 'ect' | 'receipt' | 'approval' | 'revocation' | 'directive' | 'wit' | 'jwt';

export interface ReadToken {
  readonly kind: TokenKind;
  readonly token: string;
  readonly header: JsonObject;
  readonly claims: JsonObject;
}

const KINDS = new Map<string, TokenKind>([
  ['act+jwt', 'mandate'],
  ['exec+jwt', 'ect'],
  ['wimse-exec+jwt', 'ect'],
  ['actect-approval+jwt', 'approval'],
  ['actect-revocation+jwt', 'revocation'],
  ['actect-directive+jwt', 'directive'],
  ['wit+jwt', 'wit'],
]);

export function readToken(token: string): ReadToken {
  const refuse = (_rule: string, detail: string) => new CoreError('JWS_MALFORMED', detail);
  const jws = decodeJws(token, {}, refuse);
  const header = jws.header as JsonObject;
  const claims = decodeObject(jws.payload, 'payload', refuse);
  let kind =
    KINDS.get(
      String(header.typ)
        .toLowerCase()
        .replace(/^application\//, ''),
    ) ?? 'jwt';
  if (kind === 'mandate' && claims.exec_act !== undefined) kind = 'record';
  if (kind === 'ect' && asObject(claims.ect_ext)['actect.receipt'] !== undefined) kind = 'receipt';
  return { kind, token, header, claims };
}
