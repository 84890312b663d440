// Verifying a token that has not been seen before, with every check on.
import { Buffer } from 'node:buffer';
import { createPublicKey, verify } from 'node:crypto';
import { issueMandate, verifyMandate } from '@actect/act';
import {
  type Algorithm,
  digest,
  generateKey,
  Keyring,
  MemoryReplayStore,
  type PrivateKey,
} from '@actect/core';
import { createEct, MemoryEctGraph, verifyEct } from '@actect/ect';
import { importJWK, jwtVerify } from 'jose';
import { interleave, type Row, ratio, type Suite, summarize, timeEach } from '../harness.js';

const ISSUER = 'spiffe://example.org/agents/planner';
const AUDIENCE = 'https://tools.example.org/mcp';

/** Short turns keep the contenders close in time, so that a busy machine slows all alike. */
const TOKENS_PER_TURN = 100;

interface Format {
  name: string;
  typ: string;
  /** The most time allowed, as a multiple of the bare signature check. */
  atMost: number;
  mint(key: PrivateKey, previous: string | undefined): Promise<{ token: string; claims: { jti: string } }>;
  verifier(keys: Keyring, alg: Algorithm): (token: string) => Promise<unknown>;
}

const wid = crypto.randomUUID();

const ECT: Format = {
  name: 'ECT',
  typ: 'exec+jwt',
  atMost: 1.25,
  mint(key, previous) {
    const inp_hash = digest(`after ${previous}`);
    const pred = previous ? [previous] : [];
    return createEct({ iss: ISSUER, aud: AUDIENCE, wid, exec_act: 'mcp.search', pred, inp_hash }, key);
  },
  verifier(keys, alg) {
    const options = {
      audience: AUDIENCE,
      algorithms: [alg],
      replay: new MemoryReplayStore(),
      graph: new MemoryEctGraph(),
    };
    return (token) => verifyEct(token, keys, options);
  },
};

const ACT: Format = {
  name: 'ACT',
  typ: 'act+jwt',
  atMost: 1.4,
  mint: (key) =>
    issueMandate(
      {
        iss: ISSUER,
        sub: 'spiffe://example.org/agents/worker',
        aud: AUDIENCE,
        wid,
        task: { purpose: 'Summarise the quarterly reports' },
        cap: [
          'mcp.session.initialize',
          'mcp.session.list_tools',
          'mcp.session.other',
          'mcp.summarize',
          {
            action: 'mcp.read_file',
            constraints: { args: { path: { subpath: '/srv/reports' } }, max_calls: 50 },
          },
        ],
        limits: { max_calls: 200 },
        oversight: { requires_approval_for: ['mcp.summarize'] },
        maxDepth: 2,
      },
      key,
    ),
  verifier(keys) {
    const options = { audience: AUDIENCE, trustedIssuers: [ISSUER] };
    return (token) => verifyMandate(token, keys, options);
  },
};

/** Node's signature check alone: the bytes are decoded before the clock starts. */
function bareVerifier({ publicKey, alg }: PrivateKey, tokens: readonly string[]) {
  const key = {
    key: createPublicKey({ key: publicKey.jwk, format: 'jwk' }),
    dsaEncoding: 'ieee-p1363',
  } as const;
  const decoded = tokens.map((token) => {
    const cut = token.lastIndexOf('.');
    return {
      message: Buffer.from(token.slice(0, cut)),
      signature: Buffer.from(token.slice(cut + 1), 'base64url'),
    };
  });
  return (index: number) => {
    const { message, signature } = decoded[index] as (typeof decoded)[number];
    if (!verify(alg === 'ES256' ? 'sha256' : null, message, key, signature)) throw new Error('bad signature');
  };
}

/** Gives a contender the next tokens at each turn, so that it sees none twice. */
function inTurns(check: (index: number) => unknown): () => Promise<number> {
  let next = 0;
  return () => timeEach(TOKENS_PER_TURN, () => check(next++));
}

async function measure(format: Format, alg: Algorithm, rounds: number, warmUp: number): Promise<Row[]> {
  const key = await generateKey(alg);
  const tokens: string[] = [];
  for (let previous: string | undefined; tokens.length < (warmUp + rounds + 1) * TOKENS_PER_TURN; ) {
    const { token, claims } = await format.mint(key, previous);
    // As it would come off a socket: flat, not the rope that concatenation leaves.
    tokens.push(Buffer.from(token).toString());
    previous = claims.jti;
  }
  const ours = format.verifier(new Keyring([{ owner: ISSUER, key: key.publicKey }]), alg);
  const joseKey = await importJWK({ ...key.publicKey.jwk }, alg);
  const joseOptions = { algorithms: [alg], typ: format.typ, issuer: ISSUER, audience: AUDIENCE };
  const contenders = {
    ours: inTurns((index) => ours(tokens[index] as string)),
    bare: inTurns(bareVerifier(key, tokens)),
    jose: inTurns((index) => jwtVerify(tokens[index] as string, joseKey, joseOptions)),
  };
  await interleave(contenders, warmUp - 1);
  const times = await interleave(contenders, rounds);

  const work = `Verify an ${format.name} of ${tokens.at(-1)?.length} bytes, ${alg}`;
  return [
    { work, measure: 'time', figure: summarize(times.ours), unit: 'µs' },
    {
      work,
      measure: 'time ÷ bare verify',
      figure: ratio(times.ours, times.bare),
      unit: '×',
      target: { atMost: format.atMost },
    },
    {
      work,
      measure: 'speed ÷ jose jwtVerify',
      figure: ratio(times.jose, times.ours),
      unit: '×',
      target: { atLeast: 1.7 },
    },
    // No verifier can beat jose by more than this.
    { work, measure: 'jose time ÷ bare verify', figure: ratio(times.jose, times.bare), unit: '×' },
  ];
}

export const suite: Suite = {
  async run({ quick }) {
    const rows: Row[] = [];
    for (const format of [ECT, ACT]) {
      for (const [index, alg] of (['ES256', 'EdDSA'] as const).entries()) {
        // A format's code takes some thousands of calls to be compiled, whichever algorithm comes first.
        rows.push(...(await measure(format, alg, quick ? 15 : 151, index === 0 ? 30 : 5)));
      }
    }
    return rows;
  },
};
