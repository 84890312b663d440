// The five ways to put the guard between a host and a server, behind one interface for the rows of relays.test.ts.
import { PassThrough } from 'node:stream';
import { relayStdio, sendHttp, urlUpstream } from '@actect/gateway/internal';
import { Agent } from '@actect/home/internal/agent';
import { Home } from '@actect/home/internal/home';
import { openGuard, serverKey } from '@actect/home/internal/open-guard';
import { readTrust } from '@actect/home/internal/trust';
import { CallSigner } from '@actect/mcp-bind';
import { guardMiddleware } from '@actect/mcp-bind/node';
import { describe, test } from 'vitest';
import { reporter } from '../../dist/relay/reporter.js';
import { EXTENSIONS } from '../fixtures/probe.js';
import { atEnd, Host, Site } from '../helpers.js';
import { listen, SERVERS, toListener } from './servers.js';

const NO_PROCESS = 'its server is no process of ours';
const COMMAND = { telemetry: 'the command loads no OpenTelemetry SDK' };
const IN_PROCESS = {
  process: NO_PROCESS,
  timeouts: "a handler in the guard's own process keeps its own time",
  upstream: 'no HTTP lies between the guard and the handler',
  command: 'it is a library, and runs in the process of the test',
};

/**
 * `lacks` is the one place that says what an adapter cannot do, and why. A row names what it needs. `start` gives
 * `url` if callers reach the guard over HTTP, and `connect` if a host is anything but a `connect` in this process.
 */
export const ADAPTERS = {
  guard: {
    lacks: {
      ...COMMAND,
      http: 'the host speaks stdio to the guard',
      httpServer: 'its server speaks stdio',
      upstream: 'its server speaks stdio',
    },
    start: ({ site, flags, server }) => ({
      connect: (mandate) => site.host('guard', mandate, server.command, flags),
    }),
  },
  'serve with a process': {
    lacks: { ...COMMAND, httpServer: 'its server speaks stdio', upstream: 'its server speaks stdio' },
    async start({ site, flags, server }) {
      const gateway = await site.serve(...flags, '--', ...server.command);
      return { gateway, url: gateway.url };
    },
  },
  'serve --upstream with connect': {
    lacks: { ...COMMAND, process: NO_PROCESS },
    async start({ site, flags }, handler) {
      const gateway = await site.serve(...flags, '--upstream', await listen(toListener(handler)));
      return { gateway, url: gateway.url, connect: (mandate) => site.connect(gateway.url, mandate) };
    },
  },
  'guard.wrap': {
    lacks: IN_PROCESS,
    start: async (setup, handler) => ({
      url: await listen(toListener((await guardIn(setup)).wrap(handler))),
    }),
  },
  'the middleware': {
    lacks: {
      ...IN_PROCESS,
      ownListing: '`next` serves one request, so a pinned tool is refused until the host has listed it',
    },
    async start(setup, handler) {
      const middleware = guardMiddleware(await guardIn(setup));
      const next = toListener(handler);
      return {
        url: await listen((request, response) =>
          middleware(request, response, () => next(request, response)),
        ),
      };
    },
  },
};

/** A running relay. */
class Relay {
  /** While set, it answers for an HTTP server. It gets each request, and the server's own handler. */
  intercept: ((request: Request, next) => Promise<Response> | Response) | undefined;
  #hosts = [];

  /** `server` is one of SERVERS, `mandate` a file in the site, and `flags` go to the command that holds the guard. */
  static async start(adapter, site, { server = SERVERS.probe, mandate = 'm.act', flags = [] } = {}) {
    const relay = Object.assign(new Relay(), { adapter, site, mandate });
    if (!adapter.lacks.httpServer) relay.httpServer = server.http?.();
    const next = (request) => relay.httpServer.fetch(request);
    const handler = (request) => relay.intercept?.(request, next) ?? next(request);
    return Object.assign(relay, await adapter.start({ site, flags, server }, handler));
  }

  /** Another relay of this kind, by default in the same home, for a row that needs other settings. */
  another({ site = this.site, ...settings }) {
    return Relay.start(this.adapter, site, settings);
  }

