import { didKeySigner, issueMandate } from '@actect/act';
import { digest, generateKey, Keyring } from '@actect/core';
import { createEct, MemoryEctGraph } from '@actect/ect';
import { signMessage } from '@actect/http-sig';
import { issueWit, signWimseRequest } from '@actect/http-sig/wimse';
import { describe, expect, test } from 'vitest';
import { Guard, importTrust } from '../src/index.js';
import {
  codeOf,
  createWorld,
  ENDPOINT,
  keyring,
  keys,
  post,
  toolCall,
  trust,
  withNegatedS,
} from './world.js';

const PROFILES = {
  standard: { mandateField: 'act-mandate', ectField: 'execution-context', noMandate: 403 },
  poc: { mandateField: 'authorization', ectField: 'wimse-ect', noMandate: 401 },
};

describe.each(Object.keys(PROFILES))('profile %s', (profile) => {
  const { mandateField, ectField, noMandate } = PROFILES[profile];

  async function setUp() {
    const world = await createWorld({ profiles: [profile], publicUrl: ENDPOINT });
    const mandate = await world.grant(['mcp.search', 'mcp.summarize']);
    const sign = (message = toolCall('search'), more = {}, held = mandate) =>
      world.sign(held, post(message), { profile, ...more });

    /** A request made without the signer, so that one part of it can be wrong. */
    async function forge({
      claims = {},
      ect,
      requestKey = keys.agent,
      audience = 'server',
      mandateToken = mandate.token,
      drop,
    }) {
      const { body } = post(toolCall('search'));
      const honest = {
        iss: 'agent',
        aud: 'server',
        exec_act: 'mcp.search',
        pred: [mandate.claims.jti],
        inp_hash: digest(body),
      };
      const all = { ...honest, ect_ext: { 'actect.chain': digest(mandateToken) }, ...claims };
      const headers = [
        ['content-type', 'application/json'],
        [mandateField, profile === 'poc' ? `Bearer ${mandateToken}` : mandateToken],
        [ectField, ect ?? (await createEct(all, keys[all.iss])).token],
      ];
      const components =
        profile === 'poc'
          ? ['@method', '@target-uri', 'content-digest', ectField]
          : ['@method', '@path', '@query', mandateField, ectField, 'content-type', 'content-digest'];
      const signature = await signMessage({ method: 'POST', url: ENDPOINT, headers, body }, requestKey, {
        components: components.filter((name) => name !== drop),
        parameters: {
          created: true,
          expires: true,
          nonce: true,
          keyid: true,
          tag: 'actect-mcp',
          'wimse-aud': audience,
        },
      });
      return { method: 'POST', headers: [...headers, ...signature.headers], body };
    }

    async function expectRejected(init, code, status = 403, url = ENDPOINT) {
      const before = world.served.length;
      const response = await world.deliver(url, init);
      expect([response.status, world.errors.at(-1)]).toEqual([status, code]);
      expect(codeOf(await response.json())).toBe('MCP_NOT_AUTHENTICATED');
      expect(world.served).toHaveLength(before);
    }
    return { world, mandate, sign, forge, expectRejected };
  }

  test('an honest request runs, and its credentials stop at the guard', async () => {
    const { world, sign, forge } = await setUp();
    expect((await world.deliver(ENDPOINT, await sign())).status).toBe(200);
    expect((await world.deliver(ENDPOINT, await forge({}))).status).toBe(200);
    expect(world.served.map(({ headers }) => [...headers.keys()])).toEqual([
      ['content-type'],
      ['content-type'],
    ]);
  });

  test.each([
    [mandateField, 'MCP_MANDATE_MISSING', noMandate],
    [ectField, 'MCP_ECT_MISSING', 403],
    ['signature', 'SIG_LABEL_UNPAIRED', 403],
    ['content-digest', 'SIG_COMPONENT_ABSENT', 403],
  ])('without %s', async (field, code, status) => {
    const { sign, expectRejected } = await setUp();
    const signed = await sign();
    delete signed.headers[field];
    await expectRejected(signed, code, status);
  });

  test('a mandate for another server, from an untrusted issuer, or expired', async () => {
    const { world, sign, expectRejected } = await setUp();
    const elsewhere = await world.grant(['mcp.search'], { aud: 'other' });
    await expectRejected(await sign(undefined, { audience: 'server' }, elsewhere), 'ACT_AUDIENCE', noMandate);

    const selfIssued = await issueMandate(
      { iss: 'agent', sub: 'agent', aud: 'server', task: { purpose: 'x' }, cap: ['mcp.search'] },
      keys.agent,
    );
    await expectRejected(await sign(undefined, {}, selfIssued), 'ACT_ISSUER_UNTRUSTED', noMandate);

    const brief = await world.grant(['mcp.search'], { lifetime: 5 });
    await world.deliver(ENDPOINT, await sign(undefined, {}, brief));
    const whileCached = await sign(undefined, {}, brief);
    world.time.offset = 40;
    await expectRejected(whileCached, 'ACT_EXPIRED', noMandate);
    await expect(sign(undefined, {}, brief)).rejects.toMatchObject({ code: 'ACT_EXPIRED' });
  });

  test('an ECT that has expired', async () => {
    const { world, sign, expectRejected } = await setUp();
    const signed = await sign();
    world.time.offset = 61;
    await expectRejected(signed, 'ECT_EXPIRED');
  });

  test.each([
    ['for another server', { claims: { aud: 'other' } }, 'ECT_AUDIENCE'],
    ['on another body', { claims: { inp_hash: digest('other') } }, 'MCP_BINDING_BODY'],
    ['with no hash', { claims: { inp_hash: undefined } }, 'MCP_BINDING_BODY'],
    ['for another tool', { claims: { exec_act: 'mcp.summarize' } }, 'MCP_BINDING_ACTION'],
    ['that does not name the mandate', { claims: { pred: [] } }, 'MCP_BINDING_MANDATE'],
    [
      'under another chain',
      { claims: { ect_ext: { 'actect.chain': digest('other') } } },
      'MCP_BINDING_CHAIN',
    ],
    ['by someone else', { claims: { iss: 'mallory' } }, 'MCP_BINDING_SUBJECT'],
    ['in a request that someone else signed', { requestKey: keys.mallory }, 'MCP_SIGNER_MISMATCH'],
    ['in a request signed for another server', { audience: 'other' }, 'MCP_SIGNATURE_AUDIENCE'],
    ['that the signature leaves out', { drop: ectField }, 'SIG_NOT_COVERED'],
  ])('an ECT %s', async (_name, fault, code) => {
    const { forge, expectRejected } = await setUp();
    await expectRejected(await forge(fault), code);
  });

  test('only poc may leave out the digest of the chain', async () => {
    const { world, forge } = await setUp();
    const { status } = await world.deliver(ENDPOINT, await forge({ claims: { ect_ext: undefined } }));
    expect([status, ...world.errors]).toEqual(profile === 'poc' ? [200] : [403, 'MCP_BINDING_CHAIN']);
  });

  test('an ACT as an ECT, and the reverse', async () => {
    const { mandate, forge, expectRejected } = await setUp();
    await expectRejected(await forge({ ect: mandate.token }), 'ECT_TYPE');
    const { token } = await createEct({ iss: 'user', aud: 'server', exec_act: 'mcp.search' }, keys.user);
    await expectRejected(await forge({ mandateToken: token }), 'ACT_TYPE', noMandate);
  });

  test('a changed body', async () => {
    const { sign, expectRejected } = await setUp();
    const signed = await sign(toolCall('search', { query: 'a' }));
    await expectRejected({ ...signed, body: signed.body.replace('"a"', '"b"') }, 'SIG_DIGEST_MISMATCH');
  });

  test('a stolen mandate with another key', async () => {
    const { sign, expectRejected } = await setUp();
    await expectRejected(await sign(undefined, { signer: keys.mallory }), 'ECT_KEY_OWNER');
    await expectRejected(
      await sign(undefined, { signer: await generateKey('ES256', { kid: 'agent' }) }),
      'ECT_SIGNATURE',
    );
  });

  test('a request sent again runs once: later, twice at once, or with the other form of its signature', async () => {
    const { world, sign, forge, expectRejected } = await setUp();
    const signed = await sign();
    const statuses = await Promise.all(
      [1, 2].map(async () => (await world.deliver(ENDPOINT, signed)).status),
    );
    expect(statuses.sort()).toEqual([200, 403]);
    world.time.offset = 55;
    await expectRejected(signed, 'MCP_REPLAY');

    world.time.offset = 0;
    const ect = withNegatedS(signed.headers[ectField]);
    const { headers } = await forge({ ect });
    const base = { method: 'POST', url: ENDPOINT, headers: headers.slice(0, 3), body: signed.body };
    const components = [
      ...headers
        .find(([name]) => name === 'signature-input')[1]
        .split(')')[0]
        .matchAll(/"(.+?)"/g),
    ].map(([, name]) => name);
    const parameters = {
      created: true,
      expires: true,
      nonce: true,
      keyid: true,
      tag: 'actect-mcp',
      'wimse-aud': 'server',
    };
    const again = await signMessage(base, keys.agent, { components, parameters });
    await expectRejected({ ...base, headers: [...base.headers, ...again.headers] }, 'MCP_REPLAY');
  });

  test('a proxy may rewrite scheme, host and path, but not the query', async () => {
    const { world, sign, expectRejected } = await setUp();
    expect((await world.deliver('http://10.0.0.1:8080/inner', await sign())).status).toBe(200);
    await expectRejected(await sign(), 'SIG_SIGNATURE', 403, `${ENDPOINT}?tenant=2`);
  });

  test('the other profile is not accepted', async () => {
    const { sign, expectRejected } = await setUp();
    await expectRejected(
      await sign(undefined, { profile: profile === 'poc' ? 'standard' : 'poc' }),
      'MCP_MANDATE_MISSING',
      noMandate,
    );
  });

  test('a tool outside the mandate', async () => {
    const { world, sign } = await setUp();
    const response = await world.deliver(ENDPOINT, await sign(toolCall('erase')));
    expect([response.status, codeOf(await response.json())]).toEqual([
      profile === 'poc' ? 403 : 200,
      'ACT_ACTION_NOT_GRANTED',
    ]);
    expect(world.served).toEqual([]);
  });
});

