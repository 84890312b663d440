// Guards that share their state and their ledger in PostgreSQL, all on this machine.
import { cpus } from 'node:os';
import { openPostgresLedgerStorage } from '@actect/store/postgres';
import type pg from 'pg';
import { assertLedgerHolds, Deployment } from '../calls/deployment.js';
import { createParties } from '../calls/parties.js';
import { inTemporaryFolder, interleave, type Row, type Suite, summarize } from '../harness.js';
import { withCluster } from '../load/cluster.js';

const CALLS_PER_TURN = 800;

/** Microseconds for which the machine's processors have been busy, and have been there. */
function machineTime(): { busy: number; all: number } {
  const sum = (values: number[]) => values.reduce((total, value) => total + value) * 1000;
  const all = sum(cpus().flatMap(({ times }) => Object.values(times)));
  return { busy: all - sum(cpus().map(({ times }) => times.idle)), all };
}

async function contender(replicas: number, postgres: string, observer: pg.Client) {
  const parties = await createParties();
  const schema = `replicas_${replicas}`;
  const guard = { parties, storage: { postgres, schema } };
  const deployment = await Deployment.start({ setup: 'stream', guard, replicas });
  for (const _replica of deployment.servers) await deployment.warmUp();
  // Each transaction that writes takes the next id.
  const commits = async () =>
    Number((await observer.query('SELECT pg_snapshot_xmax(pg_current_snapshot()) AS id')).rows[0].id);

  return {
    async turn() {
      const [commitsBefore, before] = [await commits(), machineTime()];
      const cost = await deployment.call(CALLS_PER_TURN);
      const after = machineTime();
      const busy = after.busy - before.busy;
      return {
        ...cost,
        otherCpu: busy / CALLS_PER_TURN - cost.clientCpu - cost.serverCpu,
        load: (100 * busy) / (after.all - before.all),
        commits: ((await commits()) - commitsBefore) / CALLS_PER_TURN,
      };
    },
    async finish(calls: number) {
      await deployment.stop();
      const storage = await openPostgresLedgerStorage(postgres, { schema });
      await assertLedgerHolds(storage, parties, calls).finally(() => storage.close());
    },
  };
}

async function run(url: string, observer: pg.Client, rounds: number): Promise<Row[]> {
  const one = await contender(1, url, observer);
  const three = await contender(3, url, observer);
  const turns = await interleave({ 'One replica': one.turn, 'Three replicas': three.turn }, rounds);
  for (const each of [one, three]) await each.finish(rounds * CALLS_PER_TURN);

  return Object.entries(turns).flatMap(([name, samples]) => {
    const row = (measure: string, unit: string, pick: (sample: (typeof samples)[number]) => number): Row => ({
      work: `${name} on PostgreSQL`,
      measure,
      figure: summarize(samples.map(pick)),
      unit,
    });
    return [
      row('rate', 'calls/s', ({ time }) => 1e6 / time),
      row('commits', 'a call', ({ commits }) => commits),
      row('client CPU', 'µs', ({ clientCpu }) => clientCpu),
      row("replicas' CPU", 'µs', ({ serverCpu }) => serverCpu),
      row('CPU of PostgreSQL and all else', 'µs', ({ otherCpu }) => otherCpu),
      row('processors busy', '%', ({ load }) => load),
    ];
  });
}

export const suite: Suite = {
  run({ quick }) {
    const binaries = process.env.ACTECT_TEST_POSTGRES;
    if (!binaries) throw new Error('Set ACTECT_TEST_POSTGRES to the folder that holds initdb and postgres.');
    return inTemporaryFolder((folder) =>
      withCluster(binaries, folder, (url, observer) => run(url, observer, quick ? 3 : 11)),
    );
  },
};
