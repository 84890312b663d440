/**
 * True under `.ci/full`, which has time for slow checks. Write `test.runIf(full)(…)` for a test that
 * runs only there, and `numRuns: full ? 2000 : 200` for a property that gets more runs there.
 */
export const full = Boolean(process.env.ACTECT_TEST_FULL);
