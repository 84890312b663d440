import { html } from '@actect/viewer/page/dom';
import { count } from '@actect/viewer/page/words';

const TICK_MS = 10_000;

/** Such as "in 3 h 5 min" or "2 days ago". */
function fromNow(seconds: number): string {
  const ahead = seconds - Date.now() / 1000;
  const minutes = Math.floor(Math.abs(ahead) / 60);
  const hours = Math.floor(minutes / 60);
  if (minutes === 0) return ahead > 5 ? 'within a minute' : 'just now';
  const span =
    hours >= 48
      ? count(Math.floor(hours / 24), 'day')
      : hours > 0
        ? `${hours} h ${minutes % 60} min`
        : `${minutes} min`;
  return ahead > 0 ? `in ${span}` : `${span} ago`;
}

export function relativeTime(seconds: number): HTMLElement {
  return html(
    'span',
    { 'data-time': seconds, title: new Date(seconds * 1000).toLocaleString() },
    fromNow(seconds),
  );
}

/** In the reader's own zone, and with the date unless that is today's. */
export function clockTime(seconds: number): string {
  const date = new Date(seconds * 1000);
  return date.toDateString() === new Date().toDateString()
    ? date.toLocaleTimeString()
    : date.toLocaleString();
}

export function keepTimesCurrent(): void {
  setInterval(() => {
    for (const element of document.querySelectorAll<HTMLElement>('[data-time]'))
      element.textContent = fromNow(Number(element.dataset.time));
  }, TICK_MS);
}
