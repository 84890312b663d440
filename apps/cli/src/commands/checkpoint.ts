import { replaceFile, STANDARD_STREAM } from '@actect/home/internal/files';
import type { Home } from '@actect/home/internal/home';
import { closing, openLedger } from '@actect/home/internal/storage';
import { withCosignatures } from '@actect/home/internal/witnesses/record';
import { askWitnesses } from '@actect/home/internal/witnesses/rounds';
import { print } from '../output.js';

export async function checkpoint(home: Home, { out }: { out: string }): Promise<void> {
  const { origin, size, note } = await closing(openLedger(home), (ledger) => ledger.checkpoint());
  await askWitnesses(home);
  replaceFile(out, await withCosignatures(home, note));
  if (out !== STANDARD_STREAM)
    print(`Sealed ${size} events of ${origin} in ${out}; keep it off this machine`);
}
