import { readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { full } from '../../../test/full.js';
import { calling, ollamaStandIn } from './ollama.js';
import { ENDPOINT, listen, newFolder, run, start } from './processes.js';

test.runIf(full)(
  'the server, an agent on Ollama and the verifier run alone, and nothing is traced',
  async () => {
    const ollama = await ollamaStandIn(({ messages }) => {
      const results = messages.filter(({ role }) => role === 'tool');
      if (results.length === 0) return calling(['search', { query: 'Bell tests', limit: 1 }]);
      if (results.length === 1) return calling(['summarize', { text: results[0].content }]);
      return { content: `\u001b[2J${results[1].content}` };
    });
    const dir = ['--dir', newFolder()];
    const server = start('server', [...dir, '--port', '0']);
    const url = await server.waitFor(ENDPOINT);

    const env = { LANGSMITH_TRACING: 'true', LANGSMITH_API_KEY: 'none', LANGSMITH_ENDPOINT: ollama.url };
    const agent = await run('agent', [...dir, '--url', url, ...ollama.args()], { env });
    expect(agent).toMatchObject({ code: 0, stderr: '' });
    expect(agent.stdout).toContain('qwen3:8b on Ollama');
    expect(agent.stdout).toMatch(/answers +\\u\{1b\}\[2JBell tests measure [^.]+\.\n/);
    expect(ollama.requests.map(({ path }) => path)).toEqual(['/api/show', ...Array(3).fill('/api/chat')]);
    // The guard hides `publish`, which the mandate does not grant.
    expect(ollama.requests[1].body.tools.map((tool) => tool.function.name)).toEqual(['search', 'summarize']);
    expect(await run('verify', dir)).toMatchObject({
      code: 0,
      stdout: expect.stringMatching(/tool-calls=2.*status=completed/s),
    });

    const broken = await ollamaStandIn(() => 500);
    const failed = await run('agent', [...dir, '--url', url, ...broken.args()]);
    expect(failed).toMatchObject({
      code: 1,
      stderr: 'poc-agent: the agent did not complete its task: out of memory\n',
    });

    server.child.kill('SIGINT');
    expect((await server.done).stdout).toMatch(/mcp\nran search for agent\nran summarize for agent\n$/);
    expect((await run('verify', dir)).stdout).toMatch(/tool-calls=0.*status=failed.*called no tool/s);
  },
);

test.runIf(full)('the server ends when the demo is killed', async () => {
  let asked = () => {};
  const thinking = new Promise((resolve) => {
    asked = resolve;
  });
  const ollama = await ollamaStandIn(() => new Promise(() => asked()));
  const demo = start('demo', ['--dir', newFolder(), ...ollama.args()]);
  const url = await demo.waitFor(ENDPOINT);
  await thinking;
  demo.child.kill('SIGKILL');
  expect((await demo.done).stderr).toBe('');
  await expect(fetch(url)).rejects.toMatchObject({ cause: { code: 'ECONNREFUSED' } });
});

describe('a mistake gets one clear line', () => {
  async function expectMessage(command, args, message, code = 2) {
    const result = await run(command, ['--dir', newFolder(), ...args]);
    expect(result).toMatchObject({ code, stderr: expect.stringContaining(message) });
    expect(result.stderr).not.toMatch(/^\s+at /m);
  }

  test('Ollama is not running', async () => {
    const { url, close } = await listen();
    await close();
    await expectMessage('demo', ['--model', 'ollama:qwen3:8b', '--ollama-url', url], '"ollama serve"');
  });

  test.each([
    ['absent:1b', '"ollama pull absent:1b"'],
    ['chat-only', 'cannot call tools'],
  ])('the model is %s', async (model, message) => {
    await expectMessage('agent', (await ollamaStandIn()).args(model), message);
  });

  test('the server is not running', async () => {
    const { url, close } = await listen();
    await close();
    await expectMessage('agent', ['--url', `${url}/mcp`], 'is poc-server running', 1);
  });

  test('the port is taken', async () => {
    await expectMessage('demo', ['--port', String((await listen()).port)], 'address already in use');
  });

  test.each([
    ['demo', ['--model', 'qwen3'], 'ollama:qwen3:8b'],
    ['server', ['--port', '70000'], '0 to 65535'],
    ['verify', [], 'trust.json'],
  ])('poc-%s %j', (command, args, message) => expectMessage(command, args, message));

  test("the folder is someone else's, and stays as it was", async () => {
    const folder = newFolder();
    writeFileSync(join(folder, 'ledger.jsonl'), '');
    await expectMessage('demo', ['--dir', folder], 'holds other files');
    expect(readdirSync(folder)).toEqual(['ledger.jsonl']);
  });
});
