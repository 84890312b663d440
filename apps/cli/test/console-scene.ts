// A guard in front of a small office server, and consoles that watch it.
import { once } from 'node:events';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import { expect } from 'vitest';
import { atEnd, eventually, outcomeOf } from './helpers.js';
import { Stage } from './stage.js';

const POLICY = `version: 2
ttl: 8h
purpose: Answer this week's support tickets
tools:
  read_mail: { marks: [private] }
  fetch: { marks: [untrusted], args: { url: { glob: "https://docs.example.org/*" } } }
  send_mail: { ask_after: [private, untrusted] }
  refund: { max_calls: 20, total: { argument: amount, max: 200 } }
  close_ticket: { ask: true }
  search: {}
`;

export class Scene {
  descriptions = {
    read_mail: 'Reads a message from the support inbox.',
    fetch: 'Fetches a web page.',
    send_mail: 'Sends a message from the support address.',
    refund: 'Refunds part of an order.',
    close_ticket: 'Closes a ticket.',
    search: 'Searches the manual.',
  };

  static async create(options) {
    const scene = new Scene();
    const stage = await Stage.create(options);
    const server = createServer(async (request, response) => {
      const { id, method, params } = request.method === 'POST' ? await json(request) : {};
      if (id === undefined) return response.writeHead(method ? 202 : 405).end();
      response.setHeader('content-type', 'application/json');
      response.end(JSON.stringify({ jsonrpc: '2.0', id, ...scene.#answer(method, params) }));
    }).listen(0, '127.0.0.1');
    await once(server, 'listening');
    atEnd(() => server.close().closeAllConnections());
    const upstream = ['--upstream', `http://127.0.0.1:${server.address().port}/mcp`];
    const policy = stage.site.write('policy.yaml', POLICY);
    await stage.site.grant('m.act', '--policy', policy, '--delegable', '1', '--pin', ...upstream);
    const gateway = await stage.site.serve('--oversight', '--keep-requests', '1h', ...upstream);
    return Object.assign(scene, { stage, site: stage.site, gateway });
  }

  #answer(method, params) {
    if (method === 'tools/call') return { result: { content: [] } };
    if (method === 'initialize') {
      const { protocolVersion } = params;
      return {
        result: {
          protocolVersion,
          capabilities: { tools: {} },
          serverInfo: { name: 'office', version: '1' },
        },
      };
    }
    if (method !== 'tools/list') return { error: { code: -32601, message: 'no such method' } };
    const tools = Object.entries(this.descriptions).map(([name, description]) => ({
      name,
      description,
      inputSchema: { type: 'object' },
    }));
    return { result: { tools } };
  }

  /** Gives the reply's text, the refusal's code if there is one, and the id under which the call waits. */
  async call(tool, args = {}, mandate = 'm.act') {
    const { init } = await this.stage.sign(mandate, tool, args);
    return outcomeOf(await (await fetch(this.gateway.url, init)).json());
  }

  async startConsole(...flags) {
    const run = this.site.start('console', ...flags);
    await eventually(() => expect(run.stdout, run.stderr).toMatch(/\n/));
    return Object.assign(run, { link: new URL(run.stdout.trim()) });
  }
}
