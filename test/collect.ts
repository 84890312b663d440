import { setImmediate } from 'node:timers/promises';
import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';

/** Collects all garbage, in a later turn, since a weak reference holds its target for the rest of this one. */
export async function collectGarbage() {
  setFlagsFromString('--expose-gc');
  await setImmediate();
  runInNewContext('gc')();
}
