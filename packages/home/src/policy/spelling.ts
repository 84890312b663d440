import { quote } from '@actect/core/internal';
import { closest, distance } from 'fastest-levenshtein';

/** Words to append to a message, if one of the `known` names is a likely slip away from `name`. */
export function didYouMean(name: string, known: readonly string[]): string {
  if (known.length === 0) return '';
  const folded = known.map((other) => other.toLowerCase());
  const nearest = closest(name.toLowerCase(), folded);
  const isNear = distance(name.toLowerCase(), nearest) <= Math.max(name.length > 3 ? 2 : 1, name.length / 4);
  return isNear ? `; did you mean ${quote(known[folded.indexOf(nearest)] as string)}?` : '';
}
