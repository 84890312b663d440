import { usageError } from '@actect/home/internal/errors';
import type { Home } from '@actect/home/internal/home';
import { readMandateFile } from '@actect/home/internal/mandate-file';
import { closing, openStoreOrEmpty } from '@actect/home/internal/storage';
import { eraseKeptRequests } from '@actect/mcp-bind';
import { print, printJson } from '../output.js';

interface EraseOptions {
  readonly mandate?: string;
  readonly before?: number;
  readonly all?: boolean;
  readonly json?: boolean;
}

export async function erase(home: Home, { mandate: path, before, all, json }: EraseOptions): Promise<void> {
  if (path === undefined && before === undefined && !all) {
    throw usageError('say which requests to erase: --mandate FILE, --before TIME or --all');
  }
  const mandate = path === undefined ? undefined : (await readMandateFile(path))[0].claims;
  const erased = await closing(openStoreOrEmpty(home), (store) =>
    eraseKeptRequests(store, { mandate, before }),
  );
  if (json) printJson({ erased });
  else
    print(
      `Erased ${erased} kept or pending ${erased === 1 ? 'request' : 'requests'}. The ledger is unchanged.`,
    );
}
