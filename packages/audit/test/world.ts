// Real guards and a real signer write the ledgers. A forger then changes them as a dishonest server could.
import { delegateMandate, issueMandate } from '@actect/act';
import { generateKey, Keyring } from '@actect/core';
import { AppendOnlyEventArchive, MemoryStorage } from '@actect/jep-ledger';
import {
  CallSigner,
  Guard,
  MemoryStore,
  Overseer,
  readKeptRequest,
  SESSION_ACTIONS,
  signApproval,
  signRevocation,
} from '@actect/mcp-bind';
import { onTestFinished } from 'vitest';
import { importTrust, verifyEvidence } from '../src/index.js';

const PARTIES = ['user', 'agent', 'helper', 'mallory', 'server', 'other', 'reviewer'];
const LOGS = ['log', 'log2', 'agent-log'];
export const keys = Object.fromEntries([
  ...(await Promise.all(PARTIES.map(async (name) => [name, await generateKey('ES256', { kid: name })]))),
  ...(await Promise.all(LOGS.map(async (name) => [name, await generateKey('EdDSA', { kid: name })]))),
]);

/** `changes` alters keys by id. */
export function trustWith(changes = {}, added = [], roles = {}) {
  const owned = Object.keys(keys).map((owner) => ({ owner, key: keys[owner].publicKey, ...changes[owner] }));
  const keyring = new Keyring([...owned, ...added]).toJSON();
  return importTrust({ ...keyring, issuers: ['user'], approvers: ['reviewer'], logs: LOGS, ...roles });
}
export const trust = await trustWith();

export const sourceOf = (text, checkpoints = '', more = {}) => ({
  name: 'ledger',
  readArchive: () => [new TextEncoder().encode(text)],
  readCheckpoints: () => checkpoints,
  ...more,
});

export const audit = (sources, options = {}, trusted = trust) =>
  verifyEvidence([sources].flat(), trusted, options);
export const errorsOf = ({ findings }) => findings.filter(({ severity }) => severity === 'error');
export const codesOf = (list) => list.map(({ code }) => code);

/** A ledger as it stands, with ways to change it. */
export class Copy {
  constructor(text, checkpoints, origin) {
    Object.assign(this, { text, checkpoints, origin });
  }

  static async of(storage, origin) {
    return new Copy(
      new TextDecoder().decode(storage.readArchive()[0]),
      await storage.readCheckpoints(),
      origin,
    );
  }

  get lines() {
    return this.text.split('\n').slice(0, -1);
  }

  get events() {
    return this.lines.map((line) => JSON.parse(line));
  }

  source(more = {}) {
    return sourceOf(this.text, this.checkpoints, { name: this.origin, ...more });
  }

  /** Changes the file, and leaves the checkpoints. */
  withLines(change) {
    const lines = this.lines;
    change(lines);
    return new Copy(lines.map((line) => `${line}\n`).join(''), this.checkpoints, this.origin);
  }

  /** Changes the events, then chains them again and seals them, by default with the log's own key. */
  async rewritten(change = () => {}, key = keys[this.origin]) {
    const events = this.events;
    const changed = await change(events);
    const storage = new MemoryStorage();
    const archive = await AppendOnlyEventArchive.open(storage, key ? { key, origin: this.origin } : {});
    await archive.appendGroup(Array.isArray(changed) ? changed : events);
    await archive.close();
    return Copy.of(storage, this.origin);
  }

  /** The line of the nth piece of evidence of a kind. */
  lineOf(kind, index = 0) {
    return eventsOf(this.events, kind).at(index).sequence + 1;
  }
}

export const eventsOf = (events, kind) => events.filter(({ metadata }) => metadata.actect?.kind === kind);
export const evidenceOf = (events, kind, index = 0) => eventsOf(events, kind).at(index).metadata.actect;
export const callOf = (events, kind, index) =>
  events.filter(({ call_id }) => call_id === eventsOf(events, kind).at(index).call_id);
export const without = (events, dropped) => events.filter((event) => !dropped.includes(event));

/** Makes a refused call look like one that was allowed and ran. */
export function allow(events, index, more = {}) {
  const [requested, running, closing] = callOf(events, 'decision', index);
  Object.assign(requested.metadata.actect, { verdict: 'allowed', refusal: undefined, ...more });
  Object.assign(closing, { execution_state: 'succeeded', parent_event_id: running.event_id });
  closing.metadata.actect.outcome = 'succeeded';
}

const ENDPOINT = 'https://mcp.test/mcp';
const SESSION = [SESSION_ACTIONS.initialize, SESSION_ACTIONS.other];

/** The one tool that the server lists. */
export const TOOL = { name: 'search', description: 'Searches.' };

/** The tool `ask` wants input first, `fail` fails, `hang` never answers, `cut` gives half an emoji and `reply` its arguments. */
function serve({ method, params }) {
  if (method === 'tools/list') return { tools: [TOOL] };
  if (params?.name === 'reply') return params.arguments;
  if (params?.name === 'cut') return { text: '😀'.slice(0, 1) };
  if (params?.name === 'hang') return new Promise(() => {});
  if (params?.name === 'ask' && !params.requestState)
    return { resultType: 'input_required', requestState: 'state' };
  return { content: [], isError: params?.name === 'fail' };
}

