// Authorising a call under a chain that the verifier has seen before.
import { ourAuthorizer } from '../authorize/ours.js';
import { ALLOWED, type Arguments, DEPTH, LINKS, REFUSED } from '../authorize/policy.js';
import { tenuoTimer } from '../authorize/tenuo.js';
import { exactly, interleave, type Row, ratio, type Suite, summarize, timeEach } from '../harness.js';

const CALLS_PER_TURN = 100;

/** Does beforehand what is the caller's to do, and gives the verifier's part. */
type Prepare = (args: Arguments) => Promise<() => boolean | Promise<boolean>>;

async function contender(prepare: Prepare): Promise<() => Promise<number>> {
  for (const args of [ALLOWED, ...REFUSED]) {
    if ((await (await prepare(args))()) !== (args === ALLOWED))
      throw new Error('a contender misreads the policy');
  }
  return async () => {
    const calls: (() => unknown)[] = [];
    while (calls.length < CALLS_PER_TURN) calls.push(await prepare(ALLOWED));
    return timeEach(CALLS_PER_TURN, (index) => calls[index]?.());
  };
}

/** Biscuit greets on standard output as it loads, which would break the table. */
async function loadBiscuit() {
  const { log } = console;
  console.log = () => {};
  return import('../authorize/biscuit.js').finally(() => Object.assign(console, { log }));
}

export const suite: Suite = {
  async run({ quick }) {
    const biscuit = (await loadBiscuit()).biscuitAuthorizer(LINKS);
    const contenders = {
      deep: await contender(await ourAuthorizer(LINKS)),
      shallow: await contender(await ourAuthorizer(LINKS.slice(-1))),
      biscuit: await contender(async (args) => () => biscuit(args)),
    };
    const warmUp = await interleave(contenders, 20);
    const times = await interleave(contenders, quick ? 9 : 75);
    const fastest = (name: keyof typeof contenders) => Math.min(...warmUp[name], ...times[name]);

    const work = `Authorise a call at depth ${DEPTH}`;
    const rows: Row[] = [
      { work, measure: 'time', figure: summarize(times.deep), unit: 'µs' },
      {
        work,
        measure: 'time ÷ depth 0',
        figure: ratio(times.deep, times.shallow),
        unit: '×',
        target: { atMost: 1.3 },
      },
      {
        work,
        measure: 'speed ÷ Biscuit',
        figure: ratio(times.biscuit, times.deep),
        unit: '×',
        target: { atLeast: 3 },
      },
      // Biscuit's memory grows with every call, and after some thousands it slows down.
      {
        work,
        measure: 'speed ÷ Biscuit, the fastest round of each',
        figure: exactly(fastest('biscuit') / fastest('deep')),
        unit: '×',
      },
    ];
    const tenuo = quick ? undefined : tenuoTimer();
    if (!tenuo) return rows;
    const pair = await interleave({ deep: contenders.deep, tenuo }, 7);
    return [...rows, { work, measure: 'speed ÷ tenuo', figure: ratio(pair.tenuo, pair.deep), unit: '×' }];
  },
};
