import { once } from 'node:events';
import { existsSync, mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { createServer } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { generateKey } from '@actect/core';
import { verifyMessage } from '@actect/http-sig';
import fc from 'fast-check';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { noticeOf } from '../src/notices/notice.js';
import { Notifier } from '../src/notices/notifier.js';

const key = await generateKey();
const until = (check) => vi.waitFor(check, { timeout: 20_000, interval: 10 });
const waiting = (more = {}) => ({
  id: 'abc123',
  audience: 'urn:server',
  chain: ['a.secret.token'],
  subject: 'agent',
  action: 'mcp.erase',
  arguments: { path: 'hunter2' },
  salt: 'secret salt',
  requestedAt: 1,
  expiresAt: 2,
  ...more,
});

function createNotifier(limits = {}) {
  const notes = [];
  const reporter = { note: (note) => notes.push(note), nameOf: (name) => name };
  const notifier = new Notifier({
    server: 'docs',
    reporter,
    programOf: (command) => ({ command, env: process.env }),
    limits: { secondsBeforeRetries: [0, 0], closingSeconds: 0, ...limits },
  });
  onTestFinished(() => notifier.close());
  return { notifier, notes };
}

async function receiver(answer = (response) => response.end()) {
  const requests = [];
  const server = createServer(async (request, response) => {
    requests.push({ url: request.url, headers: Object.entries(request.headers), body: await text(request) });
    answer(response);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  return { requests, webhook: `http://127.0.0.1:${server.address().port}/secret-path?secret=1` };
}

describe('a notice', () => {
  test('has no token, and no arguments unless they are asked for and small', () => {
    const notice = noticeOf(waiting(), 'docs', false, 0);
    expect(notice).toMatchObject({ id: 'abc123', action: 'mcp.erase', tool: 'erase', server: 'docs' });
    expect(JSON.stringify(notice)).not.toMatch(/hunter2|secret/);
    expect(noticeOf(waiting(), 'docs', true, 0)).toMatchObject({
      arguments: { path: 'hunter2' },
      text: expect.stringContaining('path = "hunter2"'),
    });
    expect(
      JSON.stringify(noticeOf(waiting({ arguments: { a: 'x'.repeat(70_000) } }), 'docs', true, 0)).length,
    ).toBeLessThan(1000);
  });

  test('has a text that pings nobody, links nowhere and gains no line', () => {
    const pieces = [
      '<!channel>',
      '<@U1>',
      '<https://a.example|b>',
      'https://',
      'mailto:a',
      'www',
      '.',
      '。',
      'com',
      '@here',
      '#general',
      '[a]',
      '(b)',
      '&lt;',
      ':',
      '\n',
      ' ',
      '😀',
    ];
    const words = fc
      .array(fc.constantFrom(...pieces), { maxLength: 60, size: 'max' })
      .map((parts) => parts.join(''));
    const property = fc.property(words, (given) => {
      const call = waiting({
        subject: given,
        action: `x${given}`,
        arguments: { [given]: given },
        cause: { reason: `x${given}` },
      });
      const { text } = noticeOf(call, given, true, 0);
      expect(text).not.toMatch(/[<>[\]]|&(?!amp;|lt;|gt;)|[@#](?!\))|[.:。][\w/]|\p{Surrogate}/u);
      expect(text.split('\n')).toHaveLength(4);
    });
    fc.assert(property, { seed: 17, numRuns: 100 });
  });
});

describe('a webhook', () => {
  test("gets a POST under the server's signature", async () => {
    const { requests, webhook } = await receiver();
    createNotifier().notifier.notify(waiting(), { webhook }, key);
    await until(() => expect(requests).toHaveLength(1));
    const message = { ...requests[0], method: 'POST', url: webhook };
    const options = {
      components: ['@method', '@target-uri', 'content-digest'],
      tag: 'actect-notice',
      replay: 'unchecked',
    };
    expect((await verifyMessage(message, key.publicKey, options)).parameters.keyid).toBe(key.kid);
  });

  test.for([
    ['fails', (response) => response.writeHead(500).end('secret'), 3, /HTTP 500/],
    ['hangs up', (response) => response.destroy(), 3, /cannot be reached/],
    ['refuses', (response) => response.writeHead(404).end(), 1, /HTTP 404/],
    [
      'redirects',
      (response) => response.writeHead(307, { location: '/secret' }).end(),
      1,
      /no redirect is followed/,
    ],
  ])('that %s is reported without its URL, and tried only so often', async ([, answer, attempts, reason]) => {
    const { requests, webhook } = await receiver(answer);
    const { notifier, notes } = createNotifier();
    notifier.notify(waiting(), { webhook }, key);
    await until(() => expect(notes.at(-1)).toMatch(/not tried again/));
    expect([requests.length, notes.length]).toEqual([attempts, attempts]);
    expect(notes.at(-1)).toMatch(reason);
    expect(notes.join()).not.toMatch(/secret|127/);
  });

  test('that hangs is given up', async () => {
    const { webhook } = await receiver(() => {});
    const { notifier, notes } = createNotifier({ attemptSeconds: 0.02 });
    notifier.notify(waiting(), { webhook }, key);
    await until(() => expect(notes[2]).toMatch(/did not finish.*not tried again/));
  });

  test('gets a bounded number of notices in a flood, and one that counts the rest', async () => {
    const { requests, webhook } = await receiver();
    const { notifier } = createNotifier({ periodSeconds: 0.05 });
    for (let n = 1; n <= 1000; n++) notifier.notify(waiting({ id: `n${n}` }), { webhook }, key);
    await until(() => expect(requests).toHaveLength(11));
    const last = requests.map(({ body }) => JSON.parse(body)).find(({ more }) => more > 0);
    expect(last).toMatchObject({ id: 'n1000', more: 989, text: expect.stringContaining('989 more') });
  });
});

describe.skipIf(process.platform === 'win32')('a hook', () => {
  test('that fails or is missing is reported', async () => {
    const { notifier, notes } = createNotifier();
    notifier.notify(waiting(), { onPending: ['false'] }, key);
    await until(() => expect(notes[2]).toMatch(/abc123.*exited with code 1; it is not tried again/));
    notifier.notify(waiting(), { onPending: ['true; true'] }, key);
    await until(() => expect(notes[3]).toMatch(/cannot be started/));
  });

  test('that hangs is ended with its children when the guard closes', async () => {
    const folder = mkdtempSync(join(tmpdir(), 'actect-hook-'));
    onTestFinished(() => rmSync(folder, { recursive: true }));
    const [beat, { notifier, notes }] = [join(folder, 'pid'), createNotifier()];
    const script = 'trap "" TERM; sleep 100 & echo $! > "$0"; wait';
    notifier.notify(waiting(), { onPending: ['sh', '-c', script, beat] }, key);
    await until(() => expect(readFileSync(beat, 'utf8')).toMatch(/\n/));
    const pid = Number(readFileSync(beat, 'utf8'));
    await notifier.close();
    expect(notes).toEqual([expect.stringMatching(/the guard has stopped/)]);
    // In a container, nobody may collect an orphan that has died.
    const isZombie = () =>
      existsSync(`/proc/${pid}`) && /\) Z /.test(readFileSync(`/proc/${pid}/stat`, 'utf8'));
    await until(() => isZombie() || expect(() => process.kill(pid, 0)).toThrow());
  });
});
