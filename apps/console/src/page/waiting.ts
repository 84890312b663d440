// The calls that wait. New ones join at the end, and one that has ended keeps its place while the pointer is near.
import { button, fill, html, section } from '@actect/viewer/page/dom';
import { number } from '@actect/viewer/page/words';
import type { Board } from '../api.js';
import { CallCard } from './call-card.js';
import { type Act, empty } from './parts.js';

const LINGER_MS = 2000;
const SWEEP_MS = 500;

const key = (name: string) => html('kbd', {}, name);

export class WaitingSection {
  readonly element: HTMLElement;
  readonly #cards = new Map<string, CallCard>();
  readonly #act: Act;
  readonly #list = html('div', { class: 'calls' });
  readonly #nothing = empty('No call is waiting. One that needs your answer will appear here by itself.');
  readonly #keys = html(
    'p',
    { class: 'note keys' },
    [key('j'), key('k'), ' next and previous'],
    [key('a'), ' approve', key('d'), ' deny', key('r'), ' give a reason'],
  );
  readonly #more: HTMLButtonElement;
  #hasPointer = false;

  constructor(act: Act, showMore: () => void) {
    this.#act = act;
    this.#more = button({ class: 'more' }, showMore);
    this.element = section('waiting', 'Waiting for you', this.#keys, this.#list, this.#nothing, this.#more);
    for (const [type, hasPointer] of [
      ['pointerenter', true],
      ['pointerleave', false],
    ] as const) {
      this.#list.addEventListener(type, () => {
        this.#hasPointer = hasPointer;
      });
    }
    document.addEventListener('keydown', (event) => this.#onKey(event));
    setInterval(() => this.#sweep(), SWEEP_MS);
  }

  /** Makes a change to the page, after which each card that it has moved or added takes no answer for a moment. */
  steadily(change: () => void): void {
    const before = new Map(Array.from(this.#cards.values(), (card) => [card, card.position]));
    change();
    this.#nothing.hidden = this.#cards.size > 0;
    this.#keys.hidden = this.#cards.size === 0;
    for (const card of [...this.#cards.values()].filter((each) => each.position !== before.get(each)))
      card.unsettle();
  }

  show({ waiting, waitingCount }: Board, canShowMore: boolean): void {
    const current = new Set(waiting.map(({ fingerprint }) => fingerprint));
    for (const [fingerprint, card] of this.#cards) if (!current.has(fingerprint)) card.withdraw();
    for (const call of waiting) {
      const known = this.#cards.get(call.fingerprint);
      known?.update(call);
      if (known) continue;
      const card = new CallCard(call, this.#act);
      this.#cards.set(call.fingerprint, card);
      this.#list.append(card.element);
    }
    const left = waitingCount - waiting.length;
    fill(
      this.#more,
      canShowMore
        ? `Show more (${number(left)} left)`
        : `${number(left)} more will appear as you answer these`,
    );
    Object.assign(this.#more, { hidden: left === 0, disabled: !canShowMore });
  }

  #sweep(): void {
    const isOld = ({ endedAt = Infinity }: CallCard) => endedAt + LINGER_MS < Date.now();
    const old = [...this.#cards].filter(([, card]) => isOld(card));
    if (this.#hasPointer || old.length === 0) return;
    this.steadily(() => {
      for (const [fingerprint, { element }] of old) {
        // The focus never passes to another call by itself.
        if (element.contains(document.activeElement)) this.element.focus({ preventScroll: true });
        element.remove();
        this.#cards.delete(fingerprint);
      }
    });
  }

  #onKey(event: KeyboardEvent): void {
    const isTyping = event.target instanceof Element && event.target.closest('input, select, dialog');
    if (isTyping || event.ctrlKey || event.metaKey || event.altKey || !['j', 'k'].includes(event.key)) return;
    const cards = [...this.#cards.values()];
    if (event.key === 'k') cards.reverse();
    const here = cards.findIndex(({ element }) => element.contains(document.activeElement));
    const next = cards.slice(here + 1).find(({ endedAt }) => endedAt === undefined);
    next?.element.focus({ preventScroll: true });
    next?.element.scrollIntoView({ block: 'nearest' });
  }
}
