// The console's server on loopback. Whoever has its secret can sign with the approver's key, so the door is kept here.
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { json } from 'node:stream/consumers';
import { PAGE, PAGE_POLICY } from '@actect/console';
import { ActectError, digest, type JsonObject } from '@actect/core';
import { isJsonObject } from '@actect/core/internal';
import { CliError, codeOf, describeError, messageOf, usageError } from '@actect/home/internal/errors';
import type { Requests } from './requests.js';

const ADDRESS = '127.0.0.1';
const MAX_REQUEST_BYTES = 64 * 1024;
const REPORT_LINK_MS = 60_000;

const STATUSES: Record<string, number> = {
  CLI_CONSOLE_LOCKED: 401,
  CLI_CONSOLE_FOREIGN: 403,
  CLI_USAGE: 400,
};

const HEADERS = {
  'cache-control': 'no-store',
  'content-security-policy': "default-src 'none'; frame-ancestors 'none'",
  'cross-origin-opener-policy': 'same-origin',
  'cross-origin-resource-policy': 'same-origin',
  'referrer-policy': 'same-origin',
  'x-content-type-options': 'nosniff',
};

interface Reply {
  readonly status?: number;
  readonly type: 'text/html' | 'text/plain' | 'application/json';
  readonly body: string;
  readonly policy?: string;
}

export interface ConsoleOptions {
  readonly requests: Requests;
  report(): Promise<string>;
  /** Called when the link has been used. */
  onSession(): void;
  onError(error: unknown): void;
}

const newSecret = () => randomBytes(32).toString('base64url');
const locked = (message: string) => new CliError('CLI_CONSOLE_LOCKED', message);
const jsonReply = (value: unknown, status?: number): Reply => ({
  status,
  type: 'application/json',
  body: JSON.stringify(value),
});

export class ConsoleServer {
  readonly #options: ConsoleOptions;
  readonly #server = createServer((request, response) => void this.#respond(request, response));
  // These three hold digests, so the time that a comparison takes says nothing of a secret.
  #token: string | undefined;
  #authorization: string | undefined;
  readonly #reportPaths = new Set<string>();
  #origin = new URL(`http://${ADDRESS}`);

  constructor(options: ConsoleOptions) {
    this.#options = options;
  }

  /** Gives the link. Its token is in the fragment, which a browser sends to nobody. */
  async listen(port: number): Promise<string> {
    await once(this.#server.listen(port, ADDRESS), 'listening').catch((error) => {
      throw new CliError(
        'CLI_LISTEN_FAILED',
        `cannot listen on port ${port}: ${messageOf(error)}; choose another --port, or leave it out`,
      );
    });
    this.#server.on('error', this.#options.onError);
    this.#origin = new URL(`http://${ADDRESS}:${(this.#server.address() as AddressInfo).port}`);
    const token = newSecret();
    this.#token = digest(token);
    return `${this.#origin}#token=${token}`;
  }

  close(): void {
    this.#server.close().closeAllConnections();
  }

  async #respond(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const left = new AbortController();
    response.once('close', () => left.abort());
    const reply = await this.#route(request, left.signal).catch((error): Reply => {
      if (!(error instanceof ActectError) && !left.signal.aborted) this.#options.onError(error);
      const [code, message] = [codeOf(error) ?? '', describeError(error)];
      const status = STATUSES[code] ?? (error instanceof ActectError ? 409 : 500);
      return request.method === 'GET'
        ? { status, type: 'text/plain', body: message }
        : jsonReply({ code, message }, status);
    });
    const { status = 200, type, body, policy } = reply;
    const headers = {
      ...HEADERS,
      'content-type': `${type}; charset=utf-8`,
      ...(policy && { 'content-security-policy': policy }),
    };
    response.writeHead(status, headers).end(body);
  }

  async #route(request: IncomingMessage, signal: AbortSignal): Promise<Reply> {
    const { method, url: path = '', headers } = request;
    const { host, origin } = this.#origin;
    // A page elsewhere can make its own name lead here, but the browser still sends that name as Host.
    if (headers.host !== host || (headers.origin ?? origin) !== origin)
      throw new CliError('CLI_CONSOLE_FOREIGN', `the console answers only its own page, at ${origin}`);
    if (method === 'GET')
      return path === '/' ? { type: 'text/html', body: PAGE, policy: PAGE_POLICY } : this.#report(path);
    const name = method === 'POST' && path.startsWith('/api/') ? path.slice('/api/'.length) : '';
    if (name === 'session') return jsonReply(this.#openSession(await readRequest(request)));

    if (digest(headers.authorization ?? '') !== this.#authorization)
      throw locked(
        'this tab has no access; open the link that "actect console" printed, or start it again for a new link',
      );
    if (name === 'report') return jsonReply({ path: this.#newReportPath() });
    const { requests } = this.#options;
    if (!Object.hasOwn(requests, name)) throw usageError('the console has no such request; reload the page');
    return jsonReply(await requests[name as keyof Requests](await readRequest(request), signal));
  }

  #openSession({ token }: JsonObject): { secret: string } {
    if (typeof token !== 'string' || digest(token) !== this.#token)
      throw locked(
        'this link works once, and it has been used or is from an earlier start; stop "actect console", and start it again for a new link',
      );
    const secret = newSecret();
    this.#token = undefined;
    this.#authorization = digest(`Bearer ${secret}`);
    this.#options.onSession();
    return { secret };
  }

  /** A new tab cannot send the secret, so it gets a path of its own. */
  #newReportPath(): string {
    const path = `/report/${newSecret()}`;
    this.#reportPaths.add(digest(path));
    setTimeout(() => this.#reportPaths.delete(digest(path)), REPORT_LINK_MS).unref();
    return path;
  }

  async #report(path: string): Promise<Reply> {
    if (!this.#reportPaths.delete(digest(path)))
      throw locked('nothing is here; the link to a report works once, so open a new report from the console');
    // The report brings the rest of its policy in its own head, where this directive would be ignored.
    return { type: 'text/html', body: await this.#options.report(), policy: "frame-ancestors 'none'" };
  }
}

async function readRequest(request: IncomingMessage): Promise<JsonObject> {
  if (!(Number(request.headers['content-length']) <= MAX_REQUEST_BYTES))
    throw usageError(`a request must state its length, and have at most ${MAX_REQUEST_BYTES} bytes`);
  const value = await json(request).catch(() => undefined);
  if (!isJsonObject(value)) throw usageError('the request is not a JSON object');
  return value;
}
