// Real evidence for the page: a guard, signers and a sealed ledger, all in memory.
import { delegateMandate, issueMandate } from '@actect/act';
import { exportBundle, importTrust, storageSource, verifyEvidence } from '@actect/audit';
import { describeTrustFile, packReport } from '@actect/audit/internal';
import { generateKey, Keyring } from '@actect/core';
import { AppendOnlyEventArchive, MemoryStorage } from '@actect/jep-ledger';
import {
  CallSigner,
  Guard,
  MemoryStore,
  Overseer,
  readKeptRequest,
  signApproval,
  signRevocation,
  toolAction,
} from '@actect/mcp-bind';

export const ENDPOINT = 'http://127.0.0.1/mcp';
const LIMITED = { args: { query: { any: true }, limit: { range: { max: 3 } } } };

const filesOf = async (storage) => ({
  archive: await new Response(ReadableStream.from(storage.readArchive())).text(),
  checkpoints: await storage.readCheckpoints(),
});

/** The scout searches twice, once too widely. The agent publishes with approval, and then the scout is revoked. */
export async function makeEvidence({
  scout = 'scout',
  search = 'search',
  text = 'Look into tides',
  mode = 'enforce',
  constraints = LIMITED,
  moreCapabilities = [],
  more = async (_cast) => {},
  revoked = 'child',
  afterwards = async (_cast) => {},
} = {}) {
  const keys = { log: await generateKey('EdDSA') };
  for (const name of ['user', 'agent', scout, 'server']) keys[name] = await generateKey();
  const keyring = new Keyring(Object.entries(keys).map(([owner, key]) => ({ owner, key: key.publicKey })));
  const trustFile = JSON.stringify({ ...keyring.toJSON(), issuers: ['user'], logs: ['log'] }, null, 2);
  const trust = await importTrust(trustFile);

  const [storage, store] = [new MemoryStorage(), new MemoryStore()];
  const ledger = await AppendOnlyEventArchive.open(storage, { key: keys.log, origin: 'log' });
  const server = { audience: 'server', trust, store, ledger };
  const guard = new Guard({ ...server, signer: keys.server, mode, keepRequestsFor: 3600 });
  const handler = guard.wrap(async () => Response.json({ jsonrpc: '2.0', id: 1, result: { content: [] } }));
  const receipts = [];
  const agentStorage = new MemoryStorage();
  const agentLedger = await AppendOnlyEventArchive.open(agentStorage);
  const caller = (name, chain) => {
    const signer = new CallSigner({
      mandate: chain.map(({ token }) => token),
      signer: keys[name],
      keys: keyring,
      ledger: agentLedger,
      fetch: (url, init) => handler(new Request(url, init)),
      onReceipt: ({ token }) => receipts.push(token),
    });
    const send = signer.fetchFor(ENDPOINT);
    return async (tool, args) => {
      const call = tool
        ? { method: 'tools/call', params: { name: tool, arguments: args } }
        : { method: 'ping' };
      const body = JSON.stringify({ jsonrpc: '2.0', id: 1, ...call });
      await (
        await send(ENDPOINT, { method: 'POST', headers: { 'content-type': 'application/json' }, body })
      ).text();
    };
  };

  const grant = { iss: 'user', sub: 'agent', aud: 'server', task: { purpose: 'Write a brief' }, maxDepth: 1 };
  const cap = ['mcp.session.other', toolAction(search), 'mcp.publish', ...moreCapabilities];
  const root = await issueMandate(
    { ...grant, cap, oversight: { requires_approval_for: ['mcp.publish'] } },
    keys.user,
  );
  const narrower = {
    sub: scout,
    task: { purpose: text },
    cap: [{ action: toolAction(search), constraints }],
  };
  const child = await delegateMandate(root.token, narrower, keys.agent);
  const [asAgent, asScout] = [caller('agent', [root]), caller(scout, [child, root])];
  const overseer = new Overseer(server);
  const answer = async (answered) => {
    for (const call of await overseer.pending())
      await overseer.submitApproval(await signApproval(call, keys.user, { iss: 'user', ...answered }));
  };
  const cast = { asAgent, asScout, ledger, answer, handler };

  await asAgent();
  await asScout(search, { query: text, limit: 50 });
  await asScout(search, { query: text, limit: 3 });
  await ledger.checkpoint();
  const earlier = await filesOf(storage);
  await more(cast);
  await asAgent('publish', { text });
  await answer({ approved: true });
  await asAgent('publish', { text });
  const ended = revoked === 'child' ? [child, root] : [root];
  await overseer.submitRevocation(
    await signRevocation(ended[0], keys.user, { iss: 'user' }),
    ended.map(({ token }) => token),
  );
  await afterwards(cast);
  await guard.close();
  await ledger.checkpoint();

  const source = {
    ...storageSource('ledger.jsonl', storage),
    readRequest: (ect) => readKeptRequest(ect, store),
  };
  const evidence = {
    trustFile,
    receipts,
    report: packReport(
      await verifyEvidence([source], trust, { run: true }),
      describeTrustFile('trust.json', trust),
    ),
    bundle: (await exportBundle(source)).lines.join(''),
    ...(await filesOf(storage)),
    earlier,
    agentArchive: (await filesOf(agentStorage)).archive,
  };
  await Promise.all([ledger.close(), agentLedger.close()]);
  return evidence;
}

/** A report in which the scout's allowed search is repeated, each time with the changes that `vary` gives. */
export function withSearches({ report }, length, vary) {
  const search = report.run.calls.find(({ tool, verdict }) => tool === 'search' && verdict === 'allowed');
  const calls = Array.from({ length }, (_, index) => ({ ...search, id: `n${index}`, ...vary(index) }));
  return { ...report, run: { ...report.run, calls, edges: [] } };
}
