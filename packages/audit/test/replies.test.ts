// What an audit says of replies.
import { createEct, decodeEct } from '@actect/ect';
import { expect, test } from 'vitest';
import { audit, codesOf, createWorld, errorsOf, keys } from './world.js';

test("a receipt's hash of a reply's text is compared with the ledger, and its absence is reported", async () => {
  const world = createWorld();
  const server = await world.server();
  await world.agent(await world.grant(['mcp.cut'])).call(server, 'cut');
  const ledger = (await server.copy()).source();
  const covered = await audit(ledger, { heldReceipts: world.receipts });
  expect([covered.status, covered.counts.receipts]).toEqual(['verified', 1]);
  expect(codesOf(covered.unchecked)).not.toContain('UNCOVERED_REPLIES');

  // As a 0.1.0 guard signs it.
  const { iat, exp: _exp, ect_ext, ...claims } = decodeEct(world.receipts[0]).claims;
  const { textHash: _, ...statement } = ect_ext['actect.receipt'];
  const input = { ...claims, ect_ext: { 'actect.receipt': statement } };
  const receipts = [(await createEct(input, keys.server, { now: iat })).token];
  const uncovered = await audit(ledger, { heldReceipts: receipts });
  expect(uncovered.unchecked).toContainEqual(
    expect.objectContaining({ code: 'UNCOVERED_REPLIES', count: 1 }),
  );
  expect(codesOf(errorsOf(uncovered))).toEqual(['AUDIT_RECEIPT_MISMATCH']);
});
