// A home, a guard in this process, and the Python package as its caller.
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { createInterface } from 'node:readline';
import { fileURLToPath } from 'node:url';
import { openHome } from '@actect/home';
import { toNodeHandler } from '@modelcontextprotocol/node';
import {
  createMcpHandler,
  McpServer,
  WebStandardStreamableHTTPServerTransport,
} from '@modelcontextprotocol/server';
import { onTestFinished } from 'vitest';
import { Site, start } from './helpers.js';

export const PYTHON = process.env.ACTECT_TEST_PYTHON;
export const inPackage = (path) => fileURLToPath(new URL(`../../../clients/python/${path}`, import.meta.url));
export const EXAMPLES = [
  ...readFileSync(inPackage('README.md'), 'utf8').matchAll(/^```python\n(.*?)^```/gms),
].map(([, code]) => code);

/** The checkout's package is tested, whichever one is installed. */
export const startPython = (args, site) =>
  start([PYTHON, '-B', ...args], {
    cwd: site?.folder,
    env: { ...(site?.env ?? process.env), PYTHONPATH: inPackage('src') },
  });

let worker = null;
function snippets() {
  const { child } = startPython([fileURLToPath(new URL('fixtures/python-snippets.py', import.meta.url))]);
  return { child, answers: createInterface({ input: child.stdout })[Symbol.asyncIterator]() };
}

export async function pythonSite() {
  const site = await Site.create();
  const home = await openHome({ dir: site.home });
  onTestFinished(() => home.close());

  /** Gives the snippet's `result`, or what it printed, or its `ActectError`, or a traceback. */
  async function python(code, given = {}) {
    worker ??= snippets();
    worker.child.stdin.write(`${JSON.stringify([code, site.folder, given])}\n`);
    return JSON.parse((await worker.answers.next()).value);
  }

  async function listen(fetch) {
    const server = createServer(toNodeHandler({ fetch })).listen(0, '127.0.0.1');
    await once(server, 'listening');
    onTestFinished(() => server.close().closeAllConnections());
    return `http://127.0.0.1:${server.address().port}`;
  }

  const [ran, sent] = [[], []];
  /** `session` has the options of a server with one session, of revision 2025-11-25. `alter` plays a proxy. */
  async function serve({ session, audience, alter = (response) => response } = {}) {
    function tools() {
      const server = new McpServer({ name: 'example', version: '1' });
      server.registerTool('dump', {}, () => ({ content: [{ type: 'text', text: 'x'.repeat(2 ** 21) }] }));
      for (const name of ['greet', 'pay']) {
        server.registerTool(name, {}, ({ http }) => {
          ran.push(name);
          http.closeSSE?.();
          return { content: [{ type: 'text', text: `Ran ${name}` }] };
        });
      }
      return server;
    }
    const transport =
      session && new WebStandardStreamableHTTPServerTransport({ sessionIdGenerator: randomUUID, ...session });
    if (transport) await tools().connect(transport);
    const handler = transport
      ? (...request) => transport.handleRequest(...request)
      : createMcpHandler(tools).fetch;
    const guarded = (await home.guard({ audience })).wrap(handler);
    const origin = await listen(async (request) => {
      sent.push(request.headers);
      return alter(await guarded(request), request);
    });
    return `${origin}/mcp`;
  }
  return { site, home, python, listen, serve, ran, sent };
}