describe('the standard profile', () => {
  test.each(['mcp-session-id', 'mcp-param-region', 'authorization', 'txn-token'])(
    'refuses a %s added on the way',
    async (field) => {
      const world = await createWorld();
      const signed = await world.sign(await world.grant(['mcp.search']), post(toolCall('search')));
      signed.headers[field] = 'x';
      expect([(await world.deliver(ENDPOINT, signed)).status, ...world.errors]).toEqual([
        403,
        'SIG_NOT_COVERED',
      ]);
    },
  );

  test('needs no public URL behind a proxy, and leaves Authorization to OAuth', async () => {
    const world = await createWorld();
    const signed = await world.sign(
      await world.grant(['mcp.search']),
      post(toolCall('search'), { authorization: 'Bearer oauth' }),
    );
    await world.deliver('http://10.0.0.1:8080/mcp', signed);
    expect(world.served[0].headers.get('authorization')).toBe('Bearer oauth');
  });

  test('a did:key sub-agent needs no registration', async () => {
    const world = await createWorld({ trust: await importTrust({ ...keyring.toJSON(), issuers: ['user'] }) });
    const signer = didKeySigner(await generateKey('EdDSA'));
    const chain = await world.delegate(await world.grant(['mcp.search'], { maxDepth: 1 }), {
      sub: signer.did,
    });
    expect(codeOf(await world.client(chain, { signer })(toolCall('search')))).toBe('ran');
  });

  test('a chain too long for the headers fails before it is sent', async () => {
    const world = await createWorld();
    let chain = await world.grant(['mcp.search'], { maxDepth: 10, task: { purpose: 'x'.repeat(1000) } });
    for (let depth = 0; depth < 8; depth++) chain = await world.delegate(chain);
    await expect(world.client(chain)(toolCall('search'))).rejects.toMatchObject({
      code: 'MCP_HEADERS_TOO_LARGE',
    });
    expect(codeOf(await world.client(chain, { maxHeaderBytes: 65_536 })(toolCall('search')))).toBe('ran');
  });

  test('new trust takes effect at the next call, though the chain was cached', async () => {
    let current = trust;
    const world = await createWorld({ trust: () => current });
    const send = world.client(await world.grant(['mcp.search']));
    expect(codeOf(await send(toolCall('search')))).toBe('ran');
    current = {
      ...trust,
      keys: new Keyring([...keyring].map((entry) => ({ ...entry, compromised: entry.owner === 'user' }))),
    };
    await send(toolCall('search'));
    expect([world.served.length, ...world.errors]).toEqual([1, 'ACT_KEY_COMPROMISED']);
  });

  test('with a graph, a predecessor that the guard has not seen is refused, and costs nothing', async () => {
    const world = await createWorld({ graph: new MemoryEctGraph() });
    const mandate = await world.grant(['mcp.search'], { limits: { max_calls: 3 } });
    const send = world.client(mandate);
    expect([codeOf(await send(toolCall('search'))), codeOf(await send(toolCall('search')))]).toEqual([
      'ran',
      'ran',
    ]);
    const unseen = await createEct({ iss: 'agent', aud: 'other', exec_act: 'mcp.x' }, keys.agent);
    await world.client(mandate, { follows: [unseen] })(toolCall('search'));
    expect([world.served.length, ...world.errors]).toEqual([2, 'ECT_PREDECESSOR_UNKNOWN']);
    expect(codeOf(await send(toolCall('search')))).toBe('ran');
  });

  test('strangers are counted and summarised, not recorded one by one', async () => {
    const world = await createWorld();
    for (let attempt = 0; attempt < 50; attempt++) await world.deliver(ENDPOINT, post(toolCall('search')));
    expect(await world.evidence()).toEqual([]);
    await world.guard.close();
    expect(await world.evidence()).toMatchObject([
      { kind: 'rejections', counts: { MCP_MANDATE_MISSING: 50 } },
    ]);
  });
});

