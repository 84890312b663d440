import { existsSync } from 'node:fs';
import { importWitnessPolicy, type WitnessPolicy } from '@actect/jep-ledger/tlog';
import { parseFile } from '../files.js';
import type { Home } from '../home.js';

export function readWitnessPolicy(path: string): Promise<WitnessPolicy> {
  return parseFile(path, 'the witness policy', importWitnessPolicy);
}

export function hasWitnesses(home: Home): boolean {
  return existsSync(home.witnessesPath);
}
