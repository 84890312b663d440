// HTTP_PROXY, HTTPS_PROXY and NO_PROXY, which Node 20 does not read by itself.
import type { Agent } from 'node:http';
import type { Socket } from 'node:net';
import { isLoopback } from '@actect/core/internal';
import { getProxyForUrl } from 'proxy-from-env';
import { upstreamFailed } from '../report.js';

const agents = new Map<string, Promise<Agent>>();

/** The agent that leads to `url` through a proxy, or nothing if the way is direct. */
export function proxyAgentFor(url: URL): Promise<Agent> | undefined {
  // At a proxy, a loopback address would mean the proxy's own machine.
  const proxy = isLoopback(url.hostname) ? '' : proxyFor(url);
  if (proxy === '') return undefined;
  const key = url.protocol + proxy;
  if (!agents.has(key)) agents.set(key, openAgent(proxy, url.protocol));
  return agents.get(key);
}

/**
 * Node 24 fails a request whose socket has unread bytes when it gets it, and in a tunnel the server's half of the TLS
 * handshake can come that early. TLS waits while its socket is connecting, so the tunnel passes for that for one turn.
 */
export function delayHandshake({ socket }: { socket: Socket }): void {
  Object.assign(socket, { connecting: true });
  setImmediate(() => Object.assign(socket, { connecting: false }).emit('connect'));
}

/** To curl and most programs, `HTTPS_PROXY=proxy:3128` is plain HTTP. The library gives it the scheme of `url`. */
function proxyFor(url: URL): string {
  const proxy = getProxyForUrl(url.href);
  const address = proxy.replace(/^https:\/\//, '');
  const isBare =
    address !== proxy &&
    Object.keys(process.env).some((name) => /_proxy$/i.test(name) && process.env[name] === address);
  return isBare ? `http://${address}` : proxy;
}

async function openAgent(proxy: string, protocol: string): Promise<Agent> {
  // The proxy's URL may hold a password, so the message does not repeat it.
  if (!/^https?:\/\//i.test(proxy) || !URL.canParse(proxy)) {
    throw upstreamFailed(
      'the proxy in HTTPS_PROXY, HTTP_PROXY or ALL_PROXY is no http:// or https:// URL; name one that is, or list the server in NO_PROXY',
    );
  }
  const options = { keepAlive: true };
  return protocol === 'https:'
    ? new (await import('https-proxy-agent')).HttpsProxyAgent(proxy, options)
    : new (await import('http-proxy-agent')).HttpProxyAgent(proxy, options);
}
