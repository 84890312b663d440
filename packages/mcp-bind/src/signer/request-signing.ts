import { formatActField } from '@actect/act';
import type { Profile } from '@actect/guard';
import { McpBindError } from '@actect/guard';
import { CALL_LIFETIME } from '@actect/guard/internal';
import { type CreatedSignature, signMessage } from '@actect/http-sig';
import { signWimseRequest } from '@actect/http-sig/wimse';
import { POC, POC_COVERAGE, STANDARD, standardCoverage } from '../http/profiles.js';
import type { SignedCall } from './call-sequence.js';

export interface RequestToSign {
  readonly method: string;
  readonly url: string;
  /** By lower-case name. */
  readonly fields: Map<string, string>;
  readonly profile: Profile;
  readonly audience: string;
  readonly wit: string | undefined;
  readonly maxHeaderBytes: number;
  readonly maxTokenBytes: number;
}

/** Room for the request line and for the fields that `fetch` and proxies add. */
const HEADER_ALLOWANCE = 512;

/** Gives every header line of the signed request. */
export async function signRequest(call: SignedCall, request: RequestToSign): Promise<[string, string][]> {
  const { fields, profile, maxTokenBytes, maxHeaderBytes } = request;
  const longest = Math.max(call.ect.token.length, ...call.tokens.map(({ length }) => length));
  if (longest > maxTokenBytes)
    throw tooLarge(`a token has ${longest} bytes, and a header field takes ${maxTokenBytes}`);
  const chain = formatActField(call.tokens, { maxTokenBytes, maxFieldBytes: Number.POSITIVE_INFINITY });
  const { mandateField, ectField } = profile === 'poc' ? POC : STANDARD;
  fields.set(mandateField, profile === 'poc' ? `Bearer ${chain}` : chain).set(ectField, call.ect.token);
  // The body has gained a nonce since these were worked out.
  fields.delete('content-length');
  fields.delete('content-digest');

  const lines = [...fields];
  assertHeaderSize(lines, maxHeaderBytes);
  lines.push(...(await createSignature(call, request, lines)).headers);
  assertHeaderSize(lines, maxHeaderBytes);
  return lines;
}

function createSignature(
  call: SignedCall,
  request: RequestToSign,
  headers: [string, string][],
): Promise<CreatedSignature> {
  const { method, url, fields, profile, audience, wit } = request;
  const { iat: now, inp_hash: bodySha256 } = call.ect.claims;
  const message = { method, url, headers, body: call.body ?? null, bodySha256 };
  if (profile === 'poc') {
    const parameters = { created: true, keyid: true, alg: true, 'wimse-aud': audience } as const;
    return signMessage(message, call.signer, { parameters, now, ...POC_COVERAGE });
  }
  const common = { now, lifetime: CALL_LIFETIME, ...standardCoverage(fields) };
  if (wit !== undefined) return signWimseRequest(message, call.signer, { wit, audience, ...common });
  const parameters = {
    created: true,
    expires: true,
    nonce: true,
    keyid: true,
    tag: STANDARD.tag,
    'wimse-aud': audience,
  } as const;
  return signMessage(message, call.signer, { parameters, ...common });
}

function assertHeaderSize(lines: readonly [string, string][], maxBytes: number): void {
  const bytes = lines.reduce((sum, [name, value]) => sum + name.length + value.length + 4, HEADER_ALLOWANCE);
  if (bytes > maxBytes)
    throw tooLarge(`the headers would have ${bytes} bytes, and the server takes ${maxBytes}`);
}

function tooLarge(detail: string): McpBindError {
  return new McpBindError(
    'MCP_HEADERS_TOO_LARGE',
    `${detail}; use a shorter chain of mandates, or raise the limit on both sides`,
  );
}
