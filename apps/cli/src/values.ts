// Parsers for the values of options.

import type { HeaderLine } from '@actect/gateway/internal';
import { DURATION_FORMS, MAX_TIMEOUT, readDuration } from '@actect/home/internal/durations';
import { usageError } from '@actect/home/internal/errors';
import { InvalidArgumentError } from 'commander';

export function durationOrZero(text: string): number {
  return readDuration(text) ?? invalid(DURATION_FORMS);
}

export function duration(text: string): number {
  return durationOrZero(text) || invalid('at least 1s');
}

export function timeout(text: string): number {
  const seconds = duration(text);
  return seconds <= MAX_TIMEOUT ? seconds : invalid('at most 24d');
}

export function count(text: string): number {
  return /^\d{1,15}$/.test(text) ? Number(text) : invalid('a whole number');
}

export function positiveCount(text: string): number {
  return count(text) || invalid('at least 1');
}

/** Unix seconds from a duration before now, or from an ISO 8601 date or time. */
export function pastTime(text: string): number {
  const ago = /^\d+$/.test(text) ? undefined : readDuration(text);
  if (ago !== undefined) return Math.floor(Date.now() / 1000) - ago;
  const time = /^\d{4}-\d\d-\d\d(T|$)/.test(text) ? Date.parse(text) : Number.NaN;
  return Number.isNaN(time) ? invalid(`${DURATION_FORMS}, or a time such as 2030-01-31T09:00Z`) : time / 1000;
}

export function rate(text: string): { calls: number; seconds: number } {
  const [, calls, period = ''] = /^(\d{1,15})\/(.+)$/.exec(text) ?? [];
  const seconds = readDuration(/^\d/.test(period) ? period : `1${period}`);
  return Number(calls) && seconds
    ? { calls: Number(calls), seconds }
    : invalid('at least 1 call per period, such as 10/1m');
}

export function httpUrl(text: string): URL {
  const url = URL.canParse(text) ? new URL(text) : undefined;
  return url && /^https?:$/.test(url.protocol) ? url : invalid('a URL that begins http:// or https://');
}

/** The parser of options repeats a value that it is told is invalid, so this fails in a way of its own. */
export function webhookUrl(text: string): string {
  const url = URL.canParse(text) ? new URL(text) : undefined;
  if (url && /^https?:$/.test(url.protocol)) return url.href;
  throw usageError('--webhook needs a URL that begins http:// or https://');
}

export interface Address {
  readonly host: string;
  readonly port: number;
}

export function address(text: string): Address {
  const [, bracketed, plain, port] = /^(?:(?:\[(.+)\]|([^:]*)):)?(\d{1,5})$/.exec(text) ?? [];
  if (port === undefined || Number(port) > 65_535) invalid('HOST:PORT, such as 127.0.0.1:8080');
  return { host: bracketed || plain || '127.0.0.1', port: Number(port) };
}

export function headerLine(text: string): HeaderLine {
  const [, name, value] = /^([\w-]+): *([ -~]*)$/.exec(text) ?? [];
  return name && value !== undefined ? [name, value] : invalid('"Name: value"');
}

/** For an option that may be given again. */
export function repeated<Value = string>(parse: (text: string) => Value = (text) => text as Value) {
  return (text: string, earlier: Value[] = []): Value[] => [...earlier, parse(text)];
}

/** For an option that may be given again, or with commas between its values. */
export function listed(text: string, earlier: string[] = []): string[] {
  const items = text.split(',').map((item) => item.trim());
  return items.includes('') ? invalid('a name, or names with commas between them') : [...earlier, ...items];
}

export function listedFrom(choices: readonly string[]) {
  return (text: string, earlier?: string[]): string[] => {
    const items = listed(text, earlier);
    return items.every((item) => choices.includes(item)) ? items : invalid(choices.join(' or '));
  };
}

function invalid(expected: string): never {
  throw new InvalidArgumentError(`Give ${expected}.`);
}

export function port(text: string): number {
  return /^\d{1,5}$/.test(text) && Number(text) <= 65_535 ? Number(text) : invalid('a port, such as 8040');
}
