// What the probes share. Each probe uses one row of the table in docs/runtimes.md, and returns what it saw.
import { issueMandate } from '@actect/act';
import { AppendOnlyEventArchive, MemoryStorage } from '@actect/jep-ledger';
import { CallSigner, Guard, generateKey, Keyring, MemoryStore, refusalOf } from '@actect/mcp-bind';

export const ENDPOINT = 'https://server.test/mcp';

/** A user, an agent who may greet once, and a server's options. By default all state is in memory. */
export async function meet({
  store = new MemoryStore(),
  storage = new MemoryStorage(),
  open = (...given) => AppendOnlyEventArchive.open(...given),
} = {}) {
  const [user, agent, server] = await Promise.all([generateKey(), generateKey(), generateKey('EdDSA')]);
  const keys = new Keyring(
    Object.entries({ user, agent, server }).map(([owner, key]) => ({ owner, key: key.publicKey })),
  );
  const ledger = await open(storage, { key: server, origin: 'server' });
  const trust = { keys, issuers: ['user'], logs: ['server'] };
  const grant = (cap, more) =>
    issueMandate(
      { iss: 'user', sub: 'agent', aud: 'server', task: { purpose: 'Probe' }, cap, ...more },
      user,
    );
  const mandate = await grant([{ action: 'mcp.greet', constraints: { max_calls: 1 } }]);
  return {
    user,
    grant,
    client: { mandate, signer: agent, keys },
    server: { audience: 'server', trust, signer: server, store, ledger },
  };
}

export const greeting = (id) => ({
  jsonrpc: '2.0',
  id,
  result: { content: [{ type: 'text', text: 'Hello' }] },
});
export const greeter = (_request, { parsedBody }) => Response.json(greeting(parsedBody.id));
export const inProcess = (handler) => (url, init) => handler(new Request(url, init));

/** Gives the tool's text, or the code of the refusal, from JSON or from a stream of one event. */
export async function callTool(signer, name, url = ENDPOINT) {
  const response = await signer.fetchFor(url)(url, {
    method: 'POST',
    headers: { 'content-type': 'application/json' },
    body: JSON.stringify({ jsonrpc: '2.0', id: 1, method: 'tools/call', params: { name } }),
  });
  const { result, error } = JSON.parse(/\{.*/.exec(await response.text())[0]);
  return refusalOf(result ?? error)?.code ?? result?.content[0].text ?? error.message;
}

export const greetTwice = async (signer, url) => [
  await callTool(signer, 'greet', url),
  await callTool(signer, 'greet', url),
];

/** Greets twice through a guard, and closes it with its ledger and store. */
export async function greetThroughGuard({ client, server }) {
  const guard = new Guard(server);
  const seen = await greetTwice(new CallSigner({ ...client, fetch: inProcess(guard.wrap(greeter)) }));
  await guard.close();
  await server.ledger.close();
  await server.store.close();
  return seen;
}
