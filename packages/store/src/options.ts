import { StoreError } from './errors.js';

export interface TimeoutOptions {
  /** How long to wait for a lock or an answer before refusing. Default 5,000. */
  timeoutMs?: number;
}

export interface StoreOptions extends TimeoutOptions {
  /**
   * Seconds that an expired row stays on disk, for a guard whose clock is behind and still counts it
   * as live. Default 300.
   */
  sweepMargin?: number;
}

export interface CreateOptions {
  /** Whether to create the file or the tables if they are missing. Default true. */
  create?: boolean;
}

export interface PostgresOptions extends TimeoutOptions, CreateOptions {
  /** The schema that holds the tables, and so which guards share them. Default `'actect'`. */
  schema?: string;
}

/** The most that `setTimeout` and PostgreSQL's own timeouts take. */
const MAX_TIMEOUT_MS = 2 ** 31 - 1;

export function readTimeoutMs({ timeoutMs = 5000 }: TimeoutOptions): number {
  if (Number.isInteger(timeoutMs) && timeoutMs > 0 && timeoutMs <= MAX_TIMEOUT_MS) return timeoutMs;
  throw new StoreError('STORE_OPTIONS', `timeoutMs must be a whole number from 1 to ${MAX_TIMEOUT_MS}`);
}

export function readSweepMargin({ sweepMargin = 300 }: StoreOptions): number {
  if (Number.isFinite(sweepMargin) && sweepMargin >= 0) return sweepMargin;
  throw new StoreError('STORE_OPTIONS', 'sweepMargin must be a number of seconds, zero or more');
}
