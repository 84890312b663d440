import assert from 'node:assert/strict';
import {
  ActError,
  type ActErrorCode,
  combineResolvers,
  createRecord,
  decodeMandate,
  delegateMandate,
  didKeyResolver,
  didWebResolver,
  type Execution,
  evaluateCall,
  type FieldOptions,
  type GraphOptions,
  type GraphRecord,
  importPrivateKey,
  issueMandate,
  type JsonObject,
  type KeyResolver,
  Keyring,
  type MandateClaims,
  parseActField,
  type VerifyRecordOptions,
  verifyMandate,
  verifyRecord,
  verifyRecordGraph,
} from '@actect/act';
import { x509Resolver } from '@actect/act/x509';

export interface VerifierInput {
  keys: object;
  audience: string;
  trustedIssuers: string[];
  now: number;
  didKey?: boolean;
  didWeb?: { hosts: string[]; documents: Record<string, unknown> };
  x509?: { roots: string[]; revoked?: string[]; extendedKeyUsage?: string };
  options?: Partial<VerifyRecordOptions>;
}

export interface RecordInput extends VerifierInput {
  token: string;
  mandate?: string[];
  input?: string;
  output?: string;
}

interface MintInput {
  chain: string[];
  claims: MandateClaims;
  execution: Execution;
  key: object;
  keys: object;
}

async function resolverFor({ keys, didKey, didWeb, x509 }: VerifierInput): Promise<KeyResolver> {
  const resolvers: KeyResolver[] = [await Keyring.import(keys)];
  if (didKey) resolvers.push(didKeyResolver());
  if (didWeb) {
    const { hosts, documents } = didWeb;
    const fetch = async (url: string) =>
      url in documents ? Response.json(documents[url]) : new Response(null, { status: 404 });
    resolvers.push(didWebResolver({ hosts, fetch }));
  }
  if (x509) {
    const { revoked = [], extendedKeyUsage } = x509;
    const roots = x509.roots.map((der) => `-----BEGIN CERTIFICATE-----\n${der}\n-----END CERTIFICATE-----`);
    resolvers.push(
      x509Resolver(roots, {
        extendedKeyUsage,
        isRevoked: ({ serialNumber }) => revoked.includes(serialNumber),
      }),
    );
  }
  return combineResolvers(...resolvers);
}

const optionsFor = ({ options, audience, trustedIssuers, now }: VerifierInput) => ({
  ...options,
  audience,
  trustedIssuers,
  now,
});

function inputFor({ iat, exp, del, iss, sub, aud, jti, wid, task, cap, limits, oversight }: MandateClaims) {
  return {
    iss,
    sub,
    aud,
    jti,
    wid,
    task,
    cap,
    limits,
    oversight,
    lifetime: exp - iat,
    maxDepth: del?.max_depth,
  };
}

export const operations = {
  async verifyMandate(input: VerifierInput & { chain: string[] }) {
    return (await verifyMandate(input.chain, await resolverFor(input), optionsFor(input))).claims;
  },

  async verifyRecord(given: RecordInput) {
    const { token, mandate, input, output } = given;
    const options = { ...optionsFor(given), mandate, authority: 'unchecked' as const, input, output };
    const { claims, late } = await verifyRecord(token, await resolverFor(given), options);
    return { claims, late };
  },

  evaluate({ chain, ...call }: { chain: MandateClaims[]; action: string; arguments: JsonObject }) {
    const evaluation = evaluateCall(
      chain.map((claims) => ({ token: '', claims })),
      call,
    );
    if (!evaluation.allowed) throw new ActError(evaluation.code, evaluation.reason);
    return { approvalRequired: evaluation.approvalRequired, budgets: evaluation.budgets };
  },

  checkGraph({ records, options }: { records: GraphRecord['claims'][]; options?: GraphOptions }) {
    verifyRecordGraph(
      records.map((claims) => ({ claims })),
      options,
    );
  },

  parseField: ({ lines, options }: { lines: string[]; options?: FieldOptions }) =>
    parseActField(lines, options),

  async issue({ claims, key }: MintInput) {
    const { token } = await issueMandate(inputFor(claims), await importPrivateKey(key), { now: claims.iat });
    return { token };
  },

  async delegate({ chain, claims, key }: MintInput) {
    const { token } = await delegateMandate(chain, inputFor(claims), await importPrivateKey(key), {
      now: claims.iat,
    });
    return { token };
  },

  async record({ chain, execution, key }: MintInput) {
    const { token } = await createRecord(chain[0] as string, execution, await importPrivateKey(key));
    return { token };
  },
};

const trusting = (root: MandateClaims, now: number) => ({
  audience: 'unchecked',
  trustedIssuers: [root.iss],
  now,
});
const rootOf = (chain: string[]) => decodeMandate(chain.at(-1) as string).claims;

export const confirmations = {
  async issue({ claims, key }: MintInput, { token }: { token: string }) {
    const keys = new Keyring([{ owner: claims.iss, key: (await importPrivateKey(key)).publicKey }]);
    assert.deepEqual((await verifyMandate(token, keys, trusting(claims, claims.iat))).claims, claims);
  },

  async delegate({ chain, claims, keys }: MintInput, { token }: { token: string }) {
    const verified = await verifyMandate(
      [token, ...chain],
      await Keyring.import(keys),
      trusting(rootOf(chain), claims.iat),
    );
    const { del, ...others } = verified.claims;
    assert.deepEqual(others, claims);
    assert.equal(del?.max_depth, verified.chain[1]?.claims.del?.max_depth);
  },

  async record({ chain, execution, keys }: MintInput, { token }: { token: string }) {
    const options = { ...trusting(rootOf(chain), execution.exec_ts as number), mandate: chain };
    const { claims, mandate } = await verifyRecord(token, await Keyring.import(keys), options);
    assert.deepEqual(claims, { ...mandate?.claims, ...execution });
  },
};

export const codesWithoutCase = {
  ACT_OPTIONS: "a mistake in the verifier's own configuration",
  ACT_RECORD_UNVERIFIED: 'a mistake in the code that calls the ledger',
} satisfies Partial<Record<ActErrorCode, string>>;
