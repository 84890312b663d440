import { expect, test } from 'vitest';
import { allow, audit, codesOf, createWorld, errorsOf, evidenceOf } from './world.js';

async function run(alternatives, values, options = {}) {
  const world = createWorld();
  const server = await world.server(options);
  const cap = alternatives.map((constraints) => ({ action: 'mcp.pay', constraints }));
  const agent = world.agent(await world.grant(cap, {}, options));
  for (const a of values) await agent.call(server, 'pay', { a });
  return { ledger: await server.copy(), kept: { readRequest: server.readRequest } };
}
const errorCodes = async (source, options) => codesOf(errorsOf(await audit(source, options)));

test.each([
  [{ pattern: '[a-z]+' }, 'a', 'A'],
  [{ none_of: ['main'] }, 'dev', 'main'],
  [{ equals: 1, nullable: true }, null, 2],
  [{ each: { fields: { b: { equals: 1 } } } }, [{ b: 1 }], [{ b: 1 }, { b: 1, c: 1 }]],
])('a guard that ignores %j is caught', async (a, allowed, refused) => {
  const { ledger, kept } = await run([{ args: { a } }], [allowed, refused]);
  expect(await audit(ledger.source(kept))).toMatchObject({
    findings: [],
    counts: { allowed: 1, refused: 1 },
  });
  const cheated = await ledger.rewritten((events) => allow(events, 1));
  expect(await errorCodes(cheated.source(kept))).toEqual(['AUDIT_OUTSIDE_MANDATE']);
});

const REFUNDS = [
  { args: { a: { range: { max: 50 } } } },
  { args: { a: { range: { max: 5000 } } }, ask: true },
];

test('an honest run with ask on one alternative verifies, and names the one that fit', async () => {
  const { ledger, kept } = await run(REFUNDS, [50, 51]);
  for (const source of [ledger.source(kept), ledger.source()]) {
    const result = await audit(source, { run: true });
    expect(result).toMatchObject({ status: 'verified', findings: [], counts: { allowed: 1, pending: 1 } });
    expect(result.run.calls[0].rule.text).toMatch(/ 50; no other arguments$/);
  }
});

test('a guard that skips the approval is caught without the arguments, and with them if it lies too', async () => {
  const { ledger, kept } = await run(REFUNDS, [51]);
  const skipped = await ledger.rewritten((events) => allow(events, 0));
  expect(await errorCodes(skipped.source())).toEqual(['AUDIT_APPROVAL_MISSING']);

  const lied = await skipped.rewritten((events) => void evidenceOf(events, 'decision').matched[0]--);
  expect(codesOf((await audit(lied.source())).unchecked)).toContain('ARGUMENTS');
  expect(await errorCodes(lied.source(kept))).toEqual(['AUDIT_CHARGE_MISMATCH', 'AUDIT_APPROVAL_MISSING']);
});

test('no approval is demanded where a rule that the auditor lacks passed over the alternative that asks', async () => {
  const rules = { odd: { check: (value) => value % 2 === 1 } };
  const { ledger, kept } = await run([{ args: { a: { odd: true } }, ask: true }, {}], [2], { rules });
  const result = await audit(ledger.source(kept));
  expect(result).toMatchObject({ findings: [], counts: { allowed: 1 } });
  expect(codesOf(result.unchecked)).toContain('CUSTOM_RULES');
});

test("an auditor's own rule takes the place of a built-in one, as it did in the guard", async () => {
  const rules = { pattern: { check: (value, part) => value.includes(part) } };
  const { ledger, kept } = await run([{ args: { a: { pattern: 'b' } } }], ['abc'], { rules });
  expect(await audit(ledger.source(kept), { rules })).toMatchObject({ findings: [], counts: { allowed: 1 } });
});
