import { formatActField } from '@actect/act';
import { type CreatedSignature, signMessage } from '@actect/http-sig';
import { signWimseRequest } from '@actect/http-sig/wimse';
import { McpBindError } from '../errors.js';
import { CALL_LIFETIME, DEFAULT_MAX_HEADER_TOKEN_BYTES } from '../limits.js';
import type { Profile } from '../tokens/call-token.js';
import { type Dialect, POC, POC_COVERAGE, STANDARD, standardCoverage } from '../wire/profiles.js';
import type { RunCall } from './run.js';

export interface RequestToSign {
  readonly method: string;
  readonly url: string;
  /** By lower-case name. */
  readonly fields: Map<string, string>;
  readonly body: Uint8Array | string | undefined;
  /** The body's digest, if the caller has it already. */
  readonly bodySha256?: string;
  readonly profile: Profile;
  readonly dialect: Dialect;
  readonly audience: string;
  readonly wit: string | undefined;
  readonly maxHeaderBytes?: number;
  readonly maxTokenBytes?: number;
}

/** Room for the request line and for the fields that `fetch` and proxies add. */
const HEADER_ALLOWANCE = 512;
const NODE_HEADER_BYTES = 16_384;

/** Gives every header line of the signed request. */
export async function signRequest(call: RunCall, request: RequestToSign): Promise<[string, string][]> {
  const {
    fields,
    profile,
    maxTokenBytes = DEFAULT_MAX_HEADER_TOKEN_BYTES,
    maxHeaderBytes = NODE_HEADER_BYTES,
  } = request;
  const longest = Math.max(call.ect.token.length, ...call.tokens.map(({ length }) => length));
  if (longest > maxTokenBytes)
    throw tooLarge(`a token has ${longest} bytes, and a header field takes ${maxTokenBytes}`);
  const chain = formatActField(call.tokens, { maxTokenBytes, maxFieldBytes: Number.POSITIVE_INFINITY });
  const { mandateField, ectField } = profile === 'poc' ? POC : STANDARD;
  fields.set(mandateField, profile === 'poc' ? `Bearer ${chain}` : chain).set(ectField, call.ect.token);
  // A binding may have changed the body since these were worked out.
  fields.delete('content-length');
  fields.delete('content-digest');

  const lines = [...fields];
  assertHeaderSize(lines, maxHeaderBytes);
  lines.push(...(await createSignature(call, request, lines)).headers);
  assertHeaderSize(lines, maxHeaderBytes);
  return lines;
}

function createSignature(
  call: RunCall,
  request: RequestToSign,
  headers: [string, string][],
): Promise<CreatedSignature> {
  const { method, url, fields, body, bodySha256, profile, dialect, audience, wit } = request;
  const { iat: now } = call.ect.claims;
  const message = { method, url, headers, body: body ?? null, bodySha256 };
  if (profile === 'poc') {
    const parameters = { created: true, keyid: true, alg: true, 'wimse-aud': audience } as const;
    return signMessage(message, call.signer, { parameters, now, ...POC_COVERAGE });
  }
  const common = { now, lifetime: CALL_LIFETIME, ...standardCoverage(fields, dialect) };
  if (wit !== undefined) return signWimseRequest(message, call.signer, { wit, audience, ...common });
  const parameters = {
    created: true,
    expires: true,
    nonce: true,
    keyid: true,
    tag: dialect.tag,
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
