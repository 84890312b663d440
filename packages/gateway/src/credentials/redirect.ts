// Where the browser comes back to after a person has agreed: a port on loopback (RFC 8252 §7.3). If the browser is
// on another machine, it fails to get there, and the person pastes its address instead.
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { GatewayError, type Reporter, systemReason } from '../report.js';

const HOST = '127.0.0.1';
const PATH = '/callback';
const MINUTES_TO_AGREE = 10;

export interface Redirect {
  readonly url: string;
  /** Only an answer that repeats it belongs to this login. */
  readonly state: string;
  /** The parameters of the first such answer, from the browser or among the `pasted` lines. */
  answer(pasted: AsyncIterable<string>): Promise<URLSearchParams>;
  close(): void;
}

export async function listenForRedirect(port: number | undefined, reporter: Reporter): Promise<Redirect> {
  const state = randomBytes(32).toString('base64url');
  let onAnswer: (parameters: URLSearchParams) => void;
  const answered = new Promise<URLSearchParams>((resolve) => {
    onAnswer = resolve;
  });
  function take(address: string): boolean {
    const parameters = new URLSearchParams(/\?([^#\s]*)/.exec(address)?.[1]);
    if (parameters.get('state') !== state) return false;
    onAnswer(parameters);
    return true;
  }
  async function read(pasted: AsyncIterable<string>): Promise<void> {
    for await (const line of pasted) {
      if (line.trim() === '' || take(line)) continue;
      reporter.note(`that is not this login's answer; paste the whole address, which begins ${url}?`);
    }
  }

  const server = createServer((request, response) => {
    const isTaken = take(request.url ?? '');
    response
      .writeHead(isTaken ? 200 : 400, {
        'content-type': 'text/plain',
        'cache-control': 'no-store',
        connection: 'close',
      })
      .end(
        isTaken
          ? 'actect has the answer. The terminal says whether the login worked.\n'
          : 'This is not the answer to the login.\n',
      );
  });
  await once(server.listen(port ?? 0, HOST), 'listening').catch((error) => {
    throw new GatewayError(
      'CLI_LISTEN_FAILED',
      `cannot listen on ${HOST}:${port}: ${systemReason(error)}; choose another ${reporter.nameOf('port')}`,
    );
  });
  const url = `http://${HOST}:${(server.address() as AddressInfo).port}${PATH}`;
  let timer: NodeJS.Timeout;
  return {
    url,
    state,
    answer: (pasted) =>
      new Promise((resolve, reject) => {
        const late = () => reject(new Error(`nobody answered in ${MINUTES_TO_AGREE} minutes`));
        timer = setTimeout(late, MINUTES_TO_AGREE * 60_000);
        answered.then(resolve);
        read(pasted).catch(reject);
      }),
    close() {
      clearTimeout(timer);
      server.close();
      server.closeAllConnections();
    },
  };
}
