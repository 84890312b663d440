// Reads the tokens of an HTTP request and verifies who sent it.
import { type Mandate, parseActField } from '@actect/act';
import type { KeyResolver, OwnedKey } from '@actect/core';
import { assertKeyUsable, quote } from '@actect/core/internal';
import { parseExecutionContext } from '@actect/ect';
import { type RequestMessage, type SignatureInfo, verifyMessage } from '@actect/http-sig';
import { verifyWimseRequest } from '@actect/http-sig/wimse';
import { McpBindError } from '../errors.js';
import type { Chain } from '../gate/chains.js';
import type { Gate } from '../gate/gate.js';
import { DEFAULT_MAX_HEADER_TOKEN_BYTES, MAX_CALL_AGE } from '../limits.js';
import type { ServerSettings } from '../options.js';
import { type AuthenticEct, type Profile, verifyCallToken, workloadKeys } from '../tokens/call-token.js';
import { decodeHeld, leafOf } from '../tokens/identity.js';
import { type Dialect, POC, POC_COVERAGE, STANDARD, standardCoverage, WIT_FIELD } from './profiles.js';

/** More would only let a caller make the guard try signature after signature. */
const MAX_SIGNATURES = 4;

/** A profile that the server is not configured for is never chosen, whatever fields the request has. */
function chooseProfile(accepted: readonly Profile[], fields: ReadonlyMap<string, string>): Profile {
  if (!accepted.includes('poc')) return 'standard';
  return accepted.includes('standard') && fields.has(STANDARD.mandateField) ? 'standard' : 'poc';
}

/** A field has room for the longest chain of the longest tokens, so that it is no further limit of its own. */
function fieldLimits({ maxTokenBytes = DEFAULT_MAX_HEADER_TOKEN_BYTES, maxChainDepth }: ServerSettings) {
  return { maxTokenBytes, maxFieldBytes: (maxChainDepth + 1) * (maxTokenBytes + ', '.length) };
}

export class SentCredentials {
  readonly #gate: Gate;
  readonly #fields: ReadonlyMap<string, string>;
  readonly #dialect: Dialect;
  readonly profile: Profile;

  constructor(
    gate: Gate,
    fields: ReadonlyMap<string, string>,
    dialect: Dialect,
    profiles = gate.settings.profiles,
  ) {
    this.#gate = gate;
    this.#dialect = dialect;
    this.#fields = fields;
    this.profile = chooseProfile(profiles, fields);
  }

  get hasWit(): boolean {
    return this.profile === 'standard' && this.#fields.has(WIT_FIELD);
  }

  async verifyChain(now: number): Promise<Chain> {
    const { chains, settings } = this.#gate;
    return chains.verify(this.#mandateField(), (text) => parseActField(text, fieldLimits(settings)), now);
  }

  /** What the mandate says, for a request that `verifyChain` has found to be only late. */
  claimed(): Pick<Mandate, 'claims'> {
    return decodeHeld(leafOf(parseActField(this.#mandateField(), fieldLimits(this.#gate.settings))));
  }

  /** The ECT and the signature. The signature's nonce needs no store: it covers the ECT, which works once. */
  async verifySender(
    message: RequestMessage,
    subject: string,
    now: number,
  ): Promise<{ ect: AuthenticEct; wit?: string }> {
    const { audience, clockTolerance, trust } = this.#gate.settings;
    const token = this.#ectToken();
    const common = {
      now,
      clockTolerance,
      maxAge: MAX_CALL_AGE,
      maxSignatures: MAX_SIGNATURES,
      replay: 'unchecked',
    } as const;
    const { keys, workloads } = trust();

    if (this.hasWit) {
      if (!workloads)
        throw new McpBindError('MCP_SIGNER_MISMATCH', 'this guard trusts no Workload Identity Tokens');
      const { wit, signResponse } = await verifyWimseRequest(message, workloads, {
        audience,
        ...common,
        ...standardCoverage(this.#fields, this.#dialect),
      });
      if (signResponse)
        throw new McpBindError(
          'MCP_SIGNED_RESPONSE_UNSUPPORTED',
          'the guard signs receipts, not HTTP responses',
        );
      const ect = await verifyCallToken(token, workloadKeys(wit), { audience, now, clockTolerance });
      return { ect, wit: this.#fields.get(WIT_FIELD) };
    }

    const ect = await verifyCallToken(token, keys, { audience, now, clockTolerance });
    const policy =
      this.profile === 'poc'
        ? { requiredParameters: ['keyid', 'wimse-aud'], ...common, ...POC_COVERAGE }
        : {
            tag: this.#dialect.tag,
            requiredParameters: ['expires', 'nonce', 'keyid', 'wimse-aud'],
            ...common,
            ...standardCoverage(this.#fields, this.#dialect),
          };
    const findKey = async (signature: SignatureInfo) =>
      (await subjectKey(signature, { keys, ect, subject, now })).key;
    const { parameters } = await verifyMessage(message, findKey, policy);
    if (parameters['wimse-aud'] !== audience) {
      throw new McpBindError(
        'MCP_SIGNATURE_AUDIENCE',
        `the signature is not addressed to ${quote(audience)}`,
      );
    }
    return { ect };
  }

  #mandateField(): string {
    const field = this.#fields.get((this.profile === 'poc' ? POC : STANDARD).mandateField);
    const sent = this.profile === 'poc' ? /^Bearer +(.+)$/i.exec(field ?? '')?.[1] : field;
    if (!sent) throw new McpBindError('MCP_MANDATE_MISSING', 'the request carries no mandate');
    return sent;
  }

  #ectToken(): string {
    const field = this.#fields.get((this.profile === 'poc' ? POC : STANDARD).ectField);
    const [token, ...others] = field ? parseExecutionContext(field, fieldLimits(this.#gate.settings)) : [];
    if (token === undefined || others.length > 0)
      throw new McpBindError('MCP_ECT_MISSING', 'the request must carry one ECT');
    return token;
  }
}

/** The ECT's key is reused if it is the one named, which also serves keys that only a token's header can carry. */
async function subjectKey(
  { parameters }: SignatureInfo,
  { keys, ect, subject, now }: { keys: KeyResolver; ect: AuthenticEct; subject: string; now: number },
): Promise<OwnedKey> {
  const query = { kid: String(parameters.keyid), owner: subject, now };
  const found = query.kid === ect.key.key.kid ? ect.key : await keys.resolve(query);
  assertKeyUsable(found, query, (_rule, detail) => {
    return new McpBindError(
      'MCP_SIGNER_MISMATCH',
      `the request is not signed by the mandate's subject: ${detail}`,
    );
  });
  return found;
}
