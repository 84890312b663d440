// Content that no field announces, added to a message that was signed without any.
import { once } from 'node:events';
import { get } from 'node:http';
import { connect, createServer } from 'node:http2';
import { onTestFinished, test } from 'vitest';
import { generateKey, signMessage, verifyMessage } from '../src/index.js';
import { fromNodeRequest, fromNodeResponse, readBody } from '../src/node/index.js';
import { ANY, GET, refuses, serve } from './helpers.js';

const key = await generateKey();
const { headers } = await signMessage(GET, key, ANY);

async function expectRefusals(toMessage, incoming) {
  await refuses(verifyMessage(toMessage(undefined), key.publicKey, ANY), 'SIG_BODY_UNAVAILABLE');
  await refuses(
    verifyMessage(toMessage(await readBody(incoming)), key.publicKey, ANY),
    'SIG_BODY_NOT_COVERED',
  );
}

test('an HTTP/2 request does not verify unless its body is given', async () => {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const origin = `http://127.0.0.1:${server.address().port}`;
  const client = connect(origin);
  onTestFinished(() => {
    client.close();
    server.close();
  });
  const sent = client.request({ ':method': 'POST', ...Object.fromEntries(headers) });
  sent.end('added').resume();
  const [request, response] = await once(server, 'request');
  await expectRefusals((body) => fromNodeRequest(request, { origin, body }), request).finally(() =>
    response.end(),
  );
  await once(sent, 'close');
});

test('nor does a response that ends with its connection', async () => {
  const lines = headers.map(([name, value]) => `${name}: ${value}\r\n`).join('');
  const origin = await serve(() => (request) => request.socket.end(`HTTP/1.1 200 OK\r\n${lines}\r\nadded`));
  const [response] = await once(get(origin), 'response');
  await expectRefusals((body) => fromNodeResponse(response, { body }), response);
});
