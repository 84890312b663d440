// What an audit gives a report's page.
import { importTrust } from '@actect/guard';
import { expect, test } from 'vitest';
import { describeTrustFile, packReport, unpackReport } from '../dist/internal.js';
import { audit, createWorld, trust } from './world.js';

/** The second of 30 calls is refused. */
async function longRun() {
  const world = createWorld();
  const server = await world.server();
  const agent = world.agent(await world.grant(['mcp.search']));
  for (let index = 0; index < 30; index++) await agent.call(server, index === 1 ? 'other' : 'search');
  return (await server.copy()).source();
}

test('past maxDetailedCalls, the refused and the latest calls keep their tokens, and every call is still there', async () => {
  const ledger = await longRun();
  const whole = await audit(ledger, { run: true });
  const bounded = await audit(ledger, { run: true, maxDetailedCalls: 4 });
  const detailed = bounded.run.calls.filter(({ brief }) => !brief);
  expect(detailed).toEqual([1, 27, 28, 29].map((index) => whole.run.calls[index]));
  expect({ ...bounded, run: undefined }).toEqual({ ...whole, run: undefined });

  const stored = JSON.stringify(packReport(bounded, describeTrustFile('trust.json', trust)));
  expect(whole.run.calls.filter(({ ect }) => stored.includes(ect.token))).toHaveLength(4);
  const outline = ({ run }) =>
    run.calls.map(({ id, time, line, tool, verdict, outcome }) => [id, time, line, tool, verdict, outcome]);
  expect(outline(unpackReport(JSON.parse(stored)))).toEqual(outline(whole));
  expect(JSON.parse(stored).run.kinds).toHaveLength(1);
  await expect(audit(ledger, { maxDetailedCalls: 0 })).rejects.toMatchObject({ code: 'AUDIT_OPTIONS' });
});

test("a trust file's fingerprint follows its keys and roles, and not their order", async () => {
  const { keys } = trust.keyring.toJSON();
  const fingerprintOf = async (file) => describeTrustFile('', await importTrust(file)).fingerprint;
  const original = await fingerprintOf({ keys, issuers: ['a', 'b'] });
  expect(await fingerprintOf({ issuers: ['b', 'a'], keys: keys.toReversed() })).toBe(original);
  for (const other of [
    { keys, issuers: ['a'], operators: ['b'] },
    { keys: keys.slice(1), issuers: ['a', 'b'] },
    { keys: keys.with(0, { ...keys[0], compromised: true }), issuers: ['a', 'b'] },
  ])
    expect(await fingerprintOf(other)).not.toBe(original);
});
