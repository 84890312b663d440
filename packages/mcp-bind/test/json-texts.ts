// JSON as text, with what no serialiser writes: repeated members, needless escapes, odd numbers and white space.
import fc from 'fast-check';

const space = fc.constantFrom('', '', '', ' ', '\n', '\t\r\n');
const escapeFirst = (name) =>
  `"\\u${name.charCodeAt(0).toString(16).padStart(4, '0')}${JSON.stringify(name.slice(1)).slice(1)}`;
const spelled = (names) =>
  fc
    .tuple(fc.constantFrom(...names), fc.nat(4))
    .map(([name, way]) => (way === 4 ? escapeFirst(name) : JSON.stringify(name)));

const AWKWARD = [
  '"',
  '\\',
  '\\"',
  ',',
  '}',
  ']',
  ':',
  '{"a":',
  '\u2028',
  '\ufeff',
  '😀',
  '__proto__',
  'toJSON',
  'constructor',
  '0',
];
const LITERALS = [
  'null',
  'true',
  '0',
  '-0',
  '1.0',
  '1e2',
  '7',
  '9007199254740993',
  '1e999',
  '1e-999',
  '""',
  '"\\ud800"',
];

export const member = (name, value) =>
  fc
    .tuple(space, name, space, space, value, space)
    .map(([a, key, b, c, text, d]) => `${a}${key}${b}:${c}${text}${d}`);
export const named = (name, value) => member(spelled([name]), value);
export const oneOf = (...values) => fc.constantFrom(...values.map((value) => JSON.stringify(value)));
export const sometimes = (text) => fc.option(text, { freq: 2 });

/** An object of these members, less those that are null, in any order. */
export const objectOf = (...members) =>
  fc
    .tuple(...members)
    .map((all) => all.flat().filter((text) => text !== null))
    .chain((all) => fc.shuffledSubarray(all, { minLength: all.length }))
    .map((all) => `{${all.join(',')}}`);

/** Values whose member names are `names`, or are awkward. */
export function jsonTexts(names) {
  const name = fc.oneof({ arbitrary: spelled(names), weight: 3 }, { arbitrary: spelled(AWKWARD), weight: 1 });
  return fc.letrec((tie) => ({
    value: fc.oneof({ maxDepth: 3 }, fc.constantFrom(...LITERALS), name, tie('object'), tie('array')),
    array: fc.array(tie('value'), { maxLength: 3 }).map((items) => `[${items.join(', ')} ]`),
    members: fc.array(member(name, tie('value')), { maxLength: 3 }),
    object: tie('members').map((members) => `{${members.join(',')} }`),
    rarely: fc.oneof({ arbitrary: fc.constant([]), weight: 4 }, { arbitrary: tie('members'), weight: 1 }),
  }));
}

/** Mostly the text itself, and otherwise with a few characters cut out or put in. */
export const damaged = (text) =>
  fc
    .tuple(text, fc.nat(3), fc.nat(), fc.nat(2), fc.constantFrom('', ...AWKWARD))
    .map(([whole, way, at, cut, piece]) =>
      way < 3 ? whole : whole.slice(0, at % whole.length) + piece + whole.slice((at % whole.length) + cut),
    );

/** The value with one part of it replaced or removed. */
export const altered = (value) => {
  const paths = pathsIn(value);
  const replacement = fc.oneof(
    fc.constantFrom(undefined, null, -1, 1.5, 2 ** 53, 0, true, '', 'x', 'toString', [], {}, [1], ['x'], {
      a: 1,
    }),
    fc.jsonValue({ maxDepth: 1 }),
  );
  return fc.tuple(fc.constantFrom(...paths), replacement).map(([path, next]) => {
    const copy = structuredClone(value);
    path.slice(0, -1).reduce((part, name) => part[name], copy)[path.at(-1)] = next;
    return JSON.parse(JSON.stringify(copy));
  });
};

const pathsIn = (value) =>
  typeof value === 'object' && value !== null
    ? Object.keys(value).flatMap((name) => [[name], ...pathsIn(value[name]).map((path) => [name, ...path])])
    : [];
