// Marks and pauses, worked out again from the calls that ran and from the operators' directives. What a guard says
// it marked plays no part.
import type { AllowedCall, MandateClaims, MarkCondition } from '@actect/act';
import { quote } from '@actect/core/internal';
import type { DecisionEvidence, EntryEvidence } from '@actect/guard';
import type { Mark } from '@actect/guard/internal';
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
  /** Whether the guard says that it only observed the call, and so set none of its marks. */
  readonly isObserved: boolean;
  readonly isApproved: boolean;
  /** The `jti` of the round before. */
  readonly continues: string | undefined;
}

type DirectiveStep = Step & { readonly claims: DirectiveClaims };
/** What a `state` entry brings in from a store, or from an earlier log. */
type CarriedStep = Step & ({ readonly mark: Mark } | { readonly isPause: true });
type Setting = { readonly mark: Mark; readonly by: Step };

/** What is in force at one point of a replay. */
interface Standing {
  /** By holder and name: the oldest setting that has not lapsed, the newest, and any that lasts longer. */
  readonly settings: Map<string, Setting[]>;
  /** The rounds, by subject and `jti`, that a person let pass their marks. */
  readonly passed: Set<string>;
  readonly lifts: DirectiveStep[];
  pause?: Step;
}

const keyOf = ({ issuer, subject, name }: Pick<Mark, 'issuer' | 'subject' | 'name'>, isObserved = false) =>
  JSON.stringify([issuer, subject, name, isObserved]);

/** How firmly an earlier step binds a call. `observed` would have bound it, but for observe mode. */
type Hold = 'binds' | 'in flight' | 'observed' | undefined;

export class Restrictions {
  readonly #calls = new Map<Decision, MarkedCall>();
  readonly #directives: DirectiveStep[] = [];
  readonly #carried: CarriedStep[] = [];
  readonly #firstUses = new Map<string, Step>();
  readonly #reported = new Set<string>();
  /** Where the replay of each source, and of each store, has got to. */
  readonly #standings = new Map<string, Standing>();
  #hasPause = false;
  readonly #context: Context;

  constructor(context: Context) {
    this.#context = context;
  }

