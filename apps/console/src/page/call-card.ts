// One waiting call. A card is made for one fingerprint, and never shows or answers another call.
import { badge } from '@actect/viewer/page/badge';
import { button, code, definitions, fill, html, note, party } from '@actect/viewer/page/dom';
import { sentence } from '@actect/viewer/page/words';
import type { WaitingCall } from '../api.js';
import { ask } from './connection.js';
import { markOrigin } from './marks.js';
import { type Act, say } from './parts.js';
import { argumentList, spelt } from './text.js';
import { relativeTime } from './time.js';

/** A click that comes sooner than this after a button has moved was aimed at something else. */
const SETTLE_MS = 700;
const MAX_REASON_LENGTH = 500;

export class CallCard {
  readonly element: HTMLElement;
  /** Since when the call no longer waits. */
  endedAt: number | undefined;
  readonly #call: WaitingCall;
  readonly #act: Act;
  readonly #context = html('div');
  readonly #actions = html('div', { class: 'actions' });
  readonly #reason = html('input', {
    'aria-label': 'Reason for a denial',
    placeholder: 'If you deny, tell the agent why',
    maxlength: MAX_REASON_LENGTH,
    autocomplete: 'off',
  });
  readonly #buttons = [
    button({ class: 'solid good', 'aria-keyshortcuts': 'a' }, () => this.#answer(true), 'Approve'),
    button({ class: 'stop', 'aria-keyshortcuts': 'd' }, () => this.#answer(false), 'Deny'),
  ];
  #shownContext = '';
  #settling: ReturnType<typeof setTimeout> | undefined;
  #isAnswering = false;

  constructor(call: WaitingCall, act: Act) {
    this.#call = call;
    this.#act = act;
    const heading = html(
      'h3',
      { id: `call-${call.fingerprint}` },
      party(call.parties.at(-1) as string),
      ' asks to call ',
      html('code', {}, spelt(call.tool)),
      ' at ',
      party(call.server),
    );
    this.element = html(
      'article',
      { class: 'card call', tabindex: 0, 'aria-labelledby': heading.id },
      html('header', {}, heading, note(relativeTime(call.requestedAt), ' · ', code(call.id))),
      this.#context,
      argumentList(call.arguments),
      fill(this.#actions, this.#buttons, this.#reason),
    );
    this.element.addEventListener('keydown', (event) => this.#onKey(event));
    this.update(call);
  }

  /** Where the buttons are in the window. */
  get position(): number {
    return Math.round(this.#actions.getBoundingClientRect().top);
  }

  /** The description and the marks may change while a call waits. Neither is signed. */
  update({ description, marks }: WaitingCall): void {
    const context = JSON.stringify([description, marks]);
    if (context === this.#shownContext) return;
    this.#shownContext = context;
    const { cause, purpose, parties } = this.#call;
    const why = [
      sentence(cause?.reason ?? 'the guard does not say'),
      cause && cause.rule !== 'oversight' && [' The rule is ', code(cause.rule), '.'],
      marks.map((mark) => html('div', {}, badge({ tone: 'warn', word: mark.name }), ' ', markOrigin(mark))),
    ];
    fill(
      this.#context,
      definitions([
        ['Why it waits', why],
        ['Purpose', spelt(purpose)],
        ['Granted by', parties.slice(0, -1).map((name, index) => [index > 0 && ', then ', party(name)])],
        [
          'The server says',
          description === undefined ? note('No description of this tool has been seen.') : spelt(description),
        ],
      ]),
    );
  }

  /** Takes no answer for a moment. */
  unsettle(): void {
    clearTimeout(this.#settling);
    this.#settling = setTimeout(() => {
      this.#settling = undefined;
      this.#showReadiness();
    }, SETTLE_MS);
    this.#showReadiness();
  }

  /** For a call that has left the list. If the answer is on its way from here, that will say how it ended. */
  withdraw(): void {
    if (!this.#isAnswering)
      this.#end('plain', 'No longer waiting', 'It was answered elsewhere, or withdrawn.');
  }

  #showReadiness(): void {
    const isBusy = this.#settling !== undefined || this.#isAnswering;
    for (const each of this.#buttons) each.setAttribute('aria-disabled', String(isBusy));
  }

  #onKey(event: KeyboardEvent): void {
    if (event.ctrlKey || event.metaKey || event.altKey || event.repeat || event.isComposing) return;
    const backToCard = () => this.element.focus();
    const deny = () => this.#answer(false);
    const keys: Record<string, () => unknown> =
      event.target === this.#reason
        ? { Enter: deny, Escape: backToCard }
        : { a: () => this.#approveIfSeen(), d: deny, r: () => this.#reason.focus() };
    if (!Object.hasOwn(keys, event.key)) return;
    event.preventDefault();
    keys[event.key]?.();
  }

  /** A click must scroll past every argument to reach its button. A key could approve what blank lines had pushed out of view. */
  #approveIfSeen(): void {
    if (this.endedAt === undefined && this.position > innerHeight)
      say('That call goes on below, so nothing was signed. Scroll to its end, and answer again');
    else void this.#answer(true);
  }

  async #answer(approved: boolean): Promise<void> {
    if (this.endedAt !== undefined || this.#isAnswering) return;
    if (this.#settling !== undefined)
      return say('That call has only just moved here, so nothing was signed. Check it, and answer again');
    const { id, fingerprint, tool } = this.#call;
    const reason = (!approved && this.#reason.value.trim()) || undefined;
    this.#isAnswering = true;
    this.#showReadiness();
    const isDone = await this.#act(
      ask('answer', { id, fingerprint, approved, reason }),
      `${approved ? 'Approved' : 'Denied'} ${tool}`,
    );
    this.#isAnswering = false;
    this.#showReadiness();
    if (isDone && approved) this.#end('good', 'Approved', 'It may run once.');
    else if (isDone) this.#end('stop', 'Denied', reason ?? '');
  }

  /** The card keeps its height and the focus, so that a second click or key reaches no other call. */
  #end(tone: 'good' | 'stop' | 'plain', word: string, explanation: string): void {
    if (this.endedAt !== undefined) return;
    this.endedAt = Date.now();
    if (this.element.contains(document.activeElement)) this.element.focus({ preventScroll: true });
    this.#actions.style.height = `${this.#actions.getBoundingClientRect().height}px`;
    fill(this.#actions, badge({ tone, word }), note(explanation));
    this.element.classList.add('ended');
  }
}
