// Marks and a pause restrict calls beyond what their mandates say, until they lapse or an operator lifts them.
// A mark is a name, such as "private", that one call sets and that later calls are judged by.
import type { MandateClaims } from '@actect/act';
import { McpBindError } from '../errors.js';
import type { StorePosition } from '../evidence/format.js';
import { FOR_GOOD, SECONDS_KEPT_PAST_THEIR_END } from './mandate-rows.js';
import {
  getRow,
  listRows,
  MARKS_PREFIX,
  PAUSE_KEY,
  type RowKey,
  refuseIfUnavailable,
  rowKeys,
} from './rows.js';
import type { GuardStore, StateTransaction } from './store.js';

const DEFAULT_MARKS_LAST = 8 * 3600;

type Step = Pick<StorePosition, 'store' | 'order'>;

/** A mark that is set, with the call that set it last. */
export type Mark = Step & {
  name: string;
  /** Those of the root mandate. The mark holds for every mandate under such a root. */
  issuer: string;
  subject: string;
  action: string;
  audience: string;
  setAt: number;
  /** The mark has lapsed from this time on. */
  until: number;
};

export type Pause = Step & { by: string; since: number };

export interface StoredRestrictions {
  readonly marks: Mark[];
  readonly pause?: Pause;
}

/** The marks that are set, and the pause if there is one. */
export interface Restrictions {
  readonly marks: Omit<Mark, keyof Step>[];
  readonly pause?: Omit<Pause, keyof Step>;
}

/** Which marks an operator clears. What is not given stands for all. */
export type MarkChoice = { readonly subject?: string; readonly marks?: readonly string[] };

export const secondsMarksLast = (root: MandateClaims) => root.limits?.marks_last ?? DEFAULT_MARKS_LAST;

export function marksSetBy(
  names: readonly string[],
  root: MandateClaims,
  { action, audience, store, order, time }: Step & { action: string; audience: string; time: number },
): Mark[] {
  const until = Math.min(time + secondsMarksLast(root), FOR_GOOD - SECONDS_KEPT_PAST_THEIR_END);
  const common = { issuer: root.iss, subject: root.sub, action, audience, setAt: time, until, store, order };
  return names.map((name) => ({ name, ...common }));
}

/** Whether a restriction dates from before a step. One from an earlier store does, since a rebuild brought it along. */
export const isBefore = (made: Step, step: Step) => made.store !== step.store || made.order < step.order;

export function isCleared(mark: Mark, { subject = mark.subject, marks }: MarkChoice, step: Step): boolean {
  return subject === mark.subject && (marks?.includes(mark.name) ?? true) && isBefore(mark, step);
}

/** Adds a mark to one holder's. Setting it again never shortens it, and never dates it earlier. */
export function withMark(marks: readonly Mark[], added: Mark): Mark[] {
  const known = marks.find(({ name }) => name === added.name) ?? added;
  const latest = isBefore(known, added) ? added : known;
  return [
    ...marks.filter((mark) => mark !== known),
    { ...latest, until: Math.max(known.until, added.until) },
  ];
}

export function setMarks(state: StateTransaction, key: string, marks: readonly Mark[]): void {
  if (marks.length === 0) state.delete(key);
  else state.set(key, [...marks], Math.max(...marks.map(({ until }) => until)) + SECONDS_KEPT_PAST_THEIR_END);
}

export const marksKeyOf = ({ issuer, subject }: Mark) => rowKeys.marks(issuer, subject);

/** Takes a mark into a step that has named its row. */
export function addMark(state: StateTransaction, mark: Mark): void {
  const key = marksKeyOf(mark);
  setMarks(state, key, withMark(getRow(state, key) ?? [], mark));
}

/** Those in force at `now`, without their steps, which mean nothing outside the store. */
export async function readRestrictions(store: GuardStore, now: number): Promise<Restrictions> {
  const { marks, pause } = await readStoredRestrictions(store, now);
  return { marks: marks.map(withoutStep), pause: pause && withoutStep(pause) };
}

const withoutStep = <Row extends Step>({ store: _store, order: _order, ...rest }: Row) => rest;

export async function readStoredRestrictions(store: GuardStore, now: number): Promise<StoredRestrictions> {
  const marks: Mark[] = [];
  for await (const { row } of listRows<Mark[]>(store, MARKS_PREFIX, now))
    marks.push(...row.filter(({ until }) => until > now));
  return { marks, pause: getRow(await store.read([PAUSE_KEY], now).catch(refuseIfUnavailable), PAUSE_KEY) };
}

/** Lifts what dates from before a directive's step. What was set since then stays. */
export function liftPause(store: GuardStore, step: Step, now: number): Promise<void> {
  return lift(store, PAUSE_KEY, step, now, (state, pause) => {
    if (isBefore(pause, step)) state.delete(PAUSE_KEY);
  });
}

export async function clearMarks(
  store: GuardStore,
  choice: MarkChoice,
  step: Step,
  now: number,
): Promise<void> {
  const keys: RowKey<Mark[]>[] = [];
  for await (const { key } of listRows<Mark[]>(store, MARKS_PREFIX, now)) keys.push(key);
  for (const key of keys) {
    await lift(store, key, step, now, (state, marks) =>
      setMarks(
        state,
        key,
        marks.filter((mark) => !isCleared(mark, choice, step)),
      ),
    );
  }
}

function lift<Row>(
  store: GuardStore,
  key: RowKey<Row>,
  step: Step,
  now: number,
  change: (state: StateTransaction, row: Row) => void,
): Promise<void> {
  return store
    .transact([key], now, (state) => {
      // In a store that has been rebuilt since, every row would pass for an earlier one.
      if (state.storeId !== step.store)
        throw new McpBindError('MCP_STORE_UNAVAILABLE', 'the store was rebuilt meanwhile; try again');
      const row = getRow(state, key);
      if (row) change(state, row);
    })
    .catch(refuseIfUnavailable);
}
