// Fastify with a parser that has read the body, and kept its bytes. The argument is the port.
import { openHome } from '@actect/home';
import { guardMiddleware } from '@actect/mcp-bind/node';
import { toNodeHandler } from '@modelcontextprotocol/node';
import Fastify from 'fastify';
import { mcp } from '../tools.js';

const guarded = guardMiddleware(await (await openHome()).guard());
const app = Fastify();
app.addContentTypeParser('application/json', { parseAs: 'buffer' }, async (request, bytes) => {
  request.raw.rawBody = bytes;
  return JSON.parse(bytes);
});
app.all('/mcp', ({ raw }, reply) =>
  guarded(raw, reply.hijack().raw, () => toNodeHandler(mcp)(raw, reply.raw, raw.body)),
);
await app.listen({ port: Number(process.argv[2]), host: '127.0.0.1' });
