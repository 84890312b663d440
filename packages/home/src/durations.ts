export const UNIT_SECONDS = { s: 1, m: 60, h: 3600, d: 86_400, w: 604_800 };

/** Seconds from `90s`, `15m`, `1h30m`, `7d` or a bare number of seconds. */
export function readDuration(text: string): number | undefined {
  const compact = text.replaceAll(' ', '');
  if (/^\d{1,10}$/.test(compact)) return Number(compact);
  if (!/^(\d{1,6}(\.\d+)?[smhdw])+$/.test(compact)) return undefined;
  let seconds = 0;
  for (const [, amount, unit] of compact.matchAll(/([\d.]+)(\w)/g)) {
    seconds += Number(amount) * UNIT_SECONDS[unit as keyof typeof UNIT_SECONDS];
  }
  return Math.round(seconds);
}

/** A file gives a duration as such text, or as a number of seconds. */
export const toSeconds = (duration?: number | string) =>
  typeof duration === 'string' ? readDuration(duration) : duration;

/** Node's timers fire at once when given more than about 24 days. */
export const MAX_TIMEOUT = 24 * UNIT_SECONDS.d;

export const DURATION_FORMS = 'a duration such as 90s, 15m, 1h30m or 7d';

export function formatDuration(seconds: number): string {
  const parts: string[] = [];
  let rest = Math.round(seconds);
  for (const unit of ['d', 'h', 'm', 's'] as const) {
    const amount = Math.floor(rest / UNIT_SECONDS[unit]);
    rest -= amount * UNIT_SECONDS[unit];
    if (amount > 0) parts.push(amount + unit);
  }
  return parts.slice(0, 2).join('') || '0s';
}
