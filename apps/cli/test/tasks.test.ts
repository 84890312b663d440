import { fileURLToPath } from 'node:url';
import { expect, test } from 'vitest';
import { Site } from './helpers.js';

const SERVER = [process.execPath, fileURLToPath(new URL('fixtures/task-server.js', import.meta.url))];

const TASKS = [
  ['modern', 'tasks/get', { result: { status: 'completed', result: { isError: true } } }, 'failed'],
  ['modern', 'tasks/get', { result: { status: 'completed', result: {} } }, 'succeeded'],
  ['modern', 'tasks/get', { result: { status: 'failed' } }, 'failed'],
  ['modern', 'tasks/get', { result: { status: 'working' } }],
  ['modern', 'tasks/get', { error: { code: -32603, message: 'busy' } }],
  ['legacy', 'tasks/get', { result: { status: 'completed' } }],
  ['legacy', 'tasks/result', { result: { isError: true } }, 'failed'],
  ['legacy', 'tasks/result', { error: { code: 1, message: 'broken' } }, 'failed'],
  ['legacy', 'tasks/result', { result: { content: [] } }, 'succeeded'],
  ['legacy', 'tasks/cancel', { result: { status: 'cancelled' } }, 'cancelled'],
];

test("the log and the graph tell a task's creation from its end", async () => {
  const site = await Site.create();
  await site.grant('m.act', '--allow', 'modern,legacy');
  const host = await site.host('guard', 'm.act', SERVER);
  for (const [name, method, reply] of TASKS) {
    await host.call(name, reply);
    for (const _poll of [1, 2]) await host.request(method, { taskId: JSON.stringify(reply) });
  }
  await host.close();

  const calls = (await site.log()).filter(({ kind }) => kind === 'call');
  expect(calls.map(({ tool, outcome }) => `${tool} ${outcome}`)).toEqual(
    TASKS.flatMap(([name, , , end]) => [`${name} started`, ...(end ? [`${name} ${end}`] : [])]),
  );
  expect([calls[1].task, calls[2].task === calls[0].task]).toEqual([calls[0].task, false]);
  expect(await site.ok('log', '--outcome', 'cancelled')).toMatch(
    /cancelled +agent@test +legacy +at server@test +task \S{8}\n/,
  );
  expect((await site.ok('verify', '--graph')).match(/(modern|legacy): task \w+/g)).toEqual(
    TASKS.map(([name, , , end = 'started']) => `${name}: task ${end}`),
  );
  expect(site.read('home/ledger.jsonl')).not.toContain('isError');
});
