// The examples of RFC 9421: whole signatures, single components, and values that must round-trip.
import assert from 'node:assert/strict';
import { Buffer } from 'node:buffer';
import {
  CoreError,
  HttpSigError,
  importSigner,
  importVerifier,
  type Message,
  type RequestMessage,
  type SignOptions,
  signatureBase,
  signMessage,
  verifyMessage,
} from '@actect/http-sig';
import { type InnerList, parseList, serializeItem } from '@actect/http-sig/structured-fields';
import { listJson, readJson } from '../files.js';
import { publicJwk, RESERIALIZE } from '../suites/http-sig.js';
import type { Check } from '../types.js';

type Jwk = Record<string, string>;

interface Example extends Pick<SignOptions, 'structuredFields'> {
  id: string;
  message: Message;
  request?: RequestMessage;
}

interface SignatureCase extends Example {
  label: string;
  keyid: string;
  alg: string;
  deterministic: boolean;
  now: number;
  signatureParams: string;
  signatureBase?: string | null;
  signature: string;
  valid: boolean;
}

interface ComponentCase extends Example {
  components: { identifier: string; value: string }[];
}

interface ExampleFile {
  keys?: Jwk[];
  cases?: (SignatureCase | ComponentCase)[];
  roundTrip?: { type: string; field: string; value: string }[];
}

export async function* checks(folder: string): AsyncIterable<Check> {
  const files = await Promise.all(
    (await listJson(folder)).map((name) => readJson<ExampleFile>(folder, name)),
  );
  const keys = files.flatMap((file) => file.keys ?? []);
  for (const { cases = [], roundTrip = [] } of files) {
    for (const test of cases) {
      yield {
        id: test.id,
        run: () => ('components' in test ? checkComponents(test) : checkSignature(test, keys)),
      };
    }
    for (const { type, field, value } of roundTrip) {
      // An Inner List is a List of one member.
      const reserialize = RESERIALIZE[type === 'inner-list' ? 'list' : (type as keyof typeof RESERIALIZE)];
      yield { id: `round trip ${field}`, run: () => assert.equal(reserialize(value), value) };
    }
  }
}

/** A label that no example uses, so that signing again leaves the message's own signatures in place. */
const SPARE_LABEL = 'actect-conformance';

async function checkComponents({
  message,
  request,
  structuredFields,
  components,
}: ComponentCase): Promise<void> {
  const signer = await importSigner({ secret: new Uint8Array(32) }, { alg: 'HS256', kid: 'unused' });
  for (const { identifier, value } of components) {
    const options = {
      request,
      structuredFields,
      label: SPARE_LABEL,
      components: [identifier],
      parameters: {},
    };
    const { base } = await signMessage(message, signer, options);
    assert.equal(base, `${identifier}: ${value}\n"@signature-params": (${identifier})`);
  }
}

/** A key that does not fit the algorithm (RFC 9421 §7.3.6) is refused as soon as it is imported. */
function isRefusal(error: unknown): boolean {
  if (error instanceof CoreError) return error.code === 'KEY_UNSUPPORTED';
  return error instanceof HttpSigError && error.code !== 'SIG_OPTIONS';
}

async function checkSignature(test: SignatureCase, keys: Jwk[]): Promise<void> {
  const { message, request, structuredFields, label, alg, now } = test;
  const jwk = keys.find(({ kid }) => kid === test.keyid) ?? assert.fail(`no key has the id ${test.keyid}`);
  const context = { request, structuredFields, label };
  const { items, parameters } = parseList(test.signatureParams)[0] as InnerList;
  // The examples set no policy. Content is checked wherever they cover its digest.
  const coversContent = items.some((item) => item.value === 'content-digest' && !item.parameters.has('req'));
  const content = coversContent ? undefined : 'unchecked';
  const policy = {
    components: [],
    maxAge: 'unchecked',
    replay: 'unchecked',
    clockTolerance: 0,
    content,
  } as const;
  const verify = async (signed: Message, chosen: string) => {
    const key = await importVerifier(publicJwk(jwk), { alg });
    return verifyMessage(signed, key, { ...context, ...policy, now, label: chosen });
  };

  if (test.signatureBase) assert.equal(await signatureBase(message, context), test.signatureBase);
  if (!test.valid) return assert.rejects(verify(message, label), isRefusal);
  await verify(message, label);

  if (jwk.d === undefined && jwk.k === undefined) return;
  const { base, headers } = await signMessage(message, await importSigner(jwk, { alg }), {
    ...context,
    label: SPARE_LABEL,
    components: items.map(serializeItem),
    parameters: Object.fromEntries(parameters),
  });
  assert.equal(base, await signatureBase(message, context));
  await verify({ ...message, headers: [...message.headers, ...headers] }, SPARE_LABEL);
  if (test.deterministic) {
    const expected = Buffer.from(test.signature, 'base64').toString('base64');
    assert.deepEqual(headers.at(-1), ['signature', `${SPARE_LABEL}=:${expected}:`]);
  }
}
