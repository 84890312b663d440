// A company's network on loopback: a proxy, and a server whose certificate no public authority has signed.
import 'reflect-metadata';
import { KeyObject } from 'node:crypto';
import { once } from 'node:events';
import { createServer, request as forward } from 'node:http';
import { createServer as createSecureServer } from 'node:https';
import { connect } from 'node:net';
import { SubjectAlternativeNameExtension, X509CertificateGenerator } from '@peculiar/x509';
import { atEnd } from '../helpers.ts';

export const NO_NAMES = `--import ${new URL('../fixtures/test-names.js', import.meta.url).href}`;
export const TEST_NAMES = `${NO_NAMES}?tracker.test`;

async function portOf(server) {
  await once(server.listen(0, '127.0.0.1'), 'listening');
  atEnd(() => server.close().closeAllConnections());
  return server.address().port;
}

/** Whatever name it is asked for, it goes to that port on loopback. */
export async function startProxy() {
  const asked = [];
  const isAllowed = ({ headers }) => headers['proxy-authorization'] === `Basic ${btoa('me:hush@proxy')}`;
  const server = createServer((request, response) => {
    const { host, port, pathname: path } = new URL(request.url);
    const { method, headers } = request;
    asked.push(`${method} ${host}`);
    if (!isAllowed(request)) return response.writeHead(407).end();
    const pass = (answer) => answer.pipe(response.writeHead(answer.statusCode, answer.headers));
    request.pipe(forward({ host: '127.0.0.1', port, path, method, headers }, pass));
  });
  server.on('connect', (request, socket) => {
    asked.push(`CONNECT ${request.url}`);
    socket.on('error', () => {});
    if (!isAllowed(request)) return socket.end('HTTP/1.1 407 Proxy Authentication Required\r\n\r\n');
    socket.write('HTTP/1.1 200 OK\r\n\r\n');
    const target = connect(request.url.split(':')[1], '127.0.0.1').on('error', () => {});
    socket.pipe(target).pipe(socket);
  });
  const address = `127.0.0.1:${await portOf(server)}`;
  return { asked, address, url: `http://me:hush%40proxy@${address}` };
}

export async function listenSecurely(listener) {
  const signingAlgorithm = { name: 'ECDSA', namedCurve: 'P-256', hash: 'SHA-256' };
  const keys = await crypto.subtle.generateKey(signingAlgorithm, true, ['sign', 'verify']);
  const extensions = [new SubjectAlternativeNameExtension([{ type: 'dns', value: 'tracker.test' }])];
  const made = await X509CertificateGenerator.createSelfSigned({
    name: 'CN=tracker.test',
    keys,
    signingAlgorithm,
    extensions,
  });
  const [cert, key] = [
    made.toString('pem'),
    KeyObject.from(keys.privateKey).export({ format: 'pem', type: 'pkcs8' }),
  ];
  return {
    cert,
    origin: `https://tracker.test:${await portOf(createSecureServer({ cert, key }, listener))}`,
  };
}
