import assert from 'node:assert/strict';
import {
  checkEctGraph,
  createEct,
  createUnsignedEct,
  type EctErrorCode,
  type EctInput,
  type EctLinks,
  importPrivateKey,
  Keyring,
  MemoryEctGraph,
  MemoryReplayStore,
  parseExecutionContext,
  type VerifyEctOptions,
  verifyEct,
  verifyEcts,
} from '@actect/ect';

export interface VerifierInput {
  keys: object;
  audience: string;
  now: number;
  earlier?: string[];
  ledger?: string[];
  revoked?: string[];
  options?: Partial<VerifyEctOptions>;
}

interface CreateInput {
  claims: EctInput;
  key?: object;
}

async function prepare(input: VerifierInput) {
  const { audience, now, earlier = [], ledger, revoked = [] } = input;
  const keys = await Keyring.import(input.keys);
  const options: VerifyEctOptions = {
    ...input.options,
    audience,
    now,
    replay: new MemoryReplayStore(),
    graph: new MemoryEctGraph(),
    ledger: ledger && { hasToken: (token) => ledger.includes(token) },
    isRevoked: ({ key }) => revoked.includes(key.key.kid),
  };
  for (const token of earlier) {
    // Not a coded error, which could pass for the refusal that the case expects.
    await verifyEct(token, keys, { ...options, minLevel: 1 }).catch(({ code }) => {
      throw new Error(`an earlier token was refused with ${code}`);
    });
  }
  return { keys, options };
}

export const operations = {
  async verify(input: VerifierInput & { token: string }) {
    const { keys, options } = await prepare(input);
    const { level, claims } = await verifyEct(input.token, keys, options);
    const { jti, aud = [], pred, ect_ext = {} } = claims;
    return { level, jti, aud, pred, ect_ext };
  },

  async verifyField(input: VerifierInput & { lines: string[] }) {
    const { keys, options } = await prepare(input);
    const ects = await verifyEcts(parseExecutionContext(input.lines), keys, options);
    return ects.map(({ claims }) => claims.jti);
  },

  checkGraph({ tasks, options }: { tasks: EctLinks[] } & Pick<VerifierInput, 'options'>) {
    const signed = tasks.map((claims) => ({ claims, level: 2 as const }));
    const [fault] = checkEctGraph(signed, options).faults;
    if (fault) throw fault.error;
  },

  async create({ claims, key }: CreateInput) {
    const { token } = key ? await createEct(claims, await importPrivateKey(key)) : createUnsignedEct(claims);
    return { token };
  },
};

export const confirmations = {
  async create({ claims, key }: CreateInput, { token }: { token: string }) {
    const keys = new Keyring();
    if (key) keys.add({ owner: claims.iss, key: (await importPrivateKey(key)).publicKey });
    const verified = await verifyEct(token, keys, {
      audience: 'unchecked',
      replay: 'unchecked',
      graph: 'unchecked',
      now: claims.iat,
      minLevel: key ? 2 : 1,
      algorithms: ['ES256', 'EdDSA'],
    });
    assert.deepEqual(verified.claims, { ...claims, ...(claims.aud && { aud: [claims.aud].flat() }) });
  },
};

export const codesWithoutCase = {
  ECT_OPTIONS: "a mistake in the verifier's own configuration",
  ECT_LEDGER_UNAVAILABLE: 'a failure of the ledger',
  ECT_GRAPH_FULL: 'the capacity of the in-memory graph',
  ECT_PREDECESSOR_POLICY: "the application's own rule",
} satisfies Partial<Record<EctErrorCode, string>>;
