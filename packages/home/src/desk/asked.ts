// How a gateway learns who has sent a signed request to one of its endpoints beside MCP's.
import { parseJson, resolveKey } from '@actect/core';
import { asObject, quote, systemClock } from '@actect/core/internal';
import { type ImportedTrust, McpBindError } from '@actect/guard';
import { verifyMessage } from '@actect/http-sig';
import { readText, sourceOf } from '@actect/mcp-bind/internal';
import { DESK_VERSION, type DeskRequest, REQUEST_LIFETIME, SIGNATURE } from './wire.js';

/** Room for a revocation with a long chain. A stranger can make the gateway read this much. */
const MAX_REQUEST_BYTES = 256 * 1024;

/** A stranger does not learn which check failed (RFC 9421 §8.3). */
export const STRANGER = {
  code: 'MCP_NOT_AUTHENTICATED',
  message:
    'the request is not authenticated; its home must trust your key ("actect trust add"), and the clocks must agree',
};

export const reply = (status: number, body: object) =>
  Response.json(body, { status, headers: { 'cache-control': 'no-store' } });

export async function authenticate(request: Request, { keys }: ImportedTrust) {
  const body = await readText(sourceOf(request.body), MAX_REQUEST_BYTES);
  const asked = asObject(parseJson(body)) as unknown as DeskRequest;
  const now = systemClock();
  const { method, url, headers } = request;
  const { parameters } = await verifyMessage(
    { method, url, headers: [...headers], body },
    async (signature) =>
      (await resolveKey(keys, { kid: String(signature.parameters.keyid), owner: String(asked.iss), now }))
        .key,
    {
      ...SIGNATURE,
      requiredParameters: ['nonce', 'keyid'],
      maxLifetime: REQUEST_LIFETIME,
      maxSignatures: 4,
      replay: 'unchecked',
      now,
    },
  );
  return { asked, nonce: JSON.stringify([asked.iss, parameters.nonce]) };
}

export function assertMeantForUs({ version, url }: DeskRequest, isOwnUrl: (url: string) => boolean): void {
  if (version !== DESK_VERSION)
    throw new McpBindError('MCP_MESSAGE_MALFORMED', `it takes requests of version ${DESK_VERSION} only`);
  if (typeof url !== 'string' || !isOwnUrl(url)) {
    throw new McpBindError(
      'MCP_SIGNATURE_AUDIENCE',
      `the request was signed for ${quote(String(url))}; if that is this gateway, start it with the URL that its callers use as --public-url`,
    );
  }
}
