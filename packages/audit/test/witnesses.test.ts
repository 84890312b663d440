import { exportVerifierKey, splitCheckpoints } from '@actect/jep-ledger';
import { expect, test } from 'vitest';
import { cosigner, policyOf } from '../../jep-ledger/test/cosigner.js';
import { describeSource, exportBundle, formatAudit, importWitnessPolicy } from '../src/index.js';
import { audit, callOf, codesOf, createWorld, errorsOf, keys, sourceOf, without } from './world.js';

const [a, b, c] = ['a', 'b', 'c'].map(cosigner);
const twoOfThree = policyOf([a, b, c], 2);
const witnesses = await importWitnessPolicy(twoOfThree);
const [MONDAY, TUESDAY] = [1_700_000_000, 1_700_086_400];

const latest = ({ checkpoints }) => splitCheckpoints(checkpoints).at(-1);
const cosigned = (copy, time, ...by) =>
  latest(copy) + by.map(({ cosign }) => cosign(latest(copy), time)).join('');
const withNotes = (copy, ...notes) => copy.source({ readCosignatures: () => notes.join('') });
const errorCodes = async (...args) => codesOf(errorsOf(await audit(...args)));

/** A call on Monday under one mandate, and one on Tuesday under another. */
async function twoDays() {
  const world = createWorld();
  const server = await world.server();
  const own = await world.openLedger('agent-log', {});
  const first = await world.grant(['mcp.echo']);
  await world.agent(first, { ledger: own.ledger }).call(server, 'echo');
  const monday = await server.copy();
  world.time.now = TUESDAY;
  await world.agent(await world.grant(['mcp.echo'])).call(server, 'echo');
  return { first, monday, tuesday: await server.copy(), agents: await own.unsealed() };
}

test('a witnessed ledger says how far, when, by whom, and what that proves', async () => {
  const { tuesday, agents } = await twoDays();
  const size = tuesday.lines.length;
  const source = withNotes(tuesday, cosigned(tuesday, TUESDAY + 5, a), cosigned(tuesday, TUESDAY + 9, c));
  const result = await audit(source, { witnesses });
  expect(result).toMatchObject({ status: 'verified', findings: [] });
  expect(result.sources[0].witnessed).toEqual({
    size,
    time: TUESDAY + 5,
    by: [
      { name: 'a', size, time: TUESDAY + 5 },
      { name: 'c', size, time: TUESDAY + 9 },
    ],
  });
  expect(codesOf(result.unchecked)).toEqual(['AFTER_WITNESSING']);
  expect(codesOf(result.restsOn)).toContain('WITNESSES');
  expect(formatAudit(result)).toContain(
    `witnessed yes, through all ${size} events, by a at 2023-11-15T22:13:25Z and c at 2023-11-15T22:13:29Z`,
  );
  expect(await errorCodes([source, agents.source()], { witnesses })).toEqual([]);
  expect(await errorCodes(agents.source(), { witnesses })).toEqual(['AUDIT_UNWITNESSED']);
});

test("without the auditor's policy, a cosignature counts for nothing", async () => {
  const { tuesday } = await twoDays();
  const { sources } = await audit(withNotes(tuesday, cosigned(tuesday, TUESDAY, a, b)));
  expect(sources[0].complete).toEqual({ status: 'unknown' });
  expect(describeSource(sources[0])).not.toHaveProperty('witnessed');
});

test('a checkpoint that the auditor holds brings its cosignatures', async () => {
  const { tuesday } = await twoDays();
  const heldCheckpoints = [cosigned(tuesday, TUESDAY, a).replaceAll('\n', '\r\n')];
  const source = withNotes(tuesday, cosigned(tuesday, TUESDAY, b));
  expect(await errorCodes(source, { witnesses, heldCheckpoints })).toEqual([]);
});

test('less than the quorum fails, however often one witness signs and whoever else does', async () => {
  const { tuesday } = await twoDays();
  const notes = [cosigned(tuesday, TUESDAY, a, cosigner('b')), cosigned(tuesday, TUESDAY + 1, a)];
  for (const [given, message] of [
    [notes, /only "a" cosigned/],
    [[], /no witness of the policy/],
    [[cosigned(tuesday, 2n ** 62n, a, b)], /dated in the future/],
  ]) {
    const result = await audit(withNotes(tuesday, ...given), { witnesses });
    expect(errorsOf(result)).toMatchObject([
      { code: 'AUDIT_UNWITNESSED', message: expect.stringMatching(message) },
    ]);
    expect(result.sources[0].witnessed).toBeUndefined();
  }
});

test('a history that was rewritten or cut, and sealed again with the log key, fails', async () => {
  const { monday, tuesday } = await twoDays();
  const real = cosigned(tuesday, TUESDAY, a, b);
  const dropped = await tuesday.rewritten((events) => without(events, callOf(events, 'decision', 0)));
  const edited = await tuesday.rewritten((events) => events.at(-1).metadata.actect.time++);
  for (const forged of [dropped, edited, monday]) {
    expect((await audit(forged.source())).status).toBe('verified');
    const result = await audit(withNotes(forged, real), { witnesses });
    expect(codesOf(errorsOf(result))).toContain('AUDIT_UNWITNESSED');
    expect(result.sources[0]).toMatchObject({ complete: { status: 'contradicted' } });
    expect(result.sources[0].witnessed).toBeUndefined();
    const moved = latest(forged) + real.slice(latest(tuesday).length);
    expect(await errorCodes(withNotes(forged, moved), { witnesses })).toContain('LEDGER_NOTE_SIGNATURE');
  }
});

