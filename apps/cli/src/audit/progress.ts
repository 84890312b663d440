import type { Progress } from '@actect/audit';
import type { SizedSource } from '@actect/home/internal/audit/sources';

const REDRAW_MS = 200;
const CLEAR_LINE = '\r\u001b[K';

/** One line that is redrawn in place, and only on a terminal. A quick audit never shows it. */
export function progressLine(
  sources: readonly SizedSource[],
  stream: Pick<NodeJS.WriteStream, 'isTTY' | 'write'> = process.stderr,
) {
  let drawnAt = Date.now();
  let isDrawn = false;
  return {
    show({ source, bytes, events }: Progress): void {
      if (!stream.isTTY || Date.now() - drawnAt < REDRAW_MS) return;
      const size = sources[source]?.size;
      const which = sources.length > 1 ? ` source ${source + 1} of ${sources.length}` : '';
      const share = size ? `, ${Math.min(100, Math.floor((100 * bytes) / size))}%` : '';
      stream.write(`${CLEAR_LINE}verifying${which}: ${events.toLocaleString('en')} events${share}`);
      drawnAt = Date.now();
      isDrawn = true;
    },
    clear(): void {
      if (isDrawn) stream.write(CLEAR_LINE);
    },
  };
}
