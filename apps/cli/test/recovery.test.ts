// What a home forbids outlasts a recovery that goes wrong, and a ledger that is put back.
import { cpSync, rmSync } from 'node:fs';
import { openHome } from '@actect/home';
import { AppendOnlyEventArchive } from '@actect/jep-ledger';
import { refusalOf } from '@actect/mcp-bind';
import { expect, onTestFinished, test, vi } from 'vitest';
import { Site } from './helpers.js';

const URL = 'http://127.0.0.1/mcp';
const LEDGER = ['ledger.jsonl', 'ledger.jsonl.checkpoints', 'ledger.jsonl.tree'];
const REVOKED = 'MCP_MANDATE_REVOKED';

async function openSite() {
  const site = await Site.create();
  const copy = (from, to) => {
    for (const file of LEDGER) cpSync(site.path(from, file), site.path(to, file));
  };
  return Object.assign(site, {
    grant: (file, ...terms) => site.ok('grant', '--to', 'agent', '--allow', 'echo', '--out', file, ...terms),
    backUp: () => copy('home', 'backup'),
    restore: () => copy('backup', 'home'),
    loseStore() {
      for (const end of ['', '-wal', '-shm']) rmSync(site.path(`home/state.db${end}`), { force: true });
    },
    /** Starts a guard for one call, and gives `ran`, or the code with which it refused the call or to start. */
    async call(file) {
      const home = await openHome({ dir: site.home });
      try {
        const handle = (await home.guard()).wrap(() => Response.json({ jsonrpc: '2.0', id: 1, result: {} }));
        const signer = await home.signer(site.read(file), {
          fetch: (url, init) => handle(new Request(url, init)),
        });
        const body = JSON.stringify({
          jsonrpc: '2.0',
          id: 1,
          method: 'tools/call',
          params: { name: 'echo' },
        });
        const reply = await signer.fetchFor(URL)(URL, {
          method: 'POST',
          headers: { 'content-type': 'application/json' },
          body,
        });
        return refusalOf((await reply.json()).result)?.code ?? 'ran';
      } catch (error) {
        return error.code;
      } finally {
        await home.close();
      }
    },
  });
}

function moveClock(seconds) {
  vi.useFakeTimers({ now: Date.now() + 1000 * seconds, toFake: ['Date'], shouldAdvanceTime: true });
  onTestFinished(() => vi.useRealTimers());
}

test('a recovery that is interrupted stops every guard, and the next one carries all its state', async () => {
  const site = await openSite();
  await site.grant('m.act');
  await site.ok('revoke', 'm.act');
  site.loseStore();
  vi.spyOn(AppendOnlyEventArchive.prototype, 'appendGroup').mockRejectedValueOnce(new Error('ENOSPC'));
  expect((await site.run('recover')).code).not.toBe(0);
  vi.restoreAllMocks();
  expect(await site.call('m.act')).toBe('LEDGER_TRUNCATED');
  await site.ok('recover');
  expect(await site.call('m.act')).toBe(REVOKED);
});

test('neither a fast clock nor a delegate with an endless rate makes a recovery forget', async () => {
  const site = await openSite();
  await site.grant('once.act', '--max-calls', '1');
  await site.grant('m.act', '--delegable', '1');
  const policy = site.write('p.yaml', `rate: { calls: 1, seconds: ${Number.MAX_SAFE_INTEGER} }`);
  await site.ok('delegate', 'm.act', '--to', 'agent', '--policy', policy, '--out', 'child.act');
  expect([await site.call('once.act'), await site.call('child.act')]).toEqual(['ran', 'ran']);
  await site.ok('recover');
  expect(await site.call('child.act')).toBe('MCP_RATE_EXCEEDED');
  site.loseStore();
  moveClock(7200);
  await site.ok('recover');
  moveClock(-7200);
  expect(await site.call('once.act')).toBe('MCP_BUDGET_SPENT');
});

test.each([
  ['a rebuild and a call', (site) => Promise.resolve(site.loseStore()).then(() => site.call('m.act'))],
  ['a pause', (site) => site.ok('pause')],
])('no guard continues a ledger that is put back to before %s', async (_what, happen) => {
  const site = await openSite();
  await site.grant('m.act');
  await site.call('m.act');
  site.backUp();
  await happen(site);
  site.restore();
  expect(await site.call('m.act')).toBe('LEDGER_TRUNCATED');
});

test('a revocation that a broken ledger could not take enters it once it is mended', async () => {
  const site = await openSite();
  await site.grant('m.act');
  site.backUp();
  site.write('home/ledger.jsonl', 'junk\n');
  expect((await site.run('revoke', 'm.act')).stderr).toMatch(/holds in the store/);
  site.restore();
  await site.ok('pending');
  site.loseStore();
  expect(await site.call('m.act')).toBe(REVOKED);
});

test('an early copy of a mandate cannot be renewed once a much later renewal is revoked', async () => {
  const site = await openSite();
  await site.grant('m.act');
  site.write('early.act', site.read('m.act'));
  for (let times = 0; times < 6; times++) {
    moveClock(3700);
    await site.ok('renew', 'm.act');
  }
  await site.ok('revoke', 'm.act');
  expect((await site.run('renew', 'early.act')).stderr).toMatch(REVOKED);
});