describe('with a Workload Identity Token', () => {
  const sub = 'wimse://example.org/agent';

  async function setUp() {
    const [issuer, signer] = await Promise.all([generateKey('ES256'), generateKey('EdDSA')]);
    const file = new Keyring([...keyring, { owner: 'example.org', key: issuer.publicKey }]).toJSON();
    const world = await createWorld({
      trust: await importTrust({ ...file, issuers: ['user'], trustDomains: ['example.org'] }),
    });
    const witFor = async (claimed = sub, by = issuer) =>
      (await issueWit({ sub: claimed, key: signer.publicKey }, by)).token;
    return { world, signer, witFor, mandate: await world.grant(['mcp.search'], { sub }) };
  }

  test('the key comes from the token, and the signature is the WIMSE profile', async () => {
    const { world, signer, witFor, mandate } = await setUp();
    const wit = await witFor();
    const signed = await world.sign(mandate, post(toolCall('search')), { signer, wit });
    expect(signed.headers['signature-input']).toContain('tag="wimse-workload-to-workload"');
    expect(codeOf(await (await world.deliver(ENDPOINT, signed)).json())).toBe('ran');
    expect(await world.evidence('decision')).toMatchObject([{ wit }]);
  });

  test("a token from outside the trust domain gets the profile's problem", async () => {
    const { world, signer, witFor, mandate } = await setUp();
    const signed = await world.sign(mandate, post(toolCall('search')), {
      signer,
      wit: await witFor(sub, keys.user),
    });
    const response = await world.deliver(ENDPOINT, signed);
    expect([response.status, (await response.json()).type]).toEqual([
      400,
      expect.stringContaining('wimse-signature-invalid'),
    ]);
    expect(world.served).toEqual([]);
  });

  test("another workload cannot use the subject's mandate", async () => {
    const { world, signer, witFor, mandate } = await setUp();
    await world.client(mandate, { signer, wit: await witFor('wimse://example.org/other') })(
      toolCall('search'),
    );
    expect([world.served.length, ...world.errors]).toEqual([0, 'ECT_KEY_OWNER']);
  });

  test('a client that demands a signed response is told that there is none', async () => {
    const { world, signer, witFor, mandate } = await setUp();
    const wit = await witFor();
    const { headers, body } = await world.sign(mandate, post(toolCall('search')), { signer, wit });
    const lines = Object.entries(headers).filter(([name]) => !/^(signature|workload)/.test(name));
    const options = {
      wit,
      audience: 'server',
      components: ['act-mandate', 'execution-context'],
      signResponse: true,
    };
    const signature = await signWimseRequest(
      { method: 'POST', url: ENDPOINT, headers: lines, body },
      signer,
      options,
    );
    const { status } = await world.deliver(ENDPOINT, {
      method: 'POST',
      headers: [...lines, ...signature.headers],
      body,
    });
    expect([status, ...world.errors]).toEqual([501, 'MCP_SIGNED_RESPONSE_UNSUPPORTED']);
  });
});

describe('set-up', () => {
  test.each([
    { audience: 'unchecked' },
    { audience: undefined },
    { store: undefined },
    { signer: undefined },
    { mode: 'off' },
    { profiles: ['poc'] },
  ])('refuses %o', async (fault) => {
    const { store, ledger } = await createWorld();
    expect(
      () => new Guard({ audience: 'server', trust, store, ledger, signer: keys.server, ...fault }),
    ).toThrow(expect.objectContaining({ code: 'MCP_OPTIONS' }));
  });

  test('a trust file reads the same with a byte order mark and CRLF', async () => {
    const text = JSON.stringify({ ...keyring.toJSON(), issuers: ['user'] }, null, 2);
    expect((await importTrust(`\ufeff${text.replaceAll('\n', '\r\n')}\r\n`)).issuers).toEqual(['user']);
  });

  test.each([{ issuers: 'user' }, { issuer: ['user'] }])('a trust file with %o is refused', async (fault) => {
    await expect(importTrust({ ...keyring.toJSON(), ...fault })).rejects.toMatchObject({
      code: 'MCP_TRUST_MALFORMED',
    });
  });
});
