// The member `segment_size` of actect.yaml. It concerns the whole home, and so every guard, also one of no listed server.
import type { Home } from '../home.js';
import { LiveFile } from '../live-file.js';
import { readSnapshot } from './snapshot.js';

export const MIN_SEGMENT_SIZE = 10_000;

const UNIT_BYTES = { '': 1, b: 1, kb: 1e3, mb: 1e6, gb: 1e9, kib: 2 ** 10, mib: 2 ** 20, gib: 2 ** 30 };
const REFRESH_MS = 1000;

/** Bytes from `64MB`, `1.5 GiB` or a bare number. */
export function readSize(size: number | string): number | undefined {
  const [, amount, unit = ''] =
    /^(\d{1,15}(?:\.\d+)?) ?((?:[kmg]i?)?b)?$/.exec(String(size).trim().toLowerCase()) ?? [];
  return amount === undefined
    ? undefined
    : Math.round(Number(amount) * UNIT_BYTES[unit as keyof typeof UNIT_BYTES]);
}

/** Gives the size that was last applied. Whoever needs the rest of the snapshot reports one that cannot be read. */
export async function followSegmentSize(home: Home): Promise<() => number | undefined> {
  const read = () =>
    readSnapshot(home).then(
      ({ segmentSize }) => segmentSize,
      () => undefined,
    );
  const file = await LiveFile.open(home.snapshotPath, read);
  let lookedAt = performance.now();
  return () => {
    if (performance.now() - lookedAt >= REFRESH_MS) {
      lookedAt = performance.now();
      void file.refresh();
    }
    return file.value;
  };
}
