// A real model does what no script does. A stand-in for Ollama plays each of its ways.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, describe, expect, test } from 'vitest';
import { full } from '../../../test/full.js';
import { calling, ollamaStandIn } from './ollama.js';
import { newFolder, run } from './processes.js';

/** `turns` has each agent's replies in order, under the first words of its task. The last one repeats. */
async function delegate(turns) {
  const ollama = await ollamaStandIn(({ messages }) => {
    const [, replies] = Object.entries(turns).find(([task]) => messages[1].content.startsWith(task));
    return replies[messages.filter(({ role }) => role === 'assistant').length] ?? replies.at(-1);
  });
  const dir = newFolder();
  const result = await run('demo', ['--dir', dir, '--scenario', 'delegation', ...ollama.args()]);
  const statuses = [...result.stdout.matchAll(/^record +verified .* status=(\w+)/gm)].map(
    ([, status]) => status,
  );
  return { ...result, dir, statuses, chats: ollama.requests.slice(1).map(({ body }) => body) };
}

const [RESEARCHER, CHECKER, AGENT] = ['Search for entangled', 'Search for the evidence', 'Summarize'];
const search = (limit) => ['search', { query: 'Bell tests', limit }];

describe('a model that loops, and claims what it has not done', () => {
  let demo = {};
  beforeAll(async () => {
    demo = await delegate({
      [RESEARCHER]: [calling(search(50)), { content: 'I found fifty.' }],
      [CHECKER]: [calling(search(1))],
      [AGENT]: [calling(['summarize', { text: 'Nothing.' }]), { content: 'I have published it.' }],
    });
  });

  test('gets records that go by the receipts', () => {
    expect(demo.statuses).toEqual(['failed', 'partial', 'partial']);
    expect(demo.stdout).toContain('err=task_unfinished  no call of search succeeded');
    expect(demo.chats.at(-1).messages[1].content).not.toContain('fifty');
  });

  test('is seen to think, and is stopped in plain words', () => {
    expect(demo.stdout.match(/fact-checker +thinks +turn \d$/gm)).toHaveLength(8);
    expect(demo.stdout).toMatch(/thinks +turn 1\n.* calls .*\n.* gets .*\n.* thinks +turn 2\n/);
    expect(demo.stdout).toMatch(
      /fact-checker +fails +the model was stopped after 8 turns without an answer\n/,
    );
  });

  test('still gets the verifier and the report, and then exits with 1', () => {
    expect(demo.stdout).toContain('ect-dag  wellformed');
    expect(existsSync(join(demo.dir, 'report.html'))).toBe(true);
    expect(demo).toMatchObject({
      code: 1,
      stderr: 'poc-demo: the agent did not complete its task: no call of publish succeeded\n',
    });
  });

  test('keeps its own temperature, and has a limit on each turn', () => {
    expect(demo.chats[0].options).toEqual({ num_predict: 2048 });
  });
});

describe.runIf(full)(
  'a model that rambles, calls in parallel, and repeats a call with one more space',
  () => {
    const text = `${'Long. '.repeat(40)}End.`;
    const spaced = text.replace(' End', '  End');
    let demo = {};
    beforeAll(async () => {
      demo = await delegate({
        [RESEARCHER]: [{ content: 'and so on', done_reason: 'length' }],
        [CHECKER]: [calling(search(1)), { content: 'Found.' }],
        [AGENT]: [
          calling(['summarize', { text }], ['publish', { text }]),
          calling(['publish', { text: spaced }]),
          { content: 'Done.' },
        ],
      });
    });

    test('is stopped within its turn', () => {
      expect(demo.stdout).toMatch(/researcher +fails +the model was stopped after 2048 tokens in one turn\n/);
      expect(demo).toMatchObject({ code: 0, statuses: ['failed', 'completed', 'completed'] });
    });

    test('has each call approved as it was made, and run without another turn', () => {
      const approved = [...demo.stdout.matchAll(/user +approves +publish (.*)/g)].map(([, args]) =>
        JSON.parse(args),
      );
      expect(approved).toEqual([{ text }, { text: spaced }]);
      expect(demo.stdout.match(/gets +Published/g)).toHaveLength(2);
    });

    test('has both parallel calls follow the search', () => {
      const [, found] = demo.stdout.match(/ect (\w+) +exec_act=mcp.search/);
      for (const tool of ['summarize', 'publish'])
        expect(demo.stdout).toMatch(new RegExp(`exec_act=mcp.${tool} +pred=\\[\\w+, ${found}\\]`));
    });
  },
);
