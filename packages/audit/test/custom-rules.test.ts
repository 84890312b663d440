import { expect, test } from 'vitest';
import { allow, audit, codesOf, createWorld, errorsOf } from './world.js';

const rules = {
  multiple_of: { check: (value, of) => value % of === 0, narrows: (child, parent) => child % parent === 0 },
};
const paying = (of, more) => ({
  action: 'mcp.pay',
  constraints: { args: { amount: { multiple_of: of }, to: { equals: 'bob' } }, ...more },
});

async function pay(cap, calls, child) {
  const world = createWorld();
  const server = await world.server({ rules });
  const root = await world.grant(cap, { maxDepth: 1 }, { rules });
  const agent = world.agent(child ? await world.delegate(root, { cap: child }, { rules }) : root);
  for (const [amount, to = 'bob'] of calls) await agent.call(server, 'pay', { amount, to });
  const check = (ledger, options) => audit(ledger.source({ readRequest: server.readRequest }), options);
  return { ledger: await server.copy(), check };
}

test('a rule that the auditor lacks is not checked, even where a child narrows it', async () => {
  const { ledger, check } = await pay([paying(2)], [[4], [3]], [paying(4)]);
  const result = await check(ledger, { run: true });
  expect(result).toMatchObject({ status: 'verified', findings: [], counts: { allowed: 1, refused: 1 } });
  expect(result.unchecked).toContainEqual(expect.objectContaining({ code: 'CUSTOM_RULES', count: 1 }));
  expect(result.run.calls[0].rule.confirmed).toBe(false);
  expect(codesOf((await check(ledger, { rules })).unchecked)).toEqual(['COMPLETENESS']);

  const cheated = await ledger.rewritten((events) => allow(events, 1));
  expect(codesOf(errorsOf(await check(cheated, { rules })))).toEqual(['AUDIT_OUTSIDE_MANDATE']);
});

test.each([
  ['a built-in rule', [2, 'eve'], 'AUDIT_OUTSIDE_MANDATE'],
  ['a budget', [2], 'AUDIT_OVER_BUDGET'],
])('%s beside a missing rule still holds', async (_name, second, code) => {
  const { ledger, check } = await pay([paying(2, { max_calls: 1 })], [[2], second]);
  expect(codesOf(errorsOf(await check(await ledger.rewritten((events) => allow(events, 1)))))).toContain(
    code,
  );
});

test('no budget is blamed when a missing rule chose the capability', async () => {
  const { ledger, check } = await pay(
    [paying(2, { max_calls: 1 }), paying(3, { max_calls: 2 })],
    [[2], [3], [3]],
  );
  const result = await check(ledger);
  expect(result).toMatchObject({ status: 'verified', counts: { allowed: 3 } });
  expect(codesOf(result.unchecked)).toContain('CAPABILITY_BUDGETS');
});
