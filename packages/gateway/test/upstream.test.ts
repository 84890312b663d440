// What is too slow or too large to try behind a guard. The rest is in the command's relays.test.ts.
import { createInterface } from 'node:readline';
import { PassThrough } from 'node:stream';
import { expect, onTestFinished, test, vi } from 'vitest';
import { processUpstream, relayStdio, urlUpstream } from '../src/internal.js';

const MANDATE = [{ claims: { cap: [] } }];

const reporter = {
  note: vi.fn(),
  noteError: vi.fn(),
  nameOf: String,
  formatDuration: (seconds) => `${seconds}s`,
};
const options = { maxMessageBytes: 1024 * 1024, reporter };
const eventually = (check) => vi.waitFor(check, { timeout: 30_000, interval: 10 });

function hostOn(upstream) {
  const [input, output] = [new PassThrough(), new PassThrough()];
  const messages = [];
  createInterface({ input: output }).on('line', (line) => messages.push(JSON.parse(line)));
  let stop: (signal: string) => void;
  const stopping = new Promise((resolve) => {
    stop = resolve;
  });
  const ended = relayStdio(upstream, {
    mandate: async () => MANDATE,
    ...options,
    input,
    output,
    stopping,
    explain: ({ message }) => message,
  });
  onTestFinished(() => Promise.all([stop('SIGTERM'), ended]));
  return { messages, send: (message) => input.write(`${JSON.stringify({ jsonrpc: '2.0', ...message })}\n`) };
}

test('cancellations are read however many calls are open, and reach those that wait their turn', async () => {
  const posted = [];
  const endpoint = ({ method, body, signal }) => {
    if (method !== 'POST') return new Response(null, { status: 405 });
    const message = JSON.parse(body);
    posted.push(message.method);
    if (message.id === undefined) return new Response(null, { status: 202 });
    if (message.method !== 'tools/call') return Response.json({ jsonrpc: '2.0', id: message.id, result: {} });
    return new Promise((_resolve, reject) => signal.addEventListener('abort', () => reject(signal.reason)));
  };
  const host = hostOn(urlUpstream({ ...options, endpoint }));
  const count = (method) => posted.filter((name) => name === method).length;
  const ids = Array.from({ length: 1100 }, (_, index) => index);
  host.send({ id: 'hello', method: 'initialize' });
  for (const id of ids) host.send({ id, method: 'tools/call', params: { name: 'hang' } });
  await eventually(() => expect(count('tools/call')).toBe(1024));

  for (const requestId of ids.reverse())
    host.send({ method: 'notifications/cancelled', params: { requestId } });
  host.send({ id: 'last', method: 'ping' });
  await eventually(() => expect(host.messages.map(({ id }) => id)).toEqual(['hello', 'last']));
  expect([count('tools/call'), count('notifications/cancelled')]).toEqual([1024, 1100]);
});

test.skipIf(process.platform === 'win32')(
  'a host that floods a stalled server is no longer read, and loses no call',
  async () => {
    const answer = `require('readline').createInterface({ input: process.stdin }).on('line', (line) =>
    console.log(JSON.stringify({ jsonrpc: '2.0', id: JSON.parse(line).id, result: {} })))`;
    const stalled = `const alive = setInterval(() => {}, 1000);
    process.once('SIGUSR2', () => { clearInterval(alive); ${answer} });
    console.log(JSON.stringify({ jsonrpc: '2.0', method: 'stalled', params: { pid: process.pid } }))`;
    const open = processUpstream({ command: [process.execPath, '-e', stalled], env: process.env }, options);
    let upstream = null;
    const host = hostOn(async (listener) => (upstream = await open(listener)));
    await eventually(() => expect(host.messages).toHaveLength(1));
    const { pid } = host.messages.pop().params;

    const ids = Array.from({ length: 1000 }, (_, index) => index);
    const params = { name: 'store', arguments: { text: 'x'.repeat(8192) } };
    for (const id of ids) {
      host.send({ id, method: 'tools/call', params });
      // A front that still reads takes the call within this turn.
      await new Promise(setImmediate);
    }
    // The window has 256 places, and the system's pipe has taken the few calls before those.
    expect(upstream.open.size).toBeGreaterThanOrEqual(256);
    expect(upstream.open.size).toBeLessThan(500);
    const hasRoom = host.send({ id: 'last', method: 'ping' });
    expect([hasRoom, host.messages]).toEqual([false, []]);

    process.kill(pid, 'SIGUSR2');
    await eventually(() => expect(host.messages).toHaveLength(ids.length + 1));
    expect(host.messages).toEqual([...ids, 'last'].map((id) => ({ jsonrpc: '2.0', id, result: {} })));
  },
);

test('a call is refused by name once the open ones fill their memory', async () => {
  const codes = [];
  const upstream = await urlUpstream({ ...options, endpoint: () => new Promise(() => {}) })({
    onUnanswered: (_id, { code }) => codes.push(code),
  });
  const text = ' '.repeat(16 * 1024 * 1024);
  for (let id = 1; id <= 17; id++) await upstream.send(text, { id, method: 'ping' });
  expect(codes).toEqual(['MCP_QUOTA_EXCEEDED']);
});

test.each([
  [undefined, 300_000, 'no reply or progress for 300s'],
  [5, 5000, 'not JSON-RPC on stdout, and no reply in the next 5s'],
])(
  'with junkTimeout %s, a request that a banner follows is given up after %d ms',
  async (junkTimeout, ms, reason) => {
    const banner = 'process.stdin.on("data", () => console.log("Welcome"))';
    const program = { command: [process.execPath, '-e', banner], env: process.env };
    let note: (message: string) => void;
    const noted = new Promise((resolve) => {
      note = resolve;
    });
    const onUnanswered = vi.fn();
    const upstream = await processUpstream(program, {
      ...options,
      callTimeout: 300,
      junkTimeout,
      reporter: { ...reporter, note },
    })({ onUnanswered });
    vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout'] });
    onTestFinished(() => vi.useRealTimers() && upstream.kill('SIGKILL'));
    await upstream.send('{"jsonrpc":"2.0","id":1,"method":"initialize"}');
    expect(await noted).toContain('the line is dropped');
    vi.advanceTimersByTime(ms - 1);
    expect(onUnanswered).not.toHaveBeenCalled();
    vi.advanceTimersByTime(1);
    expect(onUnanswered).toHaveBeenCalledWith(
      1,
      expect.objectContaining({ message: expect.stringContaining(reason) }),
    );
  },
);
