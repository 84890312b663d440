// Marks and pauses, worked out again from the calls that ran and from the operators' directives. What a guard says
// it marked plays no part.
import type { AllowedCall, MarkCondition } from '@actect/act';
import { quote } from '@actect/core/internal';
import type { DecisionEvidence, Mark } from '@actect/guard';
import {
  type DirectiveClaims,
  identityOf,
  isBefore,
  isCleared,
  marksSetBy,
  verifyDirective,
} from '@actect/guard/internal';
import { isPlumbing } from '../binding.js';
import { maxLead } from '../clock.js';
import { type Context, type Decision, type Entry, type Link, obtain, ran, type Step } from '../context.js';

/** A call that sets marks, or is judged by them. */
interface MarkedCall {
  readonly marks: readonly string[];
  readonly conditions: readonly MarkCondition[];
  readonly isApproved: boolean;
  /** The `jti` of the round before. */
  readonly continues: string | undefined;
}

type DirectiveStep = Step & { readonly claims: DirectiveClaims };
type Setting = { readonly mark: Mark; readonly by: Decision };

/** How firmly an earlier step binds a call. */
type Hold = 'binds' | 'in flight' | undefined;

export class Restrictions {
  readonly #calls = new Map<Decision, MarkedCall>();
  readonly #directives: DirectiveStep[] = [];
  /** The stores that a ledger says were rebuilt from it, and so hold all that came before in that ledger. */
  readonly #rebuilt = new Set<string>();
  readonly #firstUses = new Map<string, Step>();
  readonly #reported = new Set<Decision>();
  readonly #context: Context;

  constructor(context: Context) {
    this.#context = context;
  }

