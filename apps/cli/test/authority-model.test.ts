// Seeded runs of a home's daily work, mixed with all that can happen to its gateways, its store and its clock.
// A model that knows only what was granted, revoked and run says what each call must come to.
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { full } from '../../../test/full.js';
import { Stage } from './stage.js';

const [HOUR, DAY] = [3600, 86_400];
const CLOCK_STEPS = [45, -45, 400, -400, 2 * HOUR, -2 * HOUR, 2 * DAY, -2 * DAY];
/** The guard's tolerance is 30 s, and the test takes time too. */
const DOUBTFUL_SECONDS = 35;

class Model {
  mandates = [];
  /** Signed calls that have been sent. */
  sent = [];
  /** The calls, by mandate and arguments, that have an unused approval. */
  approved = new Set();
  copies = [];
  seen = {};

  constructor(stage, gateways, draws) {
    Object.assign(this, { stage, gateways, draws });
  }

  pick = (items) => items[this.draws.pop() % items.length];
  anyMandate = () => this.pick(this.mandates.slice(-6));
  lineage = (mandate) => (mandate ? [mandate, ...this.lineage(mandate.parent)] : []);

  #note(event) {
    this.seen[event] = (this.seen[event] ?? 0) + 1;
  }

  async #sign(command, more) {
    const file = `${this.mandates.length}.act`;
    const { code, stdout, stderr } = await this.stage.run(...command, '--out', file, '--json');
    if (code !== 0) return stderr;
    const { iat, exp, limits } = JSON.parse(stdout).claims;
    // `ran` counts for certain. A call whose gateway was killed may have been charged without running.
    this.mandates.push({ file, iat, exp, budget: limits.max_calls, ran: 0, perhaps: 0, renews: [], ...more });
  }

  async grant() {
    const terms = [
      '--allow',
      'echo',
      '--ask',
      'pay',
      '--delegable',
      '1',
      '--ttl',
      this.pick(['1h', '7d', '7d']),
    ];
    expect(
      await this.#sign(['grant', '--to', 'agent', ...terms, '--max-calls', this.pick(['1', '3', '9'])]),
    ).toBeUndefined();
  }

  async delegate() {
    const parent = this.anyMandate();
    if (!parent.parent && this.#standing(parent) === 'in force')
      expect(await this.#sign(['delegate', parent.file, '--to', 'helper'], { parent })).toBeUndefined();
  }

  async renew() {
    const old = this.anyMandate();
    const fault = await this.#sign(['renew', old.file], { parent: old.parent, renews: [old, ...old.renews] });
    if (this.#isRevoked(old)) expect(fault).toMatch(/MCP_MANDATE_REVOKED/);
    else if (!old.parent && old.renews.every(({ revoked }) => !revoked)) expect(fault).toBeUndefined();
    this.#note(fault ? 'renewal refused' : 'renewed');
  }

  async revoke() {
    const mandate = this.anyMandate();
    await this.stage.ok('revoke', mandate.file);
    const at = this.stage.now();
    // Of those that have expired, a renewal names the latest four.
    const named = mandate.renews.filter(({ exp }, index) => index < 4 || exp > mandate.iat);
    for (const ended of [mandate, ...named]) ended.revoked = Math.min(ended.revoked ?? at, at);
  }

  /** Up to three calls at once, through any gateways. */
  async call() {
    const mandate = this.anyMandate();
    const calls = await Promise.all(
      Array.from({ length: this.pick([1, 1, 3]) }, () => this.stage.sign(mandate.file)),
    );
    await this.#send(mandate, calls);
  }

  async pay() {
    const mandate = this.anyMandate();
    const args = { amount: this.pick([1, 2]) };
    const name = `${mandate.file} ${args.amount}`;
    const attempt = async () => {
      const [code] = await this.#send(
        mandate,
        [await this.stage.sign(mandate.file, 'pay', args)],
        'MCP_APPROVAL_PENDING',
      );
      if (code === 'ran') expect(this.approved.delete(name), 'it ran without an unused approval').toBe(true);
      return code;
    };
    const before = this.#rebuilds();
    if ((await attempt()) !== 'MCP_APPROVAL_PENDING') return;
    const isOurs = (call) =>
      call.arguments.amount === args.amount && this.stage.site.read(mandate.file).startsWith(call.chain[0]);
    const waiting = JSON.parse(await this.stage.ok('pending', '--json')).find(isOurs);
    // Damage can lie unnoticed until a page is read, and the rebuild then loses the call that waits.
    if ((await this.stage.run('approve', String(waiting?.id))).code !== 0)
      return expect(this.#rebuilds()).toBeGreaterThan(before);
    this.approved.add(name);
    await this.backUp();
    if (this.pick([true, true, false])) this.#note(`approved and ${await attempt()}`);
  }

  async replay() {
    if (this.sent.length === 0) return;
    expect(await this.stage.send(this.pick(this.gateways), this.pick(this.sent.slice(-8)))).not.toBe('ran');
    this.#note('replayed');
  }

  /** Kills a gateway at some point of a call. */
  async kill() {
    const index = this.pick([0, 1]);
    const mandate = this.anyMandate();
    const call = await this.stage.sign(mandate.file);
    // Not awaited: a process's first `fetch` may never settle if its server dies just then.
    this.stage.send(this.gateways[index], call).catch(() => {});
    await new Promise((resolve) => setTimeout(resolve, this.pick([0, 3, 6, 12])));
    await this.stage.kill(this.gateways[index]);
    if (this.pick([true, false])) await this.loseStore();
    this.gateways[index] = await this.stage.serve();
    if (this.stage.ran.includes(call.id)) this.#charge(mandate, call);
    else for (const payer of this.lineage(mandate)) payer.perhaps++;
  }

  async backUp() {
    this.copies.push(this.stage.copyStore());
  }

  async loseStore() {
    this.pick(Object.values(this.stage.mishaps))(this.pick(this.copies));
    this.#note('store lost');
  }

  /** A wrong clock is mostly corrected after a call or two. */
  async stepClock() {
    const seconds = this.pick(CLOCK_STEPS);
    this.stage.moveClock(seconds);
    await this.grant();
    await this.call();
    if (this.pick([true, true, true, false])) this.stage.moveClock(-seconds);
    await this.replay();
  }

  #rebuilds() {
    return this.stage.site.read('home/ledger.jsonl').split('"kind": "rebuild"').length;
  }

  async #send(mandate, calls, otherwise = 'ran') {
    const [standing, rebuilds] = [this.#standing(mandate), this.#rebuilds()];
    const codes = await Promise.all(calls.map((call) => this.stage.send(this.pick(this.gateways), call)));
    for (const [index, code] of codes.entries()) {
      expect(this.stage.ran.includes(calls[index].id)).toBe(code === 'ran');
      if (code === 'ran') this.#charge(mandate, calls[index]);
      if (code === 'MCP_STORE_UNAVAILABLE') for (const payer of this.lineage(mandate)) payer.perhaps++;
      this.#note(code);
    }
    // Damage can come to light just after a call's step, which the rebuild then shuts out.
    const mayBeOvertaken = this.#rebuilds() > rebuilds;
    const mayBeSpent = this.lineage(mandate).some(({ ran, perhaps, budget }) => ran + perhaps >= budget);
    // A clock that went back can date a revocation before a renewal that it followed.
    const mayBeRevoked = this.lineage(mandate).some(
      ({ revoked, renews }) => revoked || renews.some((old) => old.revoked),
    );
    const honest = [
      'ran',
      otherwise,
      mayBeSpent && 'MCP_BUDGET_SPENT',
      mayBeRevoked && 'MCP_MANDATE_REVOKED',
      mayBeOvertaken && 'MCP_STORE_UNAVAILABLE',
    ];
    const said = this.gateways.map(({ stderr }) => stderr.slice(-600)).join('\n');
    if (standing === 'in force') for (const code of codes) expect(honest, said).toContain(code);
    if (standing === 'lapsed') expect(codes).not.toContain('ran');
    return codes;
  }

  #charge(mandate, call) {
    expect(this.#isRevoked(mandate), 'a revoked mandate ran').toBe(false);
    for (const payer of this.lineage(mandate))
      expect(++payer.ran, 'a spent mandate ran').toBeLessThanOrEqual(payer.budget);
    this.sent.push(call);
  }

  #isRevoked(mandate) {
    return this.lineage(mandate).some(({ revoked }) => revoked !== undefined);
  }

  #standing(mandate) {
    const now = this.stage.now();
    const margin = Math.min(...this.lineage(mandate).flatMap(({ iat, exp }) => [now - iat, exp - now - 5]));
    return margin >= 0 ? 'in force' : margin < -DOUBTFUL_SECONDS - 10 ? 'lapsed' : 'doubtful';
  }
}

