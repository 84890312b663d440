// Writes the set of fixtures that holds what a home stores for the servers of actect.yaml and for a long-lived log.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { readdirSync, readFileSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { cosigner, policyOf } from '../packages/jep-ledger/test/cosigner.js';
import { WRITTEN_AT } from './fixture-home.js';

const configWith = (url) => `version: 1
ttl: 1d
segment_size: 1MB
servers:
  mail:
    command: [node, server.js]
    hold: 0s
    keep_requests: 1d
    policy:
      version: 2
      tools:
        echo: {}
        read: { marks: [private] }
        send: { refuse_after: [private] }
        pay:
          args: { amount: { range: { min: 0, max: 10 } } }
          total: { argument: amount, max: 10 }
  tracker:
    url: ${url}
    mode: observe
`;

export async function playServers(folder, { actect, callServer }) {
  const write = (name, content) => writeFileSync(join(folder, name), content);
  const witness = cosigner('partner');
  const peer = await startPeer(witness);

  await actect('init', '--name', 'fixture');
  write('mcp.json', JSON.stringify({ mcpServers: { mail: { command: 'node', args: ['server.js'] } } }));
  await actect('adopt', 'cursor', '--file', 'mcp.json', '--yes');
  assert.deepEqual(await callServer('mail', ['tools/list']), ['ran']);
  write('home/actect.yaml', configWith(`${peer.origin}/mcp`));
  await actect('apply', '--yes');
  write('secret.txt', 'protects nothing');
  const client = ['--client-id', 'fixture', '--client-secret-file', 'secret.txt'];
  await actect('login', 'tracker', '--client-credentials', ...client);

  const pay = { name: 'pay', arguments: { amount: 7.5 } };
  assert.deepEqual(await callServer('mail', [{ name: 'send' }, { name: 'read' }, pay]), [
    'ran',
    'ran',
    'ran',
  ]);
  await actect('archive', '--before', '2999-01-01', '--to', 'archive');
  assert.deepEqual(await callServer('mail', [{ name: 'echo' }]), ['ran']);
  await actect('pause');

  write('home/witnesses.policy', policyOf([{ ...witness, url: `${peer.origin}/witness` }]));
  await actect('checkpoint', '--out', 'held.checkpoint');
  await actect('export', 'archive', 'home/ledger.jsonl', '--since', '1h', '--out', 'period.bundle');
  peer.close();

  // Nothing in a set may name the machine that wrote it, nor an address that a test would then call.
  write('home/witnesses.policy', policyOf([witness]));
  for (const name of ['mcp.json', 'secret.txt']) rmSync(join(folder, name));
  for (const name of readdirSync(join(folder, 'home/hosts'))) {
    const record = readFileSync(join(folder, 'home/hosts', name), 'utf8');
    write(`home/hosts/${name}`, record.replace(realpathSync(folder), '/fixture'));
  }
}

/** Plays a witness that cosigns whatever it is sent, and a remote server with its authorization server. */
async function startPeer(witness) {
  const server = createServer(async (request, response) => {
    const body = await text(request);
    const answer = {
      '/.well-known/oauth-protected-resource/mcp': {
        resource: `${origin}/mcp`,
        authorization_servers: [origin],
      },
      '/.well-known/oauth-authorization-server': {
        issuer: origin,
        authorization_endpoint: `${origin}/authorize`,
        token_endpoint: `${origin}/token`,
        response_types_supported: ['code'],
      },
      '/token': { access_token: 'fixture-token', token_type: 'Bearer', expires_in: 86_400 },
    }[request.url];
    if (answer) response.writeHead(200, { 'content-type': 'application/json' }).end(JSON.stringify(answer));
    else if (request.url === '/witness/add-checkpoint')
      response.end(witness.cosign(body.slice(body.indexOf('\n\n') + 2), WRITTEN_AT));
    else response.writeHead(request.headers.authorization ? 200 : 401).end();
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  const origin = `http://127.0.0.1:${server.address().port}`;
  return { origin, close: () => server.close().closeAllConnections() };
}
