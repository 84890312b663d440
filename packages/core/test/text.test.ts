import { expect, test } from 'vitest';
import { printable } from '../src/index.js';
import { quote } from '../src/internal.js';

test('controls and invisible characters are spelled out, and other text is kept', () => {
  expect(printable('\x1b[2J\n\x9b\u202e\u2028\ud800')).toBe(
    '\\u{1b}[2J\\u{a}\\u{9b}\\u{202e}\\u{2028}\\u{d800}',
  );
  expect(printable('a\u{e0100}\ufe01\u3164')).toBe('a\\u{e0100}\\u{fe01}\\u{3164}');
  expect(printable('naïve 日本 😀')).toBe('naïve 日本 😀');
});

test('a quoted name is short, and stays well formed when cut inside a character', () => {
  expect(quote('a\n')).toBe('"a\\u{a}"');
  expect(quote(`${'a'.repeat(79)}😀 and more`)).toBe(`"${'a'.repeat(79)}\\u{d83d}…"`);
});
