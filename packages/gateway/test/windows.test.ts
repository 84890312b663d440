// Windows is imitated: the platform's name is changed, and a script stands where taskkill.exe would.
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
// These two must know the real platform, so they load first.
import 'cross-spawn';
import 'which';

test.skipIf(process.platform === 'win32').each([
  ['ends the tree', 'kill -s KILL "$2"', 'SIGKILL'],
  ['fails, and the server alone is ended', 'exit 1', 'SIGTERM'],
])('on Windows taskkill %s', async (_title, script, signal) => {
  const root = mkdtempSync(join(tmpdir(), 'actect-windows-'));
  const { platform } = process;
  onTestFinished(() => {
    Object.defineProperty(process, 'platform', { value: platform });
    vi.unstubAllEnvs();
    vi.resetModules();
    rmSync(root, { recursive: true });
  });
  mkdirSync(join(root, 'System32'));
  const taskkill = `#!/bin/sh\necho "$@" > "$SystemRoot/arguments"\n${script}\n`;
  writeFileSync(join(root, 'System32/taskkill.exe'), taskkill, { mode: 0o755 });
  vi.stubEnv('SystemRoot', root);
  vi.resetModules();
  Object.defineProperty(process, 'platform', { value: 'win32' });
  const { Child } = await import('../src/upstream/child.js');
  Object.defineProperty(process, 'platform', { value: platform });

  const command = [process.execPath, '-e', 'console.log(process.pid); process.stdin.resume()'];
  const child = await Child.start({ command, env: process.env }, {});
  const pid = Number(await new Promise((resolve) => child.output.once('data', resolve)));
  await child.kill('SIGTERM');
  expect(await child.ended).toBe(`was ended by ${signal}`);
  expect(readFileSync(join(root, 'arguments'), 'utf8')).toBe(`/pid ${pid} /t /f\n`);
});