  /** A new host, which has sent nothing yet. */
  async newHost(mandate = this.mandate): Promise<Host> {
    const host = await (this.connect?.(mandate) ?? this.#connectHere(mandate));
    this.#hosts.push(host);
    return host;
  }

  /** What the relay's commands have told the operator. */
  get notes(): string {
    return [this.gateway, ...this.#hosts.map(({ run }) => run)].map((run) => run?.stderr ?? '').join('');
  }

  /** Sends one signed message with just these header fields. Gives the status and the last message in return. */
  async post(message, fields = {}, { signed = message } = {}) {
    const headers = {
      'content-type': 'application/json',
      accept: 'application/json, text/event-stream',
      ...fields,
    };
    const [body, sent] = [signed, message].map((members) =>
      JSON.stringify({ jsonrpc: '2.0', id: 1, ...members }),
    );
    const endpoint = await this.#endpoint(await this.#agent(this.mandate), (url, init) =>
      sendHttp(url, signed === message ? init : { ...init, body: sent }),
    );
    const response = await endpoint({ method: 'POST', headers, body });
    return { status: response.status, ...JSON.parse((await response.text()).match(/\{.*\}/g).at(-1)) };
  }

  #agent(file) {
    return Agent.open(homeOf(this.site), this.site.path(file));
  }

  async #endpoint({ mandate, signer }, fetch = sendHttp) {
    const { keys } = await readTrust(homeOf(this.site));
    const signedFetch = new CallSigner({ mandate, signer, keys, fetch }).fetchFor(this.url);
    return (init) => signedFetch(this.url, init);
  }

  /** What `actect connect` does, without the cost of a process. */
  async #connectHere(file) {
    const [stdin, stdout] = [new PassThrough(), new PassThrough()];
    const run = { child: { stdin, stdout }, stderr: '' };
    const note = (message) => {
      run.stderr += `${message}\n`;
    };
    const options = { maxMessageBytes: 16 * 1024 * 1024, reporter: { ...reporter, note, noteError: note } };
    const agent = await this.#agent(file);
    run.exited = relayStdio(
      urlUpstream({ ...options, endpoint: await this.#endpoint(agent), hasReceipts: true }),
      {
        ...options,
        input: stdin,
        output: stdout,
        stopping: new Promise((stop) => atEnd(() => Promise.all([stop('SIGTERM'), run.exited]))),
        mandate: agent.mandate,
        explain: agent.explain,
      },
    ).then(() => 0);
    return new Host(run);
  }
}

const homeOf = (site) => new Home({ home: site.home });

async function guardIn({ site, flags }) {
  const home = homeOf(site);
  const maxMessageBytes = Number(flags[flags.indexOf('--max-message-bytes') + 1]) || undefined;
  const opened = await openGuard(home, await serverKey(home, 'server'), { maxMessageBytes }, { command: [] });
  atEnd(() => opened.close());
  return opened.guard;
}

/** Makes a value when it is first asked for, and keeps it. */
export function lazily(make) {
  let made: unknown;
  return (...args) => (made ??= make(...args));
}

/**
 * Runs `define(row, can)` for each adapter. `row(name, needs?, body)` is a test, left out where the adapter lacks one of
 * `needs`. Its body gets `{ relay, host, site }`, which the adapter's rows share and use in turn. The host is past its
 * handshake with the probe, under a mandate for all its tools. Adapters run side by side, each in a home of its own.
 */
export function forEachAdapter(define) {
  describe.concurrent.each(Object.keys(ADAPTERS))('%s', (name) => {
    const adapter = ADAPTERS[name];
    const can = (ability) => !adapter.lacks[ability];
    const shared = lazily(async () => {
      const site = await Site.create();
      await site.grant('m.act', '--allow-all', '--', ...SERVERS.probe.command);
      const relay = await Relay.start(adapter, site, { flags: ['--max-message-bytes', '2000000'] });
      return { site, relay, host: await (await relay.newHost()).initialize({ extensions: EXTENSIONS }) };
    });
    define((title, ...rest) => {
      const [body, needs = []] = rest.reverse();
      if (needs.every(can))
        test(title, { concurrent: false, timeout: 120_000 }, async () => body(await shared()));
    }, can);
  });
}
