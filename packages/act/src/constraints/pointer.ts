import { InvalidConstraint } from './rule.js';

const MAX_POINTER_DEPTH = 64;

/** The member names that a key of `args` leads through: one name, or a JSON Pointer (RFC 6901). */
export function parseArgumentKey(key: string): string[] {
  if (!key.startsWith('/')) return [key];
  if (/~(?![01])/.test(key)) throw new InvalidConstraint('in a JSON Pointer, "~" is written "~0"');
  const names = key.slice(1).split('/');
  if (names.length > MAX_POINTER_DEPTH) {
    throw new InvalidConstraint(`a JSON Pointer has at most ${MAX_POINTER_DEPTH} parts`);
  }
  return names.map((name) => name.replaceAll('~1', '/').replaceAll('~0', '~'));
}

/** The shortest key for a place in the arguments. */
export function formatArgumentKey(names: readonly string[]): string {
  const [first = ''] = names;
  if (names.length === 1 && !first.startsWith('/')) return first;
  return names.map((name) => `/${name.replaceAll('~', '~0').replaceAll('/', '~1')}`).join('');
}
