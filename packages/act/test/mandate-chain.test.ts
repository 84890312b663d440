import { expect, test } from 'vitest';
import { createRecord, delegateMandate, splitMandate, verifyMandate } from '../src/index.js';
import { agent, delegate, helper, issue, keys, NOW, trust } from './helpers.js';

const root = await issue();
const child = await delegate(root);
const verified = await verifyMandate([child.token, root.token], keys, trust);

test.each([
  ['a token', root.token, [root]],
  ['a token and a newline', `${root.token}\n`, [root]],
  ['a token after a byte order mark', `\ufeff${root.token}`, [root]],
  ['a token and a comma', `${root.token},`, [root]],
  ['a mandate', root, [root]],
  ['a mandate whose claims were changed', { ...root, claims: { sub: 'helper' } }, [root]],
  ['a file', `\ufeff${child.token}\r\n${root.token}\r\n`, [child, root]],
  ['a field', `${child.token},${root.token}`, [child, root]],
  ['a mixed list', [child, root.token], [child, root]],
  ['a verified mandate', verified, [child, root]],
])('%s can be split, verified, delegated and recorded', async (_, given, chain) => {
  const [leaf] = chain;
  const signer = leaf === root ? agent : helper;
  expect(splitMandate(given)).toEqual(chain.map(({ token }) => token));
  expect(await verifyMandate(given, keys, trust)).toMatchObject(leaf);
  const next = await delegateMandate(given, { sub: 'other' }, signer, { now: NOW });
  expect(next.claims.del.depth).toBe(chain.length);
  const record = await createRecord(given, { exec_act: 'read' }, signer, { now: NOW });
  expect(record.claims.jti).toBe(leaf.claims.jti);
});

test.each([
  ['nothing', undefined, 'ACT_MANDATE_MISSING'],
  ['a blank file', ' \n', 'ACT_MANDATE_MISSING'],
  ['a wrapped token', `${root.token.slice(0, 76)}\n${root.token.slice(76)}`, 'ACT_MALFORMED'],
  ['white space in a list', [`${root.token}\n`], 'ACT_MALFORMED'],
  ['claims alone', root.claims, 'ACT_MALFORMED'],
  ['a gap in a list', [null], 'ACT_MALFORMED'],
])('%s is refused', async (_, given, code) => {
  await expect(verifyMandate(given, keys, trust)).rejects.toMatchObject({ code });
  await expect(createRecord(given, { exec_act: 'read' }, agent)).rejects.toMatchObject({ code });
});
