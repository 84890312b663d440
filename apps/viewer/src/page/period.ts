// A period is named by the beginning of a time as the page shows it, such as "2030-01" or "2030-01-31 09".

export interface Span {
  /** Unix seconds. `end` is the first that lies outside. */
  readonly start: number;
  readonly end: number;
}

const NAME = /^(\d{4})(?:-(\d\d)(?:-(\d\d)(?:[ T]+(\d\d?)(?::(\d\d)(?::(\d\d))?)?)?)?)? *(?:Z|UTC)?$/i;

export function spanOf(name: string): Span | undefined {
  const parts = NAME.exec(name.trim())?.slice(1).filter(Boolean).map(Number);
  if (!parts) return undefined;
  const dateOf = ([year = 0, month = 1, day = 1, ...time]: number[]) =>
    new Date(Date.UTC(year, month - 1, day, ...time));
  const start = dateOf(parts);
  // Date.UTC takes the 31st of February for a day in March.
  const given = start.toISOString().split(/\D/).map(Number);
  if (parts.some((part, index) => part !== given[index])) return undefined;
  const end = dateOf(parts.with(-1, (parts.at(-1) as number) + 1));
  return { start: start.getTime() / 1000, end: end.getTime() / 1000 };
}
