import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { delegateMandate, issueMandate } from '@actect/act';
import { generateKey, Keyring } from '@actect/core';
import { FileStorage, replayArchive } from '@actect/jep-ledger/node';
import {
  CallSigner,
  importTrust,
  Overseer,
  readEvidence,
  signApproval,
  signRevocation,
} from '@actect/mcp-bind';
import { expect } from 'vitest';
import { exportLedger } from '../../src/postgres/index.js';
import { closedAfterTest, temporaryFolder, times } from './common.js';
import { startProcess } from './processes.js';
import { openSharedState } from './shared-state.js';

const keys = {};
for (const name of ['user', 'agent', 'helper', 'server']) keys[name] = await generateKey();
const logKey = await generateKey('EdDSA');
const keyring = new Keyring(Object.entries(keys).map(([owner, key]) => ({ owner, key: key.publicKey })));
const trust = { ...keyring.toJSON(), issuers: ['user'] };

/** The address that clients sign for. Nothing is sent to it: each request is given to a chosen replica. */
const ENDPOINT = 'https://mcp.invalid/mcp';

/** Chains of mandates, leaf first. */
export const grant = async (more) => [
  await issueMandate(
    { iss: 'user', sub: 'agent', aud: 'server', task: { purpose: 'test' }, cap: ['mcp.work'], ...more },
    keys.user,
  ),
];
export const delegate = async (chain) => [
  await delegateMandate(chain, { sub: 'helper' }, keys.agent),
  ...chain,
];

export const tally = (items) =>
  items.reduce((counts, item) => Object.assign(counts, { [item]: (counts[item] ?? 0) + 1 }), {});

/** Three guard processes, started together on one store and one ledger. */
export async function startFleet(database) {
  const fleet = new Fleet({ ...database, folder: temporaryFolder() });
  await times(3, (index) => fleet.start(index));
  return fleet;
}

class Fleet {
  /** Every receipt that a caller has verified. */
  receipts = [];
  #replicas = [];
  #place;
  #lastId = 0;

  constructor(place) {
    this.#place = place;
    writeFileSync(join(place.folder, 'runs'), '');
  }

  async start(index) {
    const secrets = { serverKey: keys.server.exportJwk(), logKey: logKey.exportJwk() };
    this.#replicas[index] = await startProcess('replica.js', { place: this.#place, trust, ...secrets });
  }

  async kill(index) {
    const replica = this.#replicas[index];
    // Its port is forgotten first, since anything may come to own it.
    this.#replicas[index] = undefined;
    await replica.kill();
  }

  /** The `jti` of each call that reached the tool. */
  runs() {
    return readFileSync(join(this.#place.folder, 'runs'), 'utf8').split('\n').slice(0, -1);
  }

  /** Gives `'ran'`, or the code of the refusal. */
  call(chain, index) {
    return this.#sign(chain, (request) => this.#deliver(request, index)).then(outcomeOf);
  }

  /** Signs one call, and gives a function that sends those same bytes to a replica. */
  async capture(chain) {
    let captured: RequestInit;
    await this.#sign(chain, (request) => {
      captured = request;
      return new Response(null, { status: 500 });
    });
    return (index) => this.#deliver(captured, index).then(outcomeOf);
  }

  async revoke(chain) {
    const { token } = await signRevocation(chain[0], keys.user, { iss: 'user' });
    await (await this.#overseer()).submitRevocation(token, chain);
  }

  async approve() {
    const overseer = await this.#overseer();
    const [pending] = await overseer.pending();
    await overseer.submitApproval(await signApproval(pending, keys.user, { iss: 'user', approved: true }));
  }

  /** Exports the ledger and checks it against every receipt and every run. Gives its decisions. */
  async audit() {
    const { ledger } = await this.#open({ key: logKey });
    const path = join(this.#place.folder, 'export.jsonl');
    await exportLedger(ledger.storage, path);
    const copy = new FileStorage(path);
    const events = [];
    const report = await replayArchive(copy.readArchive(), {
      keys: [logKey.publicKey],
      checkpoints: await copy.readCheckpoints(),
      onEvent: (event) => void events.push(event),
    });
    expect(report).toMatchObject({ verified: true, sealed: { size: events.length } });
    for (const {
      statement: { log, sequence, hash },
    } of this.receipts) {
      expect([log, hash]).toEqual([report.origin, events[sequence]?.event_hash]);
    }
    const decisions = events
      .map((event) => readEvidence(event))
      .filter((found) => found?.kind === 'decision');
    const allowed = new Set(
      decisions.filter(({ verdict }) => verdict === 'allowed').map(({ ect }) => jtiOf(ect)),
    );
    // Deleting each one also fails a call that ran twice.
    expect(this.runs().filter((jti) => !allowed.delete(jti))).toEqual([]);
    expect(new Set(decisions.map(({ order }) => order)).size).toBe(decisions.length);
    return decisions;
  }

  async #open(ledgerOptions) {
    const shared = await openSharedState(this.#place, ledgerOptions);
    await Promise.all(Object.values(shared).map(closedAfterTest));
    return shared;
  }

  async #overseer() {
    return new Overseer({ audience: 'server', trust: await importTrust(trust), ...(await this.#open()) });
  }

  #sign(chain, send) {
    const signer = new CallSigner({
      mandate: chain,
      signer: keys[chain[0].claims.sub],
      keys: keyring,
      fetch: async (_, request) => send(request),
      onReceipt: (receipt) => void this.receipts.push(receipt),
    });
    return signer.fetchFor(ENDPOINT)(ENDPOINT, {
      method: 'POST',
      headers: { 'content-type': 'application/json', accept: 'application/json, text/event-stream' },
      body: JSON.stringify({
        jsonrpc: '2.0',
        id: ++this.#lastId,
        method: 'tools/call',
        params: { name: 'work' },
      }),
    });
  }

  async #deliver(request, index) {
    return fetch(`http://127.0.0.1:${this.#replicas[index].greeting}/mcp`, request);
  }
}

const jtiOf = (token) => JSON.parse(Buffer.from(token.split('.')[1], 'base64url')).jti;

async function outcomeOf(response) {
  const { result, error } = await response.json();
  if (result && !result.isError) return 'ran';
  return (result?._meta ?? error.data)['actect/refusal'].code;
}
