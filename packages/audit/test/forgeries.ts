import { digest, generateKey } from '@actect/core';
import { splitCheckpoints } from '@actect/jep-ledger';
import { expect, test } from 'vitest';
import { audit, callOf, errorsOf, evidenceOf, STEP, story, without } from './world.js';

export const decision = (step) => (ledger) => ledger.lineOf('decision', step);
export const outcome = (step) => (ledger) => ledger.lineOf('outcome', step);
export const entry = (kind) => (ledger) => ledger.lineOf(kind);
export const end = (ledger) => ledger.lines.length + 1;

export const editLines =
  (change) =>
  ({ ledger }) =>
    ledger.withLines(change);
export const reseal = (change) => (run) => run.ledger.rewritten((events) => change(events, run));
export const alter = (kind, index, changes) =>
  reseal((events) => void Object.assign(evidenceOf(events, kind, index), changes));
export const dropCall = (step) => reseal((events) => without(events, callOf(events, 'decision', step)));
export const failEcho = alter('outcome', STEP.last, { outputHash: digest('other') });

export const heldCheckpoint = ({ ledger }) => ({
  heldCheckpoints: [splitCheckpoints(ledger.checkpoints).at(-1)],
});
export const heldReceipts = ({ receipts }) => ({ heldReceipts: [receipts.join('\n')] });

export const impostor = (kid, alg = 'ES256') => generateKey(alg, { kid });

/** Each row: what was done, how, the code that must catch it, the line that it must name, and what else is held. */
export function catchEach(rows) {
  test.each(rows.map((row) => ({ name: row[0], row })))('catches and locates $name', async ({ row }) => {
    const [, tamper, code, lineIn, held] = row;
    const run = await story();
    const ledger = await tamper(run);
    const result = await audit(ledger.source({ readRequest: run.server.readRequest }), {
      ...held?.(run),
      run: true,
    });
    expect(result.status).toBe('failed');
    expect(errorsOf(result).map(({ code, source, line }) => ({ code, source, line }))).toContainEqual({
      code,
      source: 0,
      line: lineIn(ledger),
    });
  });
}