test('an older witnessed state passes, unless the auditor demands a recent cosignature', async () => {
  const { monday } = await twoDays();
  const source = withNotes(monday, cosigned(monday, MONDAY, a), cosigned(monday, TUESDAY, b));
  expect(await errorCodes(source, { witnesses })).toEqual([]);
  expect(describeSource((await audit(source, { witnesses })).sources[0]).complete).toBe(
    'yes, through all 6 events, but only as far as the witnesses had been shown by 2023-11-14T22:13:20Z',
  );
  expect(await errorCodes(source, { witnesses, witnessedSince: MONDAY })).toEqual([]);
  expect(await errorCodes(source, { witnesses, witnessedSince: MONDAY + 1 })).toEqual([
    'AUDIT_WITNESS_STALE',
  ]);
});

test('events past the quorum fail, unless they are later than the demanded time', async () => {
  const { monday, tuesday } = await twoDays();
  const source = withNotes(tuesday, cosigned(tuesday, TUESDAY + 60, a), cosigned(monday, TUESDAY + 60, b));
  const tail = { code: 'AUDIT_UNWITNESSED_TAIL', line: monday.lines.length + 1 };
  for (const [witnessedSince, severity] of [
    [undefined, 'error'],
    [TUESDAY, 'notice'],
    [TUESDAY + 1, 'error'],
  ]) {
    const { findings, sources } = await audit(source, { witnesses, witnessedSince });
    expect(findings).toMatchObject([{ ...tail, severity }]);
    expect(describeSource(sources[0]).witnessed).toMatch(
      /^only through the first 6 of 12 events, by a at .* and b/,
    );
  }
});

test('the "log" lines of a policy limit the logs that count', async () => {
  const { tuesday } = await twoDays();
  const source = withNotes(tuesday, cosigned(tuesday, TUESDAY, a, b));
  const listing = async (name, key) => ({
    witnesses: await importWitnessPolicy(
      `log ${exportVerifierKey({ name, key: key.publicKey })}\n${twoOfThree}`,
    ),
  });
  expect(await errorCodes(source, await listing('log', keys.log))).toEqual([]);
  expect(await errorCodes(source, await listing('log', keys.log2))).toEqual(['AUDIT_UNWITNESSED']);
  expect(await errorCodes(source, await listing('log2', keys.log))).toEqual(['AUDIT_UNWITNESSED']);
});

test('"quorum none" is noted, and cannot be combined with a time', async () => {
  const { tuesday } = await twoDays();
  const none = await importWitnessPolicy('quorum none');
  const { findings } = await audit(tuesday.source(), { witnesses: none });
  expect(findings).toMatchObject([{ code: 'AUDIT_UNWITNESSED', severity: 'notice' }]);
  for (const policy of [none, undefined]) {
    await expect(audit(tuesday.source(), { witnesses: policy, witnessedSince: 1 })).rejects.toMatchObject({
      code: 'AUDIT_OPTIONS',
    });
  }
});

test("a period's bundle is proved against a later checkpoint, if that is the witnessed one", async () => {
  const { tuesday } = await twoDays();
  const source = withNotes(tuesday, cosigned(tuesday, TUESDAY, a, b));
  const { lines, calls } = await exportBundle(source, { until: MONDAY });
  expect(calls).toBe(1);
  const witnessed = { status: 'verified', sources: [{ range: { end: 6 }, witnessed: { size: 12 } }] };
  expect(await audit(sourceOf(lines.join('')), { witnesses })).toMatchObject(witnessed);
  expect(await audit(source, { witnesses, until: MONDAY })).toMatchObject(witnessed);
});

test('a bundle carries the cosignatures of a checkpoint that covers it', async () => {
  const { first, monday, tuesday } = await twoDays();
  const source = withNotes(tuesday, cosigned(monday, MONDAY, a, b), cosigned(tuesday, TUESDAY, c));
  const bundleOf = async (options) => (await exportBundle(source, options)).lines.join('');

  const early = await bundleOf({ mandate: first.claims });
  const result = await audit(sourceOf(early), { witnesses });
  expect(result).toMatchObject({ status: 'verified', sources: [{ witnessed: { size: 6, time: MONDAY } }] });
  expect(await errorCodes(sourceOf(early), { witnesses, witnessedSince: TUESDAY })).toEqual([
    'AUDIT_WITNESS_STALE',
  ]);
  const changed = await audit(sourceOf(early.replace('mcp.echo', 'mcp.edit')), { witnesses });
  expect(changed.sources[0].witnessed).toBeUndefined();

  const damaged = withNotes(tuesday, 'not a note\n');
  expect((await exportBundle(damaged)).calls).toBe(2);
  expect(await errorCodes(damaged, { witnesses })).toEqual(['LEDGER_NOTE_MALFORMED', 'AUDIT_UNWITNESSED']);

  const whole = sourceOf(await bundleOf({}));
  expect(await audit(whole)).toMatchObject({ status: 'verified', counts: { calls: 2 } });
  const held = (copy) => ({ witnesses, heldCheckpoints: [cosigned(copy, TUESDAY, a, b)] });
  expect(await errorCodes(whole, held(monday))).toEqual(['AUDIT_UNWITNESSED']);
  expect(await errorCodes(whole, held(tuesday))).toEqual([]);
});
