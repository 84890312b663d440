import { once } from 'node:events';
import { createServer } from 'node:http';
import { CallSigner, Guard } from '@actect/mcp-bind';
import { guardMiddleware } from '@actect/mcp-bind/node';
import { greeting, greetTwice, meet } from './parties.js';

export default async function probe() {
  const { client, server } = await meet();
  const guarded = guardMiddleware(new Guard(server));
  const listener = createServer((request, response) =>
    guarded(request, response, () =>
      response
        .writeHead(200, { 'content-type': 'application/json' })
        .end(JSON.stringify(greeting(request.body.id))),
    ),
  );
  await once(listener.listen(0, '127.0.0.1'), 'listening');
  const seen = await greetTwice(new CallSigner(client), `http://127.0.0.1:${listener.address().port}/mcp`);
  listener.close();
  listener.closeAllConnections();
  await server.ledger.close();
  return seen;
}