  /** Takes a call that the guard and the mandates allowed. */
  addCall(decision: Decision, evidence: DecisionEvidence, { marks, conditions }: AllowedCall): void {
    if (decision.isCopy || marks.length + conditions.length === 0) return;
    const { notes } = this.#context;
    const isObserved = marks.length > 0 && evidence.marks?.length === 0;
    if (isObserved)
      notes.notice(
        'AUDIT_UNENFORCED',
        decision,
        `observe mode let ${quote(evidence.action)} run without setting its marks`,
      );
    else if (marks.some((mark) => !evidence.marks?.includes(mark)))
      notes.error('AUDIT_CHARGE_MISMATCH', decision, 'the guard did not set every mark that the call sets');
    const { approval, continues } = evidence;
    this.#calls.set(decision, {
      marks: isObserved ? [] : marks,
      conditions,
      isApproved: approval !== undefined,
      continues,
    });
  }

  addRebuild(store: string, { source }: Entry): void {
    this.#rebuilt.add(`${source} ${store}`);
  }

  /** Gives the operator's name, if the directive holds. One that does not lifts nothing. */
  async addDirective(token: string, step: Step): Promise<string | undefined> {
    const { notes, trust, settings } = this.#context;
    try {
      const { audience, time: now } = step;
      const claims = await verifyDirective(token, trust, {
        audience,
        now,
        clockTolerance: settings.clockTolerance,
      });
      const first = obtain(this.#firstUses, identityOf(claims), () => step);
      // A second source may be a copy of the same ledger.
      if (
        first === step ||
        (first.source !== step.source && first.store === step.store && first.order === step.order)
      )
        this.#directives.push({ ...step, claims });
      else
        notes.error(
          'AUDIT_DIRECTIVE_INVALID',
          step,
          `the directive was used up on ${this.#context.where(first, step)}`,
        );
      return claims.iss;
    } catch (error) {
      return void notes.refusal('AUDIT_DIRECTIVE_INVALID', step, 'the directive does not verify', error);
    }
  }

  /** A ledger's own order catches a guard that lies about the store's. The store's order spans ledgers. */
  finish(): void {
    const hasPause = this.#directives.some(({ claims }) => claims.directive === 'pause');
    const calls = hasPause ? this.#context.decisions.filter(ran) : this.#calls.keys();
    const steps = [...calls, ...this.#directives];
    const groupBy = (member: 'source' | 'store') => {
      const groups = new Map<unknown, typeof steps>();
      for (const step of steps) obtain(groups, step[member], () => []).push(step);
      return [...groups.values()];
    };
    for (const group of groupBy('source')) this.#replay(group.sort((a, b) => a.line - b.line));
    for (const group of groupBy('store')) this.#replay(group.sort((a, b) => a.order - b.order));
  }

  #replay(steps: readonly (Decision | DirectiveStep)[]): void {
    /** By holder and name: the oldest setting that has not lapsed, and the newest. */
    const settings = new Map<string, Setting[]>();
    /** The rounds, by subject and `jti`, that a person let pass their marks. */
    const passed = new Set<string>();
    let lifts: DirectiveStep[] = [];
    let pause: DirectiveStep | undefined;
    for (const step of steps) {
      // A step that came just before a lifting directive can be written just after it.
      lifts = lifts.filter(({ time }) => step.time - time <= maxLead(this.#context));
      if (!('claims' in step)) {
        if (pause && !isPlumbing(step.task.action)) this.#checkPause(step, pause);
        this.#checkMarks(step, settings, passed, lifts);
      } else if (step.claims.directive === 'pause') {
        if (!lifts.some((lift) => lift.claims.directive === 'resume' && isOvertaken(step, lift)))
          pause = step;
      } else {
        lifts.push(step);
        if (step.claims.directive === 'resume' && pause && isBefore(pause, step)) pause = undefined;
        if (step.claims.directive !== 'clear_marks') continue;
        for (const [key, known] of settings)
          settings.set(
            key,
            known.filter(({ mark }) => !isCleared(mark, step.claims, step)),
          );
      }
    }
  }

  #checkPause(call: Decision, pause: Step): void {
    const message = `${quote(call.task.action)} ran after the pause on ${this.#context.where(pause, call)}`;
    this.#report(call, this.#holdOf(pause, call), 'AUDIT_RAN_PAUSED', message);
  }

  #checkMarks(
    call: Decision,
    settings: Map<string, Setting[]>,
    passed: Set<string>,
    lifts: DirectiveStep[],
  ): void {
    const marked = this.#calls.get(call);
    if (!marked) return;
    const { iss, jti, action, chain } = call.task;
    const root = (chain.links.at(-1) as Link).claims;
    const keyOf = (name: string) => JSON.stringify([root.iss, root.sub, name]);
    const live = (name: string) =>
      (settings.get(keyOf(name)) ?? []).filter(({ mark }) => mark.until > call.time);

    const hasPassed = marked.isApproved || passed.has(`${iss} ${marked.continues}`);
    if (hasPassed) passed.add(`${iss} ${jti}`);
    for (const { rule, marks } of marked.conditions) {
      if (rule === 'ask_after' && hasPassed) continue;
      const found = marks.map((name) => live(name).find(({ by }) => this.#holdOf(by, call))?.by);
      if (!found.every((by) => by !== undefined)) continue;
      const hold = found.every((by) => this.#holdOf(by, call) === 'binds') ? 'binds' : 'in flight';
      const causes = found.map(
        (by, index) => `${quote(marks[index] ?? '')} on ${this.#context.where(by, call)}`,
      );
      const how = rule === 'ask_after' ? ' without an approval' : '';
      this.#report(
        call,
        hold,
        'AUDIT_RAN_MARKED',
        `${quote(action)} ran${how} after calls had set ${causes.join(' and ')}`,
      );
    }

    for (const mark of marksSetBy(marked.marks, root, { ...call, action })) {
      const isLifted = (lift: DirectiveStep) =>
        lift.claims.directive === 'clear_marks' &&
        isOvertaken(call, lift) &&
        isCleared(mark, lift.claims, lift);
      if (lifts.some(isLifted)) continue;
      const known = live(mark.name);
      const longest = known
        .slice(1)
        .filter((setting) => setting.mark.until > mark.until)
        .slice(0, 1);
      settings.set(keyOf(mark.name), [...known.slice(0, 1), ...longest, { mark, by: call }]);
    }
  }

  /** A store's order can condemn a call, but clears it only if the two came at about the same time. */
  #holdOf(earlier: Step, call: Decision): Hold {
    if (earlier.store !== call.store) {
      const shares = earlier.audience === call.audience || this.#rebuilt.has(`${call.source} ${call.store}`);
      return shares ? 'binds' : undefined;
    }
    const isClose = call.time - earlier.time <= maxLead(this.#context);
    return call.order < earlier.order && isClose ? 'in flight' : 'binds';
  }

  #report(call: Decision, hold: Hold, code: 'AUDIT_RAN_MARKED' | 'AUDIT_RAN_PAUSED', message: string): void {
    if (!hold || this.#reported.has(call)) return;
    const { notes } = this.#context;
    if (hold === 'in flight')
      notes.notice(
        'AUDIT_IN_FLIGHT',
        call,
        `${message}; the guard says that it had admitted the call just before`,
      );
    else {
      this.#reported.add(call);
      notes.error(code, call, message);
    }
  }
}

const isOvertaken = (step: Step, lift: Step) => step.store === lift.store && step.order < lift.order;
