import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { createServer } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { afterAll } from 'vitest';

const cleanups = [];
afterAll(async () => {
  for (const cleanup of cleanups.splice(0).reverse()) await cleanup();
});

export function newFolder() {
  const folder = mkdtempSync(join(tmpdir(), 'actect poc-'));
  cleanups.push(() => rmSync(folder, { recursive: true, force: true }));
  return folder;
}

/** `done` waits for the output pipes to close, which they do only when every process that shares them has ended. */
export function start(name, args, { env = {}, nodeArgs = [] } = {}) {
  const script = fileURLToPath(new URL(`../bin/poc-${name}.js`, import.meta.url));
  const child = spawn(process.execPath, [...nodeArgs, script, ...args], { env: { ...process.env, ...env } });
  const output = { stdout: '', stderr: '' };
  for (const stream of ['stdout', 'stderr']) {
    child[stream].setEncoding('utf8').on('data', (text) => {
      output[stream] += text;
    });
  }
  const done = once(child, 'close').then(([code]) => ({ code, ...output }));
  const waitFor = async (pattern) => {
    while (!pattern.test(output.stdout)) {
      const [early] = await Promise.race([
        once(child.stdout, 'data').then(() => []),
        done.then((end) => [end]),
      ]);
      if (early) throw new Error(`poc-${name} ended early: ${early.stderr}`);
    }
    return output.stdout.match(pattern)[0];
  };
  cleanups.push(() => child.kill() && done);
  return { child, done, waitFor };
}

export const run = (...args) => start(...args).done;

export const ENDPOINT = /http:\S+\/mcp/;

export async function listen(handler) {
  const server = createServer(handler).listen(0, '127.0.0.1');
  await once(server, 'listening');
  const close = () => {
    server.closeAllConnections();
    return new Promise((resolve) => server.close(resolve));
  };
  cleanups.push(close);
  const { port } = server.address();
  return { port, url: `http://127.0.0.1:${port}`, close };
}
