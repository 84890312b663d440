// Totals, marks and a pause, from a policy file to each durable store, and through the loss of that store.
import { beforeAll, describe, expect, test } from 'vitest';
import { noPostgres, useCluster } from '../../../packages/store/test/support/cluster.js';
import { Site } from './helpers.js';
import { Stage } from './stage.js';

const POLICY = `version: 2
ttl: 1h
marks_last: 3h
tools:
  read: { marks: [private] }
  fetch: { marks: [untrusted] }
  send: { ask_after: [private, untrusted] }
  post: { refuse_after: [private] }
  refund: { total: { argument: amount, max: 0.3 } }
`;

function testStore(envOf, loseStore) {
  let [stage, gateway] = [null, null];
  const call = (...args) => stage.call(gateway, 'm.act', ...args);
  const marks = async () => JSON.parse(await stage.ok('marks', '--json')).map(({ name }) => name);
  beforeAll(async () => {
    stage = await Stage.create({ env: envOf() });
    await stage.ok(
      'grant',
      '--to',
      'agent',
      '--policy',
      stage.site.write('policy.yaml', POLICY),
      '--out',
      'm.act',
    );
    gateway = await stage.serve();
  });

  test('a total holds', async () => {
    for (const amount of [0.1, 0.1]) expect(await call('refund', { amount })).toBe('ran');
    await loseStore(stage);
    expect(await call('refund', { amount: 0.11 })).toBe('MCP_TOTAL_EXCEEDED');
    expect(await call('refund', { amount: 0.1 })).toBe('ran');
  });

  test('marks hold, also once the mandate that set them has expired and is renewed', async () => {
    for (const tool of ['send', 'read', 'fetch']) expect(await call(tool)).toBe('ran');
    stage.moveClock(2 * 3600);
    await loseStore(stage);
    await stage.ok('renew', 'm.act');
    expect([await call('post'), await call('send')]).toEqual(['MCP_MARKED', 'MCP_APPROVAL_PENDING']);
    expect(await stage.ok('pending')).toMatch(
      /waits because earlier calls have set the marks "private" and "untrusted"/,
    );
    expect(await stage.ok('marks')).toMatch(/private +agent@test +read on server@test/);
  });

  test('cleared marks stay cleared, and a directive works once', async () => {
    await stage.ok('marks', 'untrusted', '--clear', '--out', 'clear.jwt');
    expect(await marks()).toEqual(['private', 'untrusted']);
    await stage.ok('submit', 'clear.jwt');
    await loseStore(stage);
    expect([await marks(), await call('send'), await call('fetch')]).toEqual([['private'], 'ran', 'ran']);
    expect((await stage.run('submit', 'clear.jwt')).stderr).toMatch(/has been used.*MCP_DIRECTIVE_INVALID/);
    expect((await stage.run('marks', '--clear', '--as', 'agent')).stderr).toMatch(
      /MCP_DIRECTIVE_WRONG_OPERATOR/,
    );
  });

  test('a pause holds until it is resumed', async () => {
    await stage.ok('pause');
    await loseStore(stage);
    expect(await call('read')).toBe('MCP_PAUSED');
    await stage.ok('resume');
    await loseStore(stage);
    expect(await call('read')).toBe('ran');
  });

  test('the ledger verifies, and a successor carries the marks and the pause', async () => {
    expect(JSON.parse(await stage.ok('verify', '--json')).counts.errors).toBe(0);
    expect(await stage.ok('log')).toMatch(
      /marked private.*clear_marks untrusted.*pause.*MCP_PAUSED.*resume/s,
    );
    await stage.ok('pause');
    await stage.kill(gateway);
    await stage.ok('recover');
    await loseStore(stage);
    gateway = await stage.serve();
    expect(await call('post')).toBe('MCP_PAUSED');
    await stage.ok('resume');
    expect(await call('post')).toBe('MCP_MARKED');
  });
}

describe('on SQLite', () =>
  testStore(
    () => ({}),
    (stage) => stage.mishaps.deleted(),
  ));

describe.skipIf(noPostgres)('on PostgreSQL', () => {
  const cluster = useCluster();
  testStore(
    () => ({ ACTECT_POSTGRES_URL: cluster.url }),
    () => cluster.sql('DELETE FROM actect.state'),
  );
});

describe('a policy file', () => {
  async function grant(text) {
    const site = await Site.create();
    const policy = site.write('policy.yaml', text);
    const { code, stdout, stderr } = await site.run(
      'grant',
      '--to',
      'agent',
      '--policy',
      policy,
      '--out',
      'm.act',
      '--json',
    );
    const marksOf = (action) =>
      JSON.parse(stdout).claims.cap.find((found) => found.action === `mcp.${action}`).constraints?.marks;
    return { code, stderr, marksOf };
  }
  const PRESETS = 'preset: [fs-read, fetch]\nroot: .\norigin: https://example.org\nsession: [resources]\n';

  test("gives a preset's tools and resources their marks, or those that it names", async () => {
    const { marksOf } = await grant(`version: 2\n${PRESETS}tools: { echo: , fetch: { marks: [web] } }`);
    expect(['read_text_file', 'fetch', 'session.read_resource', 'echo'].map(marksOf)).toEqual([
      ['private'],
      ['untrusted', 'web'],
      ['private', 'untrusted'],
      undefined,
    ]);
    expect((await grant(`version: 2\n${PRESETS}preset_marks: [hr]`)).marksOf('fetch')).toEqual(['hr']);
    expect((await grant(`version: 2\n${PRESETS}preset_marks: []`)).marksOf('fetch')).toBeUndefined();
    expect((await grant('preset: fs-read\nroot: .')).marksOf('read_text_file')).toBeUndefined();
  });

  test.each([
    [
      'version: 2\ntools: { send: { ask_after: [privat] } }',
      0,
      /no tool here sets the mark "privat"; did you mean "private"/,
    ],
    [
      'version: 2\ntools: { send: { marks: [Private] } }',
      2,
      /tools.send.marks.0: expected a name such as private/,
    ],
    ['version: 2\ntools: { send: { ask_over_total: true } }', 2, /needs a "total" beside it/],
    ['tools: { send: { marks: [private] } }', 2, /write "version: 2"/],
  ])('%j gets a word of advice', async (text, code, advice) => {
    expect(await grant(text)).toMatchObject({ code, stderr: expect.stringMatching(advice) });
  });
});
