import { setTimeout as sleep } from 'node:timers/promises';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { full } from '../../../test/full.js';
import { ReplayVerifier } from '../src/node/index.js';
import { call, codeOf, key, keys, open, storedEvents, tempPath } from './helpers.js';
import { program, run, start } from './processes.js';

const KILLS = full ? 200 : 24;

test(`four writers, killed ${KILLS} times, lose no acknowledged event and leave one chain`, {
  timeout: 300_000,
}, async () => {
  const path = tempPath();
  const delays = fc.sample(fc.noBias(fc.nat(12)), KILLS);
  const acknowledged = new Set();
  const killAgainAndAgain = async () => {
    while (delays.length > 0) {
      const delay = delays.pop();
      const { child, spoke, ended } = start(
        process.execPath,
        [program('writer.js'), path, JSON.stringify(key.exportJwk())],
        { env: {} },
      );
      await spoke;
      await sleep(delay);
      child.kill('SIGKILL');
      const { signal, stdout, stderr } = await ended;
      expect({ signal, stderr }).toEqual({ signal: 'SIGKILL', stderr: '' });
      for (const hash of stdout.split('\n').slice(0, -1)) acknowledged.add(hash);
    }
  };
  await Promise.all([1, 2, 3, 4].map(killAgainAndAgain));
  expect(acknowledged.size).toBeGreaterThanOrEqual(KILLS);

  await (await open(path, { key })).close();
  const onEvent = ({ event_hash }) => void acknowledged.delete(event_hash);
  const report = await new ReplayVerifier(path, { keys }).verify({ onEvent });
  expect(report).toMatchObject({ verified: true, intact: true, sealed: { size: report.size } });
  expect([...acknowledged]).toEqual([]);
});

test('a stuck holder of the lock makes others wait, and its death frees them', async () => {
  const path = tempPath();
  const [patient, impatient] = [await open(path), await open(path, { lockTimeoutMs: 20 })];
  const holder = start(process.execPath, [program('lock-holder.js'), path]);
  await holder.spoke;
  const waiting = patient.appendGroup(call());
  await expect(impatient.appendGroup(call())).rejects.toMatchObject({ code: 'LEDGER_LOCK_TIMEOUT' });
  expect(codeOf(() => impatient.appendGroupSync(call()))).toBe('LEDGER_LOCK_TIMEOUT');
  holder.child.kill('SIGKILL');
  await waiting;
  await impatient.appendGroup(call());
  expect(storedEvents(path)[0].tool_name).toBe('ledger.repair');
  expect(await new ReplayVerifier(path).verify()).toMatchObject({ size: 9, findings: [] });
});

test.skipIf(process.platform === 'win32')('a full disk gives a clear error and does no damage', async () => {
  const path = tempPath();
  const limited = ['-c', 'ulimit -f 64 && exec "$@"', 'sh', process.execPath, program('full-disk.js'), path];
  const refusal = `LEDGER_STORAGE_FULL: no room is left for ${path} (EFBIG)`;
  expect((await run('sh', limited)).trim().split('\n')).toEqual(['ran', refusal, refusal, 'ran']);
  const { errors, lineageByCall } = await new ReplayVerifier(path, { compatible: true }).replay();
  expect([errors, ...lineageByCall.values()]).toEqual([[], ['first'], ['last']]);
});
