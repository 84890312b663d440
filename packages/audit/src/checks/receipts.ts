// A receipt is the server's signed word on one closing event, held by someone else. It exposes a cut or a rewrite.
import { quote } from '@actect/core/internal';
import { decodeEct } from '@actect/ect';
import type { ReceiptStatement } from '@actect/guard';
import { coversReply, readStatement, verifyCallToken } from '@actect/guard/internal';
import { verifyKeptToken } from '../clock.js';
import {
  type Context,
  type Decision,
  type Entry,
  payloadOf,
  type SourceState,
  type Task,
} from '../context.js';
import type { FindingSite } from '../notes.js';
import type { SourceVerdict } from '../result.js';
import type { Tasks } from './tasks.js';

interface HeldReceipt extends FindingSite {
  readonly server: string;
  readonly caller: string;
  readonly call: string;
  readonly action: string;
  readonly time: number;
  readonly inputHash: string | undefined;
  readonly outputHash: string | undefined;
  readonly statement: ReceiptStatement;
  /** Only for the run. */
  readonly token: string | undefined;
}

export class Receipts {
  /** Those in the sources, which wait until every source has been read. */
  readonly #waiting: HeldReceipt[] = [];
  /** Whether each receipt has been seen in a copy that was held elsewhere. */
  readonly #payloads = new Map<string, boolean>();
  readonly #absentLogs = new Set<string | undefined>();
  readonly #context: Context;
  #heldCount = 0;

  constructor(context: Context) {
    this.#context = context;
  }

  async add(token: string, entry: Entry): Promise<void> {
    const receipt = await this.#verify(token, entry, 'the receipt');
    if (receipt) this.#waiting.push(receipt);
  }

  finish(tasks: Tasks): void {
    for (const receipt of this.#waiting) this.#check(receipt, tasks);
  }

  /** For after `finish`. A caller may have kept millions, so at most a digest of each stays, to tell a repeat. */
  async checkHeld(token: string, tasks: Tasks): Promise<void> {
    const receipt = await this.#verify(token, undefined, `held receipt ${++this.#heldCount}`);
    if (!receipt) return;
    this.#check(receipt, tasks);
    // With part of a log, memory should follow that part, and not the years of receipts around it.
    const isOfAnotherPart = ({ verdict }: SourceState) =>
      verdict.origin === receipt.statement.log && isOutside(verdict, receipt.statement.sequence);
    if (this.#context.sourceStates.some(isOfAnotherPart)) this.#payloads.delete(payloadOf(token));
  }

  /** Gives a receipt that is valid and new. Without an entry to date it, it is verified as of its own time. */
  async #verify(token: string, entry: Entry | undefined, name: string): Promise<HeldReceipt | undefined> {
    const { notes, trust, settings, run } = this.#context;
    try {
      const verifyAt = (now: number, clockTolerance = settings.clockTolerance) =>
        verifyCallToken(token, trust.keys, {
          audience: 'unchecked',
          now,
          clockTolerance,
        });
      const { claims } = await (entry
        ? verifyKeptToken(this.#context, token, entry, verifyAt)
        : verifyAt(decodeEct(token).claims.iat));
      const statement = readStatement(claims);
      const [caller, call] = [claims.aud[0], claims.pred[0]];
      if (caller === undefined || call === undefined || claims.pred.length > 1 || statement.sequence < 0) {
        return void notes.error(
          'AUDIT_RECEIPT_INVALID',
          entry ?? {},
          `${name} does not name one call and its event`,
        );
      }
      const payload = payloadOf(token);
      const known = this.#payloads.get(payload);
      if (known === undefined) notes.counts.receipts++;
      // Of two copies, the one that was held elsewhere says more.
      const isHeldElsewhere = this.#isHeldElsewhere(entry ?? {});
      if (known || known === isHeldElsewhere) return undefined;
      this.#payloads.set(payload, isHeldElsewhere);
      return {
        source: entry?.source,
        line: entry?.line,
        server: claims.iss,
        caller,
        call,
        action: claims.exec_act,
        time: claims.iat,
        inputHash: claims.inp_hash,
        outputHash: claims.out_hash,
        statement,
        token: run && token,
      };
    } catch (error) {
      return void notes.refusal('AUDIT_RECEIPT_INVALID', entry ?? {}, `${name} does not verify`, error);
    }
  }

  #check(receipt: HeldReceipt, tasks: Tasks): void {
    const { notes, sourceStates, shown } = this.#context;
    const task = tasks.find(receipt.caller, receipt.call);
    if (task && !isFor(receipt, task)) {
      const message = `a receipt from ${quote(receipt.server)} does not fit the call that it names, ${quote(task.jti)}`;
      notes.error('AUDIT_RECEIPT_INVALID', receipt, message);
      return;
    }
    if (!coversReply(receipt.statement)) notes.caveat('UNCOVERED_REPLIES');
    const meant = sourcesFor(receipt, task, sourceStates);
    const compared = meant.filter((sourceState) => this.#compare(receipt, task, sourceState));
    if (compared.length === 0) notes.caveat('RECEIPTS');
    if (meant.length === 0) this.#checkOtherLog(receipt, task);

    const call = task && shown.get(task.id);
    if (!call || !receipt.token) return;
    call.receipt = { token: receipt.token, statement: receipt.statement };
    if (!task.decision)
      Object.assign(call, { outcome: receipt.statement.outcome, outputHash: receipt.outputHash });
  }

  #isHeldElsewhere({ source }: FindingSite): boolean {
    return source === undefined || this.#context.sourceStates[source]?.heldElsewhere === true;
  }

  /** Whoever has two log keys could drop a call, and seal what is left under the other's name. */
  #checkOtherLog(receipt: HeldReceipt, task: Task | undefined): void {
    const { server, call, statement } = receipt;
    const { notes, sourceStates } = this.#context;
    const hasDecisions = sourceStates.some(({ audiences }) => audiences.size > 0);
    // With no decision left, a ledger names no server. Only an agent's own is excused, by holding the call.
    const sourceState = sourceStates.find(({ verdict, audiences }) =>
      hasDecisions ? audiences.has(server) && verdict.kind === 'ledger' : !task && verdict.kind === 'ledger',
    );
    if (!sourceState || this.#absentLogs.has(statement.log)) return;
    this.#absentLogs.add(statement.log);
    const log = statement.log === undefined ? 'an unnamed log' : `the log ${quote(statement.log)}`;
    const message = `a receipt from ${quote(server)} puts the call ${quote(call)} in ${log}, and no source is that log or holds that call (give all of the server's ledgers)`;
    notes.error('AUDIT_RECEIPT_UNMATCHED', { source: sourceState.index }, message);
  }

  /** Says whether the source could be compared with the receipt at all. */
  #compare(receipt: HeldReceipt, task: Task | undefined, sourceState: SourceState): boolean {
    const { notes } = this.#context;
    const { verdict, index: source } = sourceState;
    const { sequence } = receipt.statement;
    const decision = task && sourceState.decisions.get(task);
    if (!decision?.closing && !mustHold(sourceState, receipt, task)) return false;

    const subject = `a receipt from ${quote(receipt.server)} for ${quote(receipt.action)} (call ${quote(receipt.call)})`;
    const difference = decision?.closing && differenceOf(receipt, decision);
    if (!decision?.closing) {
      const site = { source, line: sourceState.lineOf(sequence), id: task?.id };
      // Nothing past a break in the chain was read, and the break is reported already.
      if (verdict.intact || sequence < verdict.events) {
        notes.error(
          'AUDIT_CALL_MISSING',
          site,
          `${subject} names event ${sequence}, but the ${verdict.kind} lacks ${decision ? 'the end of ' : ''}that call`,
        );
      }
    } else if (difference) {
      const site = { source, line: decision.closing.line, id: decision.id };
      notes.error(
        'AUDIT_RECEIPT_MISMATCH',
        site,
        `${subject} gives another ${difference} than the ${verdict.kind}`,
      );
    } else {
      const { complete } = verdict;
      const isHeldElsewhere =
        verdict.kind === 'ledger' && receipt.source !== source && this.#isHeldElsewhere(receipt);
      const reachesFurther =
        complete.status === 'unknown' || (complete.status === 'complete' && complete.size <= sequence);
      if (isHeldElsewhere && reachesFurther) verdict.complete = { status: 'complete', size: sequence + 1 };
      return true;
    }
    verdict.complete = { status: 'contradicted' };
    return true;
  }
}

