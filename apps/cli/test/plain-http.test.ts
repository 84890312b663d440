import { openHome } from '@actect/home';
import { expect, test } from 'vitest';
import { eventually, Site } from './helpers.ts';

const readCall = async (request) => ({ action: 'orders.refund', arguments: await request.json() });

test("a home's commands approve, show and audit plain HTTP calls, down to their arguments", async () => {
  const site = await Site.create();
  const home = await openHome({ dir: site.home });
  const api = (await home.httpGuard({ keepRequestsFor: 3600 })).wrap(() => new Response('done'), readCall);
  const small = { args: { amount: { range: { min: 0, max: 50 } } }, total: { argument: 'amount', max: 60 } };
  const actions = {
    'orders.refund': [small, { args: { amount: { range: { min: 51, max: 500 } } }, ask: true }],
  };
  const mandate = await home.grant({ to: 'agent', policy: { version: 2, actions } });
  const signer = await home.httpSigner(mandate, {
    hold: 60,
    fetch: (url, init) => api(new Request(url, init)),
  });
  const fetch = signer.fetchFor('https://shop.test', readCall);
  async function refund(amount) {
    const response = await fetch('https://shop.test/refund', {
      method: 'POST',
      body: JSON.stringify({ amount }),
    });
    return response.ok ? response.text() : (await response.json()).code;
  }
  expect([await refund(40), await refund(40), await refund(987)]).toEqual([
    'done',
    'MCP_TOTAL_EXCEEDED',
    'ACT_ARGUMENT_REFUSED',
  ]);
  const held = refund(321);
  await eventually(async () => expect(await site.ok('pending')).toContain('321'));
  await site.ok('approve', (await home.pending())[0].id);
  expect(await held).toBe('done');
  await home.close();

  expect(await site.ok('log')).toMatch(/orders\.refund.*987/s);
  expect(site.read('home/ledger.jsonl')).not.toMatch(/"amount":(987|321)/);
  const audit = await site.json('verify', '--receipts', site.path('home/receipts.txt'));
  expect(audit).toMatchObject({
    status: 'verified',
    counts: { allowed: 2, refused: 2, pending: 1, receipts: 5 },
  });
  expect(JSON.stringify(audit)).not.toContain('"ARGUMENTS"');
});
