import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import { onTestFinished } from 'vitest';

/**
 * A faulty network in front of a loopback port. Its `fault` is one of:
 * - `'silence'`: nothing passes, and nothing is closed;
 * - `'stall-commit'`: a connection falls silent just before its next commit, and keeps its locks;
 * - `'lose-answer'`: the next commit arrives, and its answer never does.
 */
export async function startRelay(port) {
  const relay = { fault: undefined, port: 0, roundTrips: 0 };
  const sockets = new Set();
  const server = createServer({ allowHalfOpen: true, noDelay: true }, (client) => {
    const upstream = connect({ port, host: '127.0.0.1', noDelay: true });
    let fate: string | undefined;
    let answered = true;
    for (const socket of [client, upstream]) sockets.add(socket.on('error', () => {}));
    client.on('data', (bytes) => {
      if (relay.fault === 'silence') fate = 'silence';
      else if (relay.fault && bytes.includes('COMMIT\0')) [fate, relay.fault] = [relay.fault, undefined];
      if (answered) relay.roundTrips++;
      answered = false;
      if (!fate || fate === 'lose-answer') upstream.write(bytes);
    });
    upstream.on('data', (bytes) => {
      answered = true;
      if (!fate) client.write(bytes);
      else if (fate === 'lose-answer' && bytes.includes('COMMIT\0')) client.destroy();
    });
    client.on('end', () => fate || upstream.end());
    upstream.on('end', () => fate || client.end());
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  relay.port = server.address().port;
  onTestFinished(() => {
    for (const socket of sockets) socket.destroy();
    server.close();
  });
  return relay;
}
