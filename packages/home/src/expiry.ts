import type { MandateClaims } from '@actect/act';
import { UNIT_SECONDS } from './durations.js';

const SHORTEST_WARNING = 15 * UNIT_SECONDS.m;
const LONGEST_WARNING = UNIT_SECONDS.w;

/** Whether it is time to warn that a mandate will expire: in the last quarter of its life, within those bounds. */
export function expiresSoon({ iat, exp }: Pick<MandateClaims, 'iat' | 'exp'>, now: number): boolean {
  return now < exp && exp - now <= Math.min(Math.max((exp - iat) / 4, SHORTEST_WARNING), LONGEST_WARNING);
}
