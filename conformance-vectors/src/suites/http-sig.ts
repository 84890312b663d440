import assert from 'node:assert/strict';
import {
  fulfillSignature,
  type HttpSigErrorCode,
  importSigner,
  importVerifier,
  MemoryReplayStore,
  type Message,
  parseAcceptSignature,
  type RequestMessage,
  type ResponseMessage,
  type SignOptions,
  signatureBase,
  signMessage,
  type VerifyOptions,
  verifyDigest,
  verifyMessage,
} from '@actect/http-sig';
import * as fields from '@actect/http-sig/structured-fields';
import {
  signWimseRequest,
  type VerifyWimseRequestOptions,
  type VerifyWimseResponseOptions,
  verifyWimseRequest,
  verifyWimseResponse,
  WitVerifier,
} from '@actect/http-sig/wimse';

type Jwk = Record<string, string>;
type Lines = [string, string][];

interface MessageInput extends Pick<SignOptions, 'structuredFields'> {
  message: Message;
  request?: RequestMessage;
}

interface SignInput extends MessageInput, Pick<SignOptions, 'components' | 'parameters' | 'label'> {
  key: Jwk;
}

interface TrustInput {
  trustDomains: Record<string, { keys: Jwk[]; issuer?: string; algorithms?: string[] }>;
  now: number;
}

interface SignWimseInput extends TrustInput {
  message: RequestMessage;
  key: Jwk;
  wit: string;
  audience: string;
}

/** Parses a structured field of each type and serialises it again. */
export const RESERIALIZE = {
  item: (text: string) => fields.serializeItem(fields.parseItem(text)),
  list: (text: string) => fields.serializeList(fields.parseList(text)),
  dictionary: (text: string) => fields.serializeDictionary(fields.parseDictionary(text)),
};

export function publicJwk({ d, p, q, dp, dq, qi, ...members }: Jwk): Jwk {
  return members;
}

export async function witVerifier(trustDomains: TrustInput['trustDomains']): Promise<WitVerifier> {
  const entries = Object.entries(trustDomains).map(async ([name, domain]) => {
    const keys = domain.keys.map(async (jwk) => ({ ...(await importVerifier(jwk)), kid: jwk.kid }));
    return [name, { ...domain, keys: await Promise.all(keys) }];
  });
  return new WitVerifier(Object.fromEntries(await Promise.all(entries)));
}

async function afterEarlier<Result>(
  { message, earlier = [] }: { message: Message; earlier?: Message[] },
  verify: (message: Message) => Promise<Result>,
): Promise<Result> {
  for (const accepted of earlier) {
    // Not a coded error, which could pass for the refusal that the case expects.
    await verify(accepted).catch(({ code }) => assert.fail(`an earlier message was refused with ${code}`));
  }
  return verify(message);
}

export const operations = {
  reserialize: ({ type, value }: { type: keyof typeof RESERIALIZE; value: string }) =>
    RESERIALIZE[type](value),

  signatureBase: ({ message, ...options }: MessageInput) => signatureBase(message, options),

  verifyDigest: ({ content, value }: { content: string; value: string }) => verifyDigest(content, value),

  async verify(
    input: MessageInput & { keys: Jwk[]; now: number; options: VerifyOptions; earlier?: Message[] },
  ) {
    const { request, structuredFields, now } = input;
    const keys = await Promise.all(input.keys.map((jwk) => importVerifier(jwk)));
    const replay = input.options.replay ?? new MemoryReplayStore();
    const options = { ...input.options, request, structuredFields, now, replay };
    const { label, components } = await afterEarlier(input, (message) =>
      verifyMessage(message, ({ parameters }) => keys.find(({ kid }) => kid === parameters.keyid), options),
    );
    return { label, components };
  },

  async sign({ message, key, ...options }: SignInput) {
    return { headers: (await signMessage(message, await importSigner(key), options)).headers };
  },

  async fulfill(input: { message: Message; acceptSignature: string; key: Jwk; now: number }) {
    const [requested] = parseAcceptSignature(input.acceptSignature);
    const options = { requested, now: input.now, parameters: {} };
    return {
      headers: (await fulfillSignature(input.message, await importSigner(input.key), options)).headers,
    };
  },

  async verifyWit({ token, trustDomains, now }: TrustInput & { token: string }) {
    const { sub, trustDomain } = await (await witVerifier(trustDomains)).verify(token, { now });
    return { sub, trustDomain };
  },

  async verifyWimse(
    input: TrustInput &
      MessageInput & { options: VerifyWimseRequestOptions & VerifyWimseResponseOptions; earlier?: Message[] },
  ) {
    const { request, now } = input;
    const wits = await witVerifier(input.trustDomains);
    const options = { ...input.options, now, replay: new MemoryReplayStore() };
    const { wit } = await afterEarlier(input, (message) =>
      request
        ? verifyWimseResponse(message as ResponseMessage, wits, { ...options, request })
        : verifyWimseRequest(message as RequestMessage, wits, options),
    );
    return { sub: wit.sub };
  },

  async signWimse({ message, key, wit, audience, now }: SignWimseInput) {
    const { headers } = await signWimseRequest(message, await importSigner(key), { wit, audience, now });
    return { headers };
  },
};

function withLines<Kind extends Message>(message: Kind, { headers }: { headers: Lines }): Kind {
  return { ...message, headers: [...message.headers, ...headers] };
}

export const confirmations = {
  async sign({ message, key, parameters = {}, ...options }: SignInput, output: { headers: Lines }) {
    const verified = await verifyMessage(withLines(message, output), await importVerifier(publicJwk(key)), {
      ...options,
      now: parameters.created as number,
      replay: 'unchecked',
    });
    assert.deepEqual(verified.components, options.components);
    assert.deepEqual(verified.parameters, parameters);
  },

  async signWimse({ message, trustDomains, audience, now }: SignWimseInput, output: { headers: Lines }) {
    const wits = await witVerifier(trustDomains);
    await verifyWimseRequest(withLines(message, output), wits, { audience, now, replay: 'unchecked' });
  },
};

export const codesWithoutCase = {
  SIG_OPTIONS: "a mistake in the caller's own arguments",
  SIG_BODY_UNAVAILABLE: 'a body that the caller has not supplied, or a stream that was already read',
  SIG_BODY_TOO_LARGE: 'a limit on reading a stream, and cases hold their content whole',
} satisfies Partial<Record<HttpSigErrorCode, string>>;
