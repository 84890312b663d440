import { HttpGuard, HttpSigner } from '@actect/guard/http';
import { ENDPOINT, inProcess, meet } from './parties.js';

export default async function probe() {
  const { client, server } = await meet();
  const readCall = async (request) => ({ action: 'mcp.greet', arguments: await request.json() });
  const guard = new HttpGuard(server);
  const handler = guard.wrap(() => new Response('Hello'), readCall);
  const fetch = new HttpSigner({ ...client, fetch: inProcess(handler) }).fetchFor(ENDPOINT, readCall);
  const greet = () =>
    fetch(ENDPOINT, { method: 'POST', headers: { 'content-type': 'application/json' }, body: '{}' });
  const seen = [await (await greet()).text(), (await (await greet()).json()).code];
  await guard.close();
  await server.ledger.close();
  return seen;
}
