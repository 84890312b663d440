/** The largest correction of a clock that leaves honest evidence verified, in seconds. */
export const MAX_CLOCK_STEP = 300;

/** The longest that an honest writer takes from reading its clock to appending, in seconds. */
export const MAX_WRITE_DELAY = 300;

/** No guard accepts an ECT this long after it first did, so no later entry bears on a call this old. In seconds. */
export const SETTLED_AFTER = 900;