const WEIGHTS = {
  call: 14,
  pay: 4,
  replay: 4,
  grant: 4,
  delegate: 3,
  renew: 3,
  revoke: 2,
  backUp: 2,
  loseStore: 4,
  stepClock: 2,
  kill: 1,
};
const MOVES = Object.entries(WEIGHTS).flatMap(([move, weight]) => Array(weight).fill(move));
const RUNS = fc.sample(fc.noBias(fc.array(fc.nat(), { minLength: 5000, maxLength: 5000 })), full ? 8 : 1);

test.each(RUNS.map((draws) => ({ draws })))(
  'no revoked, spent or replayed call runs, and honest work goes on (run %#)',
  { timeout: 300_000 },
  async ({ draws }) => {
    // In the past, so that SQLite's own clock holds no sweep back even without faketime.
    const stage = await Stage.create({ offset: -100 * DAY });
    await stage.ok('keygen', 'helper');
    const model = new Model(stage, await Promise.all([stage.serve(), stage.serve()]), draws);
    await model.grant();
    await model.backUp();
    for (let moves = 0; moves < (full ? 400 : 160); moves++) await model[model.pick(MOVES)]();

    expect(new Set(stage.ran).size).toBe(stage.ran.length);
    const covered = [
      'ran',
      'MCP_MANDATE_REVOKED',
      'MCP_BUDGET_SPENT',
      'approved and ran',
      'replayed',
      'renewed',
      'store lost',
    ];
    expect(Object.keys(model.seen)).toEqual(expect.arrayContaining(covered));
    await Promise.all(model.gateways.map(stage.kill));
  },
);
