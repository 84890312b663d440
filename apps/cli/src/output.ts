// Results go to stdout and everything else to stderr. Whatever is printed as text passes through `printable`.
import { printable } from '@actect/core';
import { describeError } from '@actect/home/internal/errors';

/** Prints each argument as one line, so a line break in someone's text cannot forge another. */
export function print(...lines: readonly string[]): void {
  process.stdout.write(lines.map((line) => `${printable(line)}\n`).join(''));
}

export function note(message: string): void {
  process.stderr.write(`actect: ${printable(message)}\n`);
}

export function noteError(error: unknown): void {
  note(describeError(error));
}

/** JSON in which what could steer a terminal is escaped. It parses to the same value. */
export function toJson(value: unknown, indent?: number): string {
  return escapeInStrings(JSON.stringify(value, undefined, indent));
}

/** For JSON or TOML in which only the strings can hold such characters. */
export function escapeInStrings(text: string): string {
  const escapeUnit = (unit: string) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`;
  return text.replace(/[\u007f-\u009f\p{Cf}\p{Zl}\p{Zp}]/gu, (character) =>
    character.split('').map(escapeUnit).join(''),
  );
}

export function printJson(value: unknown): void {
  process.stdout.write(`${toJson(value, 2)}\n`);
}

/** Lines in which every column but the last is padded to one width. */
export function columns(rows: readonly (readonly string[])[]): string[] {
  const widths: number[] = [];
  const cells = rows.map((row) => row.map(printable));
  for (const row of cells) {
    for (const [index, cell] of row.entries()) widths[index] = Math.max(widths[index] ?? 0, cell.length);
  }
  return cells.map((row) =>
    row
      .map((cell, index) => cell.padEnd(widths[index] ?? 0))
      .join('  ')
      .trimEnd(),
  );
}
