// Each parser against an independent reading of the same input.
import { posix, win32 } from 'node:path';
import { parse as parseLegacyUrl } from 'node:url';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { glob } from '../src/constraints/glob.js';
import { formatArgumentKey, parseArgumentKey } from '../src/constraints/pointer.js';
import { createScope } from '../src/constraints/rule.js';
import {
  ActError,
  describeMandate,
  didKey,
  didKeyResolver,
  didWebResolver,
  evaluateCall,
  formatActField,
  parseActField,
} from '../src/index.js';
import { evaluateValue, holds, reading, textOf, unsigned } from './helpers.js';

const patterns = textOf(['a', 'b', '/', '*', '**', '**/', '?', '\\*', '😀'], 6);
const texts = textOf(['a', 'b', '/', '*', '😀', '\n'], 6);

/** Slow, and plain enough to trust. */
function matches(pattern, text, atSegment = true) {
  const [piece] = /^(?:\\.|\*\*|.)/su.exec(pattern) ?? [];
  if (!piece) return text.length === 0;
  const rest = pattern.slice(piece.length);
  if (piece === '**' && atSegment && rest.startsWith('/') && matches(rest.slice(1), text)) return true;
  if (piece === '**' || piece === '*') {
    const consumes = text.length > 0 && (piece === '**' || text[0] !== '/');
    return matches(rest, text, false) || (consumes && matches(pattern, text.slice(1), false));
  }
  const fits = piece === '?' ? text.length > 0 && text[0] !== '/' : text[0] === piece.replace(/^\\/, '');
  return fits && matches(rest, text.slice(1), piece === '/');
}

test('a glob matches what a backtracking matcher does', () => {
  holds(
    fc.property(
      patterns,
      texts,
      (pattern, text) => evaluateValue({ glob: pattern }, text).allowed === matches(pattern, [...text]),
    ),
  );
});

test('a glob that covers another matches all that it does', () => {
  let covered = 0;
  holds(
    fc.property(
      patterns,
      patterns,
      fc.array(texts, { minLength: 20, maxLength: 20 }),
      (parent, child, samples) => {
        if (!glob.covers(glob.parse(parent), glob.parse(child), createScope({}))) return true;
        covered++;
        return samples.every((text) => !matches(child, [...text]) || matches(parent, [...text]));
      },
    ),
  );
  expect(covered).toBeGreaterThan(100);
});