function isFor({ server, action, inputHash }: HeldReceipt, task: Task): boolean {
  return task.aud.includes(server) && task.action === action && task.inputHash === inputHash;
}

/** The sources that a receipt speaks of. Shedding its checkpoints, and so its name, must not get a ledger off. */
function sourcesFor(
  { server, statement: { log } }: HeldReceipt,
  task: Task | undefined,
  sourceStates: readonly SourceState[],
): SourceState[] {
  const holdsCall = (sourceState: SourceState) =>
    task !== undefined && sourceState.decisions.get(task)?.audience === server;
  const certain = sourceStates.filter(
    (sourceState) => holdsCall(sourceState) || (log !== undefined && sourceState.verdict.origin === log),
  );
  if (certain.length > 0) return certain;
  return sourceStates.filter(
    ({ verdict, audiences, chains }) =>
      (!verdict.sealed || log === undefined) && (audiences.has(server) || chains.size === 0),
  );
}

/** A bundle owes only the calls under its mandate that its checkpoint covers. */
function mustHold(
  { verdict, scope, earlierCallEnds, periodEnd }: SourceState,
  { time, statement: { sequence } }: HeldReceipt,
  task: Task | undefined,
): boolean {
  // A cut shortens a period's range too.
  if (periodEnd && sequence >= periodEnd.size && time <= (periodEnd.until ?? time)) return true;
  if (isOutside(verdict, sequence) || earlierCallEnds.has(sequence)) return false;
  if (verdict.kind === 'ledger') return true;
  const isInScope =
    scope === undefined || task?.chain.links.some(({ identity }) => identity === scope) === true;
  return isInScope && sequence < (verdict.sealed?.size ?? 0);
}

function isOutside({ range, period }: SourceVerdict, sequence: number): boolean {
  return range !== undefined && (sequence < range.start || (period !== undefined && sequence >= range.end));
}

function differenceOf(
  { statement, outputHash, server }: HeldReceipt,
  { closing, verdict, audience }: Decision,
): string | undefined {
  if (server !== audience) return 'server';
  if (statement.outcome !== closing?.outcome) return 'outcome';
  if (outputHash !== closing.outputHash || statement.textHash !== closing.textHash) return 'result';
  if (statement.enforced === (verdict === 'unenforced')) return 'mode of enforcement';
  return statement.sequence === closing.sequence && statement.hash === closing.hash ? undefined : 'history';
}
