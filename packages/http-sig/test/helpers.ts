import { createPrivateKey, createPublicKey, generateKeyPairSync, randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { connect } from 'node:net';
import { expect, onTestFinished } from 'vitest';
import { importSigner, importVerifier } from '../src/index.js';

export const NOW = 1_800_000_000;
export const GET = { method: 'GET', url: 'https://shop.test/orders?page=2', headers: [] };
export const POST = { ...GET, method: 'POST', headers: [['Content-Type', 'text/plain']], body: 'två ugnar' };
export const ANY = { components: [], replay: 'unchecked' };

export const withLines = (message, lines) => ({ ...message, headers: [...message.headers, ...lines] });
export const refuses = (promise, code) => expect(promise).rejects.toMatchObject({ code });
export const coded = (code) => expect.objectContaining({ code });

export const signatureOf = ({ headers }) => Buffer.from(headers.at(-1)[1].split(':')[1], 'base64');

/** A message with any Signature-Input, and a signature made by `sign` or none. */
export function withInput(message, input, signature = Buffer.alloc(0)) {
  return withLines(message, [
    ['Signature-Input', `sig1=${input}`],
    ['Signature', `sig1=:${Buffer.from(signature).toString('base64')}:`],
  ]);
}

/** By way of PEM: Node can deadlock when it exports a key as a JWK straight after generating it. */
export function nodeKeys(type, options?) {
  const privateKeyEncoding = { type: 'pkcs8', format: 'pem' };
  const { privateKey } = generateKeyPairSync(type, { ...options, privateKeyEncoding });
  return { privateKey: createPrivateKey(privateKey), publicKey: createPublicKey(privateKey) };
}

let rsa = null;

function nodeKeysFor(alg) {
  if (/^ed/i.test(alg)) return nodeKeys('ed25519');
  if (/^e/i.test(alg)) return nodeKeys('ec', { namedCurve: `P-${/\d+/.exec(alg)[0].replace('512', '521')}` });
  rsa ??= nodeKeys('rsa', { modulusLength: 2048 });
  return rsa;
}

/** One key in node:crypto's form and in ours, by RFC 9421 or JWS name. */
export async function keyPair(alg) {
  if (/^(hmac|HS)/.test(alg)) {
    const secret = randomBytes(64);
    const options = { alg, kid: 'k' };
    const [signer, verifier] = [
      await importSigner({ secret }, options),
      await importVerifier({ secret }, options),
    ];
    return { privateKey: secret, publicKey: secret, signer, verifier };
  }
  const pair = nodeKeysFor(alg);
  const signer = await importSigner(pair.privateKey.export({ type: 'pkcs8', format: 'pem' }), {
    alg,
    kid: 'k',
  });
  const verifier = await importVerifier(pair.publicKey.export({ type: 'spki', format: 'pem' }), { alg });
  return { ...pair, signer, verifier };
}

/** Starts a loopback server for one test. `makeListener` is given its origin. */
export async function serve(makeListener) {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  onTestFinished(() => {
    server.close();
    server.closeAllConnections();
  });
  const origin = `http://127.0.0.1:${server.address().port}`;
  server.on('request', makeListener(origin));
  return origin;
}

/** Writes raw text to a server of {@link serve}, and gives all that it answers before it closes. */
export async function exchange(origin, text) {
  const socket = connect(Number(new URL(origin).port), '127.0.0.1');
  socket.write(text, 'latin1');
  return Buffer.concat(await socket.toArray()).toString();
}
