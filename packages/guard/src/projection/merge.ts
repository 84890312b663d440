// Brings a store up to what its ledger says. Every change only tightens, so two processes may do it at once.
import { isMandateRow } from '../evidence/read.js';
import { addKnownChains } from '../state/known-chains.js';
import { FOR_GOOD, tighten } from '../state/mandate-rows.js';
import { addMark } from '../state/restrictions.js';
import {
  getRow,
  MANDATE_PREFIX,
  type MandateRow,
  PASSING_PREFIXES,
  PAUSE_KEY,
  rowKeys,
} from '../state/rows.js';
import type { GuardStore, RebuildingTransaction } from '../state/store.js';
import { ANCHOR_KEY, type Anchor } from './anchor.js';
import type { Authority } from './authority.js';
import { inPortions } from './portions.js';

const ROWS_IN_A_STEP = 500;

/** Adds a store's mandates to `rows`, by identity. If the store is damaged it throws, and leaves those read so far. */
export async function readMandates(store: GuardStore, rows: Map<string, MandateRow>): Promise<void> {
  // Listing as of time 0 also finds the rows that have expired and are not swept yet.
  for await (const { key, value } of store.list(MANDATE_PREFIX, 0)) {
    if (isMandateRow(value)) rows.set(key.slice(MANDATE_PREFIX.length), value as MandateRow);
  }
}

/** Gives a store the rows that it lacks, and keeps all else in it. */
export async function topUp(store: GuardStore, authority: Authority, anchor: Anchor): Promise<void> {
  const { time: now } = anchor;
  await writeRows((keys, change) => store.transact(keys, now, change as never), authority, now);
  await store.transact([ANCHOR_KEY], now, (state) => {
    const current = getRow(state, ANCHOR_KEY);
    const { writers, floor } = current?.store === anchor.store ? current : anchor;
    state.set(ANCHOR_KEY, { ...anchor, writers, floor }, FOR_GOOD);
  });
}

/** Gives a store the anchor's id, and drops what the ledger cannot vouch for: an old approval may have been used. */
export async function rebuild(store: GuardStore, authority: Authority, anchor: Anchor): Promise<void> {
  const { time: now } = anchor;
  const step: Step = (keys, change) =>
    store.transact([ANCHOR_KEY, ...keys], now, (state) => {
      // Another process has finished the same rebuild, and the rows are in use again.
      if (getRow(state, ANCHOR_KEY)?.store !== anchor.store) change(state as RebuildingTransaction);
    });
  await step([], (state) => state.delete(ANCHOR_KEY));
  for (const prefix of PASSING_PREFIXES) {
    const keys: string[] = [];
    for await (const { key } of store.list(prefix, 0)) keys.push(key);
    for (const portion of inPortions(keys, ROWS_IN_A_STEP)) {
      await step([], (state) => {
        for (const key of portion) state.delete(key);
      });
    }
  }
  await writeRows(step, authority, now);
  await step([], (state) => {
    state.rename(anchor.store);
    state.set(ANCHOR_KEY, anchor, FOR_GOOD);
  });
}

type Step = (keys: string[], change: (state: RebuildingTransaction) => void) => Promise<void>;

async function writeRows(
  step: Step,
  { mandates, ects, marks, pause, known }: Authority,
  now: number,
): Promise<void> {
  if (pause)
    await step([PAUSE_KEY], (state) => state.set(PAUSE_KEY, getRow(state, PAUSE_KEY) ?? pause, FOR_GOOD));
  for (const rows of inPortions(marks, ROWS_IN_A_STEP)) {
    await step(
      rows.map(([key]) => key),
      (state) => {
        for (const mark of rows.flatMap(([, set]) => set)) addMark(state, mark);
      },
    );
  }
  for (const rows of inPortions(mandates, ROWS_IN_A_STEP)) {
    await step(
      rows.map(([identity]) => rowKeys.mandate(identity)),
      (state) => {
        for (const [identity, row] of rows) tighten(state, rowKeys.mandate(identity), row, now);
      },
    );
  }
  for (const rows of inPortions(known.values(), ROWS_IN_A_STEP))
    await step(
      rows.map(({ key }) => key),
      (state) => addKnownChains(state, rows),
    );
  for (const rows of inPortions(ects, 10 * ROWS_IN_A_STEP)) {
    await step([], (state) => {
      for (const [identity, until] of rows) state.set(rowKeys.ect(identity), true, until);
    });
  }
}
