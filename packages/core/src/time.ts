/** Gives the time in seconds since the Unix epoch. */
export type Clock = () => number;

export const systemClock: Clock = () => Math.floor(Date.now() / 1000);

/** Seconds by which two parties' clocks may differ. */
export const DEFAULT_CLOCK_TOLERANCE = 30;