test('an allowed path stays in its folder, however a server reads it', () => {
  const pieces = [
    '/',
    '/',
    '/',
    'p',
    'a',
    '.',
    '..',
    ' ',
    '"',
    "'",
    '\\',
    '~',
    '%2e',
    '%2F',
    '\0',
    '\u00a0',
    '\ufeff',
    '．',
    '‥',
    '／',
    '＼',
    ':',
  ];
  const unquote = (path) => path.trim().replace(/^["']|["']$/g, '');
  const readings = [
    (path) => posix.resolve(path),
    (path) => posix.resolve(unquote(path)),
    (path) => posix.resolve(unquote(posix.resolve(path))),
    (path) => posix.resolve(unescape(path)),
    (path) => posix.resolve(path.normalize('NFKC')),
    (path) => win32.normalize(path.replace(/ +(?=\/|$)/g, '')).replaceAll('\\', '/'),
  ];
  let allowed = 0;
  holds(
    fc.property(fc.constantFrom('/p/', '/p', '/', ''), textOf(pieces, 6), (start, rest) => {
      if (!evaluateValue({ subpath: '/p' }, start + rest).allowed) return;
      allowed++;
      for (const resolve of readings) expect(resolve(start + rest)).toMatch(/^\/p(?:\/|$)/);
    }),
  );
  expect(allowed).toBeGreaterThan(100);
});

test('an allowed URL has the granted host and prefix for both of Node’s parsers', () => {
  const pieces = [
    'ok.test',
    'evil.test',
    '.',
    '/',
    '/api',
    '..',
    '@',
    ':',
    '443',
    '\\',
    '?',
    '#',
    ';',
    '%2e',
    '%2f',
    '\t',
    '。',
    '[',
    ']',
    '*',
  ];
  const starts = fc.constantFrom('https://', 'https://a.ok.test', 'https://a.ok.test/api');
  let allowed = 0;
  holds(
    fc.property(starts, textOf(pieces, 4), fc.constantFrom('', '.ok.test/api'), (...parts) => {
      const url = parts.join('');
      if (!evaluateValue({ url: 'https://*.ok.test/api' }, url).allowed) return;
      allowed++;
      for (const { hostname, pathname } of [new URL(url), parseLegacyUrl(url)]) {
        expect(hostname).toMatch(/\.ok\.test$/);
        expect(posix.normalize(unescape(pathname))).toMatch(/^\/api(?:\/|$)/);
      }
    }),
  );
  expect(allowed).toBeGreaterThan(100);
});

test('an argument key survives being written and read', () => {
  const names = fc.array(textOf(['a', '/', '~', '0', '1'], 4), { minLength: 1, maxLength: 4 });
  holds(fc.property(names, (path) => void expect(parseArgumentKey(formatArgumentKey(path))).toEqual(path)));
});

test('constraints of any shape give a verdict and a description, never a crash', () => {
  const names = [
    'any',
    'equals',
    'one_of',
    'range',
    'min',
    'max_length',
    'glob',
    'subpath',
    'url',
    'each',
    'optional',
    'args',
    'rate',
    'max_calls',
    'a',
    '/a/b',
    '/~',
    '__proto__',
  ];
  const { shape } = fc.letrec((tie) => ({
    shape: fc.oneof(
      { maxDepth: 4 },
      fc.jsonValue({ maxDepth: 1 }),
      fc.constantFrom(true, '/p', 'a://b', '\\'),
      fc.dictionary(fc.constantFrom(...names), tie('shape'), { maxKeys: 3 }),
    ),
  }));
  const constraints = fc.oneof(
    fc.dictionary(fc.constantFrom(...names), shape, { maxKeys: 2 }),
    shape.map((a) => ({ args: { a } })),
  );
  holds(
    fc.property(constraints, shape, (given, a) => {
      const mandate = unsigned(reading(given));
      expect(evaluateCall([mandate], { action: 'read', arguments: { a } }).allowed).toBeTypeOf('boolean');
      expect(describeMandate(mandate).text).toMatch(/^may read/);
    }),
  );
});

test('a did:key gives the key that it spells, or a coded error', async () => {
  const body = fc.string({ unit: fc.constantFrom(...'19AZakz0'), minLength: 43, maxLength: 46 });
  await holds(
    fc.asyncProperty(fc.constantFrom('z6Mk', 'zDnae', 'z111', 'z'), body, async (start, rest) => {
      const key = start + rest.replaceAll('0', rest.startsWith('0') ? '0' : 'm');
      const owner = `did:key:${key}`;
      const found = await didKeyResolver()
        .resolve({ kid: `${owner}#${key}`, owner, now: 0 })
        .catch((error) => error);
      if (found instanceof Error) expect(found.code).toBe('ACT_DID_MALFORMED');
      else expect(didKey(found.key)).toBe(owner);
    }),
    1000,
  );
});

test('a did:web leads only to a listed host', async () => {
  const pieces = [
    'ok.test',
    'evil.test',
    ':',
    '%3A',
    '%2F',
    '%40',
    '@',
    '/',
    '.',
    '..',
    '443',
    '99999',
    '?',
    '#',
    '\\',
    'a',
  ];
  const asked = new Set();
  const fetch = async (url) => {
    asked.add(url);
    return new Response(null, { status: 404 });
  };
  const resolver = didWebResolver({ fetch, hosts: ['ok.test'] });
  await holds(
    fc.asyncProperty(fc.constantFrom('', 'ok.test', 'ok.test:'), textOf(pieces, 4), async (start, rest) => {
      const owner = `did:web:${start}${rest}`;
      await expect(resolver.resolve({ kid: `${owner}#a`, owner, now: 0 })).rejects.toBeInstanceOf(ActError);
    }),
  );
  expect(asked.size).toBeGreaterThan(10);
  for (const url of asked) expect(url).toMatch(/^https:\/\/ok\.test(?:\/[\w.-]+)+\/did\.json$/);
});

test('a field gives tokens that can be sent on, or a coded error', () => {
  holds(
    fc.property(textOf(['a.b.c', 'a', '.', ',', ', ', '\t', '\r\n', '"'], 6), (value) => {
      let tokens = [];
      try {
        tokens = parseActField(value);
      } catch (error) {
        expect(error.code).toBe('ACT_FIELD_MALFORMED');
      }
      if (tokens.length > 0)
        expect(parseActField(new Headers({ a: formatActField(tokens) }).get('a'))).toEqual(tokens);
    }),
  );
});

test.each([
  [[], {}, 'ACT_FIELD_MALFORMED'],
  ['a.b.c\r\nX: y', {}, 'ACT_FIELD_MALFORMED'],
  [`a.b.${'c'.repeat(8192)}`, {}, 'ACT_TOO_LARGE'],
  [['a.b.c', 'a.b.c'], { maxFieldBytes: 11 }, 'ACT_FIELD_TOO_LARGE'],
])('a field that could not be received is not written (%#)', (tokens, options, code) => {
  expect(() => formatActField(tokens, options)).toThrow(expect.objectContaining({ code }));
});