  /** Takes a call that the guard and the mandates allowed. */
  addCall(decision: Decision, evidence: DecisionEvidence, { marks, conditions }: AllowedCall): void {
    if (decision.isCopy || marks.length + conditions.length === 0) return;
    const { notes } = this.#context;
    const isObserved = marks.length > 0 && evidence.marks?.length === 0;
    if (!isObserved && marks.some((mark) => !evidence.marks?.includes(mark)))
      notes.error('AUDIT_CHARGE_MISMATCH', decision, 'the guard did not set every mark that the call sets');
    const { approval, continues } = evidence;
    this.#calls.set(decision, {
      marks,
      conditions,
      isObserved,
      isApproved: approval !== undefined,
      continues,
    });
  }

  addCarried({ marks = [], pause }: EntryEvidence & { kind: 'state' }, entry: Entry): void {
    for (const mark of marks)
      this.#carried.push({ ...entry, audience: mark.audience, store: mark.store, order: mark.order, mark });
    if (pause)
      this.#carried.push({ ...entry, audience: '', store: pause.store, order: pause.order, isPause: true });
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
  judge(decisions: readonly Decision[], isDue: (step: Step) => boolean): void {
    const takeDue = <Item extends Step>(steps: Item[]) => steps.splice(0, steps.findLastIndex(isDue) + 1);
    const [directives, carried] = [takeDue(this.#directives), takeDue(this.#carried)];
    this.#hasPause ||=
      directives.some(({ claims }) => claims.directive === 'pause') ||
      carried.some((step) => 'isPause' in step);
    const calls = decisions.filter((call) => (this.#hasPause ? ran(call) : this.#calls.has(call)));
    const taken: (Decision | DirectiveStep | CarriedStep)[] = [...calls, ...directives];
    const groupBy = (steps: typeof taken, member: 'source' | 'store') => {
      const groups = new Map<string, typeof steps>();
      for (const step of steps) obtain(groups, `${member} ${step[member]}`, () => []).push(step);
      return groups;
    };
    for (const [key, group] of groupBy([...taken, ...carried], 'source'))
      this.#replay(
        key,
        group.sort((a, b) => a.line - b.line),
      );
    for (const [key, group] of groupBy(taken, 'store'))
      this.#replay(
        key,
        group.sort((a, b) => a.order - b.order),
      );
    for (const call of calls) this.#calls.delete(call);
  }

  #replay(key: string, steps: readonly (Decision | DirectiveStep | CarriedStep)[]): void {
    const standing = obtain(this.#standings, key, () => ({
      settings: new Map(),
      passed: new Set<string>(),
      lifts: [],
    }));
    for (const step of steps) {
      if ('task' in step) this.#takeCall(step, standing);
      else if ('mark' in step) setMark(standing, keyOf(step.mark), { mark: step.mark, by: step });
      else if ('isPause' in step) standing.pause = step;
      else this.#takeDirective(step, standing);
    }
  }

  #takeDirective(step: DirectiveStep, standing: Standing): void {
    const { settings, lifts, pause } = standing;
    const { directive } = step.claims;
    if (directive === 'pause') {
      if (!this.#liftsAfter(step, lifts).some(({ claims }) => claims.directive === 'resume'))
        standing.pause = step;
      return;
    }
    lifts.push(step);
    if (directive === 'resume' && pause && isBefore(pause, step)) standing.pause = undefined;
    for (const [key, known] of directive === 'clear_marks' ? settings : [])
      settings.set(
        key,
        known.filter(({ mark }) => !isCleared(mark, step.claims, step)),
      );
  }

  /** The directives that are written before a step, and that the store took just after it. */
  #liftsAfter(step: Step, lifts: readonly DirectiveStep[]): DirectiveStep[] {
    const recent = lifts.slice(
      lifts.findLastIndex(({ time }) => step.time - time > maxLead(this.#context)) + 1,
    );
    return recent.filter(({ store, order }) => step.store === store && step.order < order);
  }

  #takeCall(call: Decision, standing: Standing): void {
    const { pause, passed, lifts } = standing;
    const { iss, jti, action, chain } = call.task;
    if (pause && !isPlumbing(action)) {
      const message = `${quote(action)} ran after the pause on ${this.#context.where(pause, call)}`;
      this.#report(call, this.#holdOf(pause, call), 'AUDIT_RAN_PAUSED', message);
    }
    const marked = this.#calls.get(call);
    if (!marked) return;
    const root = (chain.links.at(-1) as Link).claims;
    const hasPassed = marked.isApproved || passed.has(`${iss} ${marked.continues}`);
    if (hasPassed) passed.add(`${iss} ${jti}`);
    for (const condition of marked.conditions)
      if (condition.rule === 'refuse_after' || !hasPassed)
        this.#checkCondition(call, root, condition, standing);

    const clearings = this.#liftsAfter(call, lifts).filter(
      ({ claims }) => claims.directive === 'clear_marks',
    );
    for (const mark of marksSetBy(marked.marks, root, { ...call, action })) {
      if (!clearings.some((lift) => isCleared(mark, lift.claims, lift)))
        setMark(standing, keyOf(mark, marked.isObserved), { mark, by: call });
    }
  }

  #checkCondition(
    call: Decision,
    root: MandateClaims,
    { rule, marks }: MarkCondition,
    { settings }: Standing,
  ): void {
    const setterOf = (name: string, isObserved: boolean) =>
      settings
        .get(keyOf({ issuer: root.iss, subject: root.sub, name }, isObserved))
        ?.find(({ mark, by }) => mark.until > call.time && this.#holdOf(by, call))?.by;
    const enforced = marks.map((name) => setterOf(name, false));
    const found = marks.map((name, index) => enforced[index] ?? setterOf(name, true));
    if (!found.every((by) => by !== undefined)) return;
    const isFirm = found.every((by) => this.#holdOf(by, call) === 'binds');
    const causes = found.map(
      (by, index) => `${quote(marks[index] ?? '')} on ${this.#context.where(by, call)}`,
    );
    const how = rule === 'ask_after' ? ' without an approval' : '';
    const message = `${quote(call.task.action)} ran${how} after calls had set ${causes.join(' and ')}`;
    this.#report(
      call,
      enforced.includes(undefined) ? 'observed' : isFirm ? 'binds' : 'in flight',
      'AUDIT_RAN_MARKED',
      message,
    );
  }

  /** A store's order can condemn a call, but clears it only if the two came at about the same time. */
  #holdOf(earlier: Step, call: Decision): Hold {
    if (earlier.store !== call.store) {
      const shares = earlier.audience === call.audience || this.#context.stateOf(call).isHome;
      return shares ? 'binds' : undefined;
    }
    const isClose = call.time - earlier.time <= maxLead(this.#context);
    return call.order < earlier.order && isClose ? 'in flight' : 'binds';
  }

  #report(call: Decision, hold: Hold, code: 'AUDIT_RAN_MARKED' | 'AUDIT_RAN_PAUSED', message: string): void {
    const key = `${call.id} ${hold}`;
    if (!hold || this.#reported.has(key)) return;
    this.#reported.add(key);
    const { notes } = this.#context;
    if (hold === 'binds') notes.error(code, call, message);
    else if (hold === 'in flight')
      notes.notice(
        'AUDIT_IN_FLIGHT',
        call,
        `${message}; the guard says that it had admitted the call just before`,
      );
    else {
      notes.notice('AUDIT_UNENFORCED', call, `${message}, had observe mode not kept them from it`);
      notes.counts.allowed--;
      notes.counts.unenforced++;
    }
  }
}

function setMark({ settings }: Standing, key: string, added: Setting): void {
  const [oldest, ...later] = (settings.get(key) ?? []).filter(({ mark }) => mark.until > added.by.time);
  const longer = later.find(({ mark }) => mark.until > added.mark.until);
  settings.set(
    key,
    [oldest, longer, added].filter((setting) => setting !== undefined),
  );
}
