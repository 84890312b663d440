// An auditor who is given a guard's own settings must come to the guard's verdicts.
import { expect, test } from 'vitest';
import { exportBundle } from '../src/index.js';
import { audit, codesOf, createWorld, errorsOf, keys, sourceOf, trust } from './world.js';

const causesOf = (result) => errorsOf(result).map(({ code, cause }) => cause ?? code);

/** One call and its record, on a guard, an agent and a ledger that all have these limits. */
async function runUnder(limits, { depth = 0, purpose = 'test' }) {
  const world = createWorld();
  const log = await world.openLedger('log', { key: keys.log, origin: 'log', ...limits });
  const server = await world.server({ log, ...limits });
  let chain = [await world.grant(['mcp.echo'], { task: { purpose }, maxDepth: depth }, limits)];
  while (chain.length <= depth) chain = await world.delegate(chain, {}, limits);
  const agent = world.agent(chain, { ledger: log.ledger, maxHeaderBytes: 4e6, ...limits });
  expect(JSON.parse(await agent.call(server, 'echo')).result.isError).toBe(false);
  await agent.signer.finish();
  await server.revoke(chain);
  return (await server.copy()).source();
}

test.each([
  [{ maxChainDepth: 11 }, { depth: 11 }, 'ACT_CHAIN_TOO_LONG'],
  [{ maxTokenBytes: 100_000 }, { depth: 1, purpose: 'x'.repeat(60_000) }, 'ACT_TOO_LARGE'],
  [{ maxTokenBytes: 2e6, maxLineBytes: 2e6 }, { purpose: 'x'.repeat(800_000) }, 'LEDGER_LINE_TOO_LONG'],
])(
  'a run under %j verifies, as a ledger and as a bundle, under those limits only',
  async (limits, run, cause) => {
    const source = await runUnder(limits, run);
    expect(causesOf(await audit(source))).toContain(cause);
    const { lines } = await exportBundle(source, limits);
    for (const evidence of [source, sourceOf(lines.join(''))]) {
      expect(await audit(evidence, limits)).toMatchObject({
        status: 'verified',
        counts: { calls: 1, records: 1, revocations: 1 },
      });
    }
  },
);

test("a guard's trust serves an audit, and a seal counts once its log is named", async () => {
  const source = await runUnder({}, {});
  const own = { keys: trust.keyring, issuers: ['user'] };
  expect(codesOf(errorsOf(await audit(source, {}, own)))).toEqual(['AUDIT_UNSEALED']);
  expect((await audit(source, {}, { ...own, logs: ['log'] })).status).toBe('verified');
  const resolved = await audit(source, { seal: 'unchecked' }, { ...own, keys: trust.keys });
  expect(resolved.status).toBe('unsealed');
});
