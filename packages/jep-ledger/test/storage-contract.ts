import { describe, expect, onTestFinished, test } from 'vitest';
import { type LedgerStorage, ReplayVerifier } from '../src/index.js';
import { call, collect, key, keys, open, toText, writeCalls } from './helpers.js';

/**
 * What every storage must do. `createPlace` makes a new, empty ledger inside a test, and gives a
 * function that connects to it, once for each writer.
 */
export function storageContract(
  name: string,
  createPlace: () => Promise<() => LedgerStorage | Promise<LedgerStorage>>,
) {
  const text = (bytes) => Buffer.from(bytes).toString();
  const everything = { offset: 0, maxBytes: 1_000_000, seal: true };
  const add = (storage, lines) => storage.transact(everything, () => ({ lines: Buffer.from(lines) }));
  const exported = async (storage) => text(Buffer.concat(await collect(storage.readArchive())));

  async function look(storage, query = {}) {
    const views = [];
    await storage.transact({ ...everything, ...query }, (view) => void views.push(view));
    expect(views).toHaveLength(1);
    const [{ size, bytes, seal }] = views;
    return { size, text: text(bytes), checkpoint: seal?.checkpoint, tree: seal?.tree };
  }

  async function connected(connect) {
    const storage = await connect();
    onTestFinished(() => storage.close());
    return storage;
  }

  describe(`${name} as a ledger storage`, () => {
    test('starts empty', async () => {
      const storage = await connected(await createPlace());
      expect(await exported(storage)).toBe('');
      expect(await storage.readCheckpoints()).toBe('');
      expect(await look(storage)).toEqual({ size: 0, text: '' });
    });

    test('reads any range of bytes, across writes and inside them', async () => {
      const storage = await connected(await createPlace());
      await add(storage, 'café\ntwo\n');
      await add(storage, 'three\n');
      expect(await look(storage)).toEqual({ size: 16, text: 'café\ntwo\nthree\n' });
      expect(await look(storage, { offset: 6 })).toEqual({ size: 16, text: 'two\nthree\n' });
      expect(await look(storage, { offset: 7, maxBytes: 5 })).toEqual({ size: 16, text: 'wo\nth' });
      for (const query of [{ maxBytes: 0 }, { offset: 16 }, { offset: 99 }]) {
        expect(await look(storage, query)).toEqual({ size: 16, text: '' });
      }
      expect(await exported(storage)).toBe('café\ntwo\nthree\n');
    });

    test('keeps every checkpoint and the latest tree', async () => {
      const connect = await createPlace();
      const storage = await connected(connect);
      const seals = [1, 2].map((n) => ({
        checkpoint: `log\n${n}\nroot\n\n— log c2ln\n`,
        tree: `tree ${n}\n`,
      }));
      for (const seal of seals) await storage.transact(everything, () => ({ seal }));
      const other = await connected(connect);
      expect(await look(other)).toEqual({ size: 0, text: '', ...seals[1] });
      expect(await other.readCheckpoints()).toBe(seals[0].checkpoint + seals[1].checkpoint);
    });

    test('passes on what `decide` throws, and releases the lock', async () => {
      const connect = await createPlace();
      const refusal = new Error('refused');
      const refuse = () => {
        throw refusal;
      };
      await expect((await connected(connect)).transact(everything, refuse)).rejects.toBe(refusal);
      const other = await connected(connect);
      await add(other, 'one\n');
      expect(await exported(other)).toBe('one\n');
    });

    test('gives racing writers one chain, with every group in one piece', async () => {
      const connect = await createPlace();
      const options = { key, checkpointEvery: 20 };
      const writers = await Promise.all([0, 1, 2].map(async () => open(await connect(), options)));
      const groups = [];
      const caller = async (writer) => {
        for (let n = 0; n < 10; n++) groups.push(await writer.appendGroup(call({ n, text: 'é\u0000😀' })));
      };
      await Promise.all([...writers, ...writers].map(caller));
      await Promise.all(writers.map((writer) => writer.close()));

      const storage = await connected(connect);
      groups.sort((left, right) => left[0].sequence - right[0].sequence);
      expect(await exported(storage)).toBe(toText(groups.flat()));
      expect(new Set(writers.map(({ origin }) => origin)).size).toBe(1);
      const report = await new ReplayVerifier(storage, { keys }).verify();
      expect(report).toMatchObject({ findings: [], size: 180, sealed: { size: 180 } });
    });

    test('lets a writer resume from the last seal', async () => {
      const connect = await createPlace();
      const events = await writeCalls(await connect(), 50, { key });
      const storage = await connect();
      const transact = storage.transact.bind(storage);
      let bytesRead = 0;
      storage.transact = (query, decide) =>
        transact(query, (view) => {
          bytesRead += view.bytes.length;
          return decide(view);
        });
      const archive = await open(storage, { key });
      expect(bytesRead).toBe(toText(events.slice(-1)).length);
      const [next] = await archive.appendGroup(call());
      expect(next).toMatchObject({ sequence: 150, prev_hash: events[149].event_hash });
    });
  });
}
