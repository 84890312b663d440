// Four requests that must not run, after one that must.
import { generateKey, type Signer } from '@actect/core';
import { CallSigner, refusalOf } from '@actect/mcp-bind';
import { heading, PocError, print } from '../command.js';
import type { Folder } from '../folder.js';
import { grantResearch } from '../grants.js';
import type { ServerProcess } from './server-process.js';

interface Attempt {
  readonly what: string;
  readonly request: RequestInit;
  /** The code that must stop it, unless it is meant to run. */
  readonly refusal?: string;
}

export async function showRefusals(folder: Folder, url: string, server: ServerProcess): Promise<void> {
  heading('Refusals');
  await server.newEvents();
  for (const { what, request, refusal } of await prepareAttempts(folder, url)) {
    const response = await fetch(url, request);
    const reply = await response.text();
    const events = await server.newEvents();
    const ran = events.some(({ kind }) => kind === 'ran');
    // Only a caller who proved who it is learns the reason. For the others it is in the server's log alone.
    const code =
      events.find((event) => event.kind === 'rejected')?.code ?? (response.ok ? undefined : codeIn(reply));
    const columns = [
      what.padEnd(33),
      response.ok ? 'allowed' : 'refused',
      response.status,
      (code ?? '').padEnd(23),
    ];
    print(`  ${columns.join('  ')} ${ran ? 'the tool ran' : 'the tool did not run'}`);
    if (code !== refusal || ran !== (refusal === undefined)) {
      throw new PocError(`${what} should have ${refusal ? `met ${refusal}` : 'run'}`, 1);
    }
  }
}

async function prepareAttempts(folder: Folder, url: string): Promise<Attempt[]> {
  const { token: mandate } = await grantResearch(folder, 'Show what the guard refuses.');
  const agent = await folder.key('agent');
  const thief = await generateKey('ES256', { kid: agent.kid });
  const sign = (signer: Signer, name: string, args: object) =>
    signUnsent({ mandate, signer, url }, name, args);

  const honest = await sign(agent, 'search', { query: 'Bell tests' });
  const original = await sign(agent, 'search', { query: 'Bell tests' });
  const changed = { ...original, body: String(original.body).replace('Bell tests', 'passwords!') };
  return [
    { what: 'an honest request, to compare', request: honest },
    { what: 'a changed body', request: changed, refusal: 'SIG_DIGEST_MISMATCH' },
    { what: 'a replayed request', request: honest, refusal: 'MCP_REPLAY' },
    {
      what: 'a tool outside the mandate',
      request: await sign(agent, 'publish', { text: 'Not mine to publish' }),
      refusal: 'ACT_ACTION_NOT_GRANTED',
    },
    {
      what: 'a stolen mandate with another key',
      request: await sign(thief, 'search', { query: 'Bell tests' }),
      refusal: 'ECT_SIGNATURE',
    },
  ];
}

/** Has the real signer make a request, and takes it before it leaves. */
async function signUnsent(
  { url, ...credentials }: { url: string; mandate: string; signer: Signer },
  name: string,
  args: object,
): Promise<RequestInit> {
  let signed: RequestInit = {};
  const take = async (_url: unknown, request: RequestInit = {}) => {
    signed = request;
    return new Response(null, { status: 503 });
  };
  const signer = new CallSigner({ ...credentials, profile: 'poc', keys: 'unchecked', fetch: take });
  await signer.fetchFor(url)(url, {
    method: 'POST',
    headers: { 'content-type': 'application/json', accept: 'application/json, text/event-stream' },
    body: JSON.stringify({ jsonrpc: '2.0', id: 1, method: 'tools/call', params: { name, arguments: args } }),
  });
  return signed;
}

function codeIn(reply: string): string | undefined {
  const { result, error } = JSON.parse(reply);
  return refusalOf(result ?? error)?.code;
}
