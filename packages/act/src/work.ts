// Whoever may delegate chooses both the rules and the arguments, so their product needs a bound.

/** What is left of the work that one check may do. Steps, not time, so that an audit reaches the same decision. */
export interface Work {
  steps: number;
}

/** For one mandate. A step is about one character read or one value compared. */
export const MAX_STEPS = 2 ** 22;

/** Listing the members of a large object is slower than reading an array. */
export const STEPS_PER_MEMBER = 4;

/** Says whether the allowance covers these steps. Once it does not, every check must refuse. */
export function spend(work: Work, steps: number): boolean {
  work.steps -= steps;
  return work.steps >= 0;
}