export function createWorld() {
  // Long ago, so that every token has expired by the time of the audit.
  const time = { now: 1_700_000_000 };
  const clock = () => time.now;
  const receipts = [];
  let lastId = 0;

  async function openLedger(origin, options = { key: keys[origin], origin }) {
    const storage = new MemoryStorage();
    const ledger = await AppendOnlyEventArchive.open(storage, options);
    onTestFinished(() => ledger.close());
    const unsealed = () => Copy.of(storage, origin);
    return { ledger, storage, unsealed, copy: () => ledger.checkpoint().then(unsealed) };
  }

  async function server({
    audience = 'server',
    origin = 'log',
    store = new MemoryStore(),
    log,
    ...options
  } = {}) {
    const opened = log ?? (await openLedger(origin));
    const common = { audience, trust, store, ledger: opened.ledger, clock, ...options };
    const guard = new Guard({ signer: keys[audience], keepRequestsFor: 86_400, ...common });
    const overseer = new Overseer(common);
    onTestFinished(() => guard.close());
    const handle = guard.wrap(async (_request, { parsedBody }) =>
      Response.json({ jsonrpc: '2.0', id: parsedBody.id, result: await serve(parsedBody) }),
    );
    return {
      ...opened,
      audience,
      store,
      guard,
      overseer,
      handle,
      readRequest: (ect) => readKeptRequest(ect, store, { now: clock() }),
      async answer(approved = true, iss = 'user', pending = undefined) {
        const waiting = pending ?? (await overseer.pending())[0];
        await overseer.submitApproval(
          await signApproval(waiting, keys[iss], { iss, approved, now: clock() }),
        );
        return waiting;
      },
      async revoke(mandate) {
        const { token } = await signRevocation([mandate].flat()[0], keys.user, { iss: 'user', now: clock() });
        await overseer.submitRevocation(token, mandate);
      },
    };
  }

  function agent(mandate, options = {}) {
    let target = null;
    const signer = new CallSigner({
      mandate: mandate,
      signer: keys[[mandate].flat()[0].claims.sub],
      keys: trust.keys,
      clock,
      fetch: (url, init) => target.handle(new Request(url, init)),
      onReceipt: ({ token }) => void receipts.push(token),
      ...options,
    });
    async function send(to, method, params) {
      target = to;
      const body = JSON.stringify({ jsonrpc: '2.0', id: ++lastId, method, params });
      const init = { method: 'POST', headers: { 'content-type': 'application/json' }, body };
      return (await signer.fetchFor(ENDPOINT, { audience: to.audience })(ENDPOINT, init)).text();
    }
    const call = (to, name, args = {}, more = {}) =>
      send(to, 'tools/call', { name, arguments: args, ...more });
    return { signer, send, call };
  }

  return {
    time,
    clock,
    receipts,
    openLedger,
    server,
    agent,
    grant(cap, more = {}, options = {}) {
      const input = {
        iss: 'user',
        sub: 'agent',
        aud: ['server', 'other'],
        task: { purpose: 'test' },
        lifetime: 3600,
      };
      return issueMandate({ ...input, cap: [...SESSION, ...cap], ...more }, keys.user, {
        now: clock(),
        ...options,
      });
    },
    async delegate(parent, input = {}, options = {}) {
      const chain = [parent].flat();
      const signer = keys[chain[0].claims.sub];
      return [
        await delegateMandate(chain, { sub: 'helper', ...input }, signer, {
          now: clock(),
          ...options,
        }),
        ...chain,
      ];
    },
  };
}

export const READ_DOCS = { action: 'mcp.read', constraints: { args: { path: { subpath: '/docs' } } } };

/** The decisions of {@link story}, in order. */
export const STEP = {
  read: 0,
  outside: 1,
  ungranted: 2,
  pending: 3,
  approved: 4,
  again: 5,
  ask: 6,
  round: 7,
  once: 8,
  twice: 9,
  last: 10,
  revoked: 11,
};

/** One run with every kind of evidence in it, on a server's ledger and an agent's. */
export async function story() {
  const world = createWorld();
  const server = await world.server();
  const own = await world.openLedger('agent-log');
  const mandate = await world.grant(
    [READ_DOCS, 'mcp.send', 'mcp.ask', 'mcp.echo', { action: 'mcp.once', constraints: { max_calls: 1 } }],
    { oversight: { requires_approval_for: ['mcp.send'] } },
  );
  const agent = world.agent(mandate, { ledger: own.ledger });
  await agent.call(server, 'read', { path: '/docs/a' });
  await agent.call(server, 'read', { path: '/etc/passwd' });
  await agent.call(server, 'delete');
  await agent.call(server, 'send', { to: 'bob' });
  const pending = await server.answer();
  await agent.call(server, 'send', { to: 'bob' });
  await agent.call(server, 'send', { to: 'bob' });
  await agent.call(server, 'ask', { n: 1 });
  await agent.call(server, 'ask', { n: 1 }, { requestState: 'state' });
  await agent.call(server, 'once');
  await agent.call(server, 'once');
  await agent.call(server, 'echo');
  await server.revoke(mandate);
  await agent.call(server, 'echo');
  await agent.signer.finish();
  return { ...world, server, mandate, pending, ledger: await server.copy(), agentLedger: await own.copy() };
}
