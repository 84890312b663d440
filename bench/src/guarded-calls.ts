// Fills a ledger with real signed calls through a real guard, with no socket between them.
import type { MaybePromise } from '@actect/core';
import type { CallSigner, Fetch, Guard } from '@actect/mcp-bind';
import { timeEach } from './harness.js';
import { CALLERS } from './ledger-parts.js';

const ENDPOINT = 'https://mcp.test/mcp';

/** A `fetch` that reaches a tool that does nothing, behind the guard. */
export function fetchThrough(guard: Guard): Fetch {
  const handle = guard.wrap((_request, { parsedBody }) =>
    Response.json({ jsonrpc: '2.0', id: (parsedBody as { id: number }).id, result: { content: [] } }),
  );
  return (url, init) => handle(new Request(url, init));
}

/** Calls the tool `read` on a path under `/docs`, and gives the reply. */
export const callRead = (signer: CallSigner, id: number) =>
  callTool(signer, id, 'read', { path: '/docs/plan.md' });

export async function callTool(signer: CallSigner, id: number, name: string, args: object): Promise<string> {
  const params = { name, arguments: args };
  const body = JSON.stringify({ jsonrpc: '2.0', id, method: 'tools/call', params });
  const init = { method: 'POST', headers: { 'content-type': 'application/json' }, body };
  return (await signer.fetchFor(ENDPOINT)(ENDPOINT, init)).text();
}

/** Each caller asks for its signer once, and makes one call at a time. */
export async function makeCalls(
  signerOfCaller: () => MaybePromise<CallSigner>,
  calls: number,
): Promise<void> {
  const idle = await Promise.all(Array.from({ length: Math.min(calls, CALLERS) }, signerOfCaller));
  await timeEach(
    calls,
    async (id) => {
      const signer = idle.pop() as CallSigner;
      const reply = await callRead(signer, id);
      idle.push(signer);
      if (!reply.includes('"content":[]')) throw new Error(`a call did not run: ${reply}`);
    },
    CALLERS,
  );
}
