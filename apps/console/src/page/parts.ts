// What the sections share.
import { button, type Child, fill, html } from '@actect/viewer/page/dom';
import { sentence } from '@actect/viewer/page/words';

const TOAST_MS = 6000;

export const empty = (...children: Child[]) => html('p', { class: 'empty' }, children);

/**
 * Gives a function that draws data in `container` whenever the data has changed. An element with a `data-key` keeps
 * the focus, and stays open if it is a `details`.
 */
export function redrawing<Data>(container: HTMLElement, draw: (data: Data) => Child): (data: Data) => void {
  let drawn: string | undefined;
  const keyOf = (element: Element | null) => element?.closest<HTMLElement>('[data-key]')?.dataset.key;
  return (data) => {
    const text = JSON.stringify([data]);
    if (text === drawn) return;
    drawn = text;
    const hadFocus = container.contains(document.activeElement);
    const focused = keyOf(document.activeElement);
    const opened = new Set(Array.from(container.querySelectorAll('details[open]'), keyOf));
    fill(container, draw(data));
    for (const details of container.querySelectorAll('details')) details.open = opened.has(keyOf(details));
    if (!hadFocus) return;
    const same = [...container.querySelectorAll<HTMLElement>('button, summary')].find(
      (each) => keyOf(each) === focused,
    );
    (same ?? container.closest('section'))?.focus({ preventScroll: true });
  };
}

/** It floats above the page, so that it moves nothing. */
export const toast = html('div', { class: 'toast', role: 'status' });
let toastTimer: ReturnType<typeof setTimeout> | undefined;

export function say(message: string, { isFailure = false } = {}): void {
  clearTimeout(toastTimer);
  const dismiss = () => void fill(toast);
  fill(
    toast,
    html(
      'p',
      { class: isFailure ? 'fault' : 'plain' },
      sentence(message),
      isFailure && button({}, dismiss, 'Dismiss'),
    ),
  );
  if (!isFailure) toastTimer = setTimeout(dismiss, TOAST_MS);
}

/** Runs a request, and says how it went. */
export type Act = (request: Promise<unknown>, done: string) => Promise<boolean>;

/** Asks first. The dialog names its object, which the list behind it can then no longer change. */
export function confirmed(title: string, explanation: Child, verb: string, onConfirm: () => void): void {
  const close = () => dialog.close();
  const agree = () => {
    close();
    onConfirm();
  };
  const dialog: HTMLDialogElement = html(
    'dialog',
    { 'aria-labelledby': 'dialog-title' },
    html('h2', { id: 'dialog-title' }, title),
    html('p', {}, explanation),
    html(
      'div',
      { class: 'actions' },
      button({ autofocus: true }, close, 'Cancel'),
      button({ class: 'solid stop' }, agree, verb),
    ),
  );
  dialog.addEventListener('close', () => dialog.remove());
  document.body.append(dialog);
  dialog.showModal();
}
