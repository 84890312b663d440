// A mistake in a caller's options must never read as a weaker policy.
import type { ReplayStore } from '@actect/core';
import { HttpSigError } from './errors.js';

export function checkOptions(options: { components?: readonly string[] } | undefined): void {
  if (!Array.isArray(options?.components)) {
    throw new HttpSigError('SIG_OPTIONS', '"components" must list what the signature covers');
  }
}

export function checkReplayOption(replay: ReplayStore | 'unchecked' | undefined): void {
  if (replay !== 'unchecked' && typeof replay?.claim !== 'function') {
    throw new HttpSigError('SIG_OPTIONS', `"replay" must be a ReplayStore or 'unchecked'`);
  }
}

export function checkOrigin(origin: string): void {
  if (!/^https?:\/\/[^/?#@\s]+\/?$/i.test(origin)) {
    throw new HttpSigError('SIG_OPTIONS', '"origin" must be a public origin, such as https://api.example');
  }
}
