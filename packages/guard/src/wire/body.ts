import { BoundedBuffer } from '@actect/core/internal';
import { McpBindError, tooLarge } from '../errors.js';
import type { IncomingBody } from './intake.js';

/** A body, read piece by piece. After `cancel`, a pending read and every later one give `undefined`. */
export interface BodySource {
  read(): Promise<Uint8Array | undefined>;
  cancel(): void;
}

export function sourceOf(stream: ReadableStream<Uint8Array> | null): BodySource {
  const reader = stream?.getReader();
  return {
    read: async () => (await reader?.read())?.value,
    cancel: () => void reader?.cancel().catch(() => {}),
  };
}

export async function readWhole(
  source: BodySource,
  maxBytes: number,
  onChunk?: (bytes: number) => void,
): Promise<Uint8Array> {
  const buffer = new BoundedBuffer(maxBytes, tooLarge);
  for (let chunk = await source.read(); chunk; chunk = await source.read()) {
    try {
      buffer.append(chunk);
    } catch (error) {
      source.cancel();
      throw error;
    }
    onChunk?.(chunk.length);
  }
  return buffer.bytes;
}

const decoder = new TextDecoder();
const encoder = new TextEncoder();

export async function readText(source: BodySource, maxBytes: number): Promise<string> {
  return decoder.decode(await readWhole(source, maxBytes));
}

/** Pulls one piece at a time, so that a slow reader slows the writer. */
export function streamOf(pieces: AsyncIterator<string>, onCancel: () => void): ReadableStream<Uint8Array> {
  let cancelled = false;
  return new ReadableStream({
    async pull(controller) {
      const { done, value } = await pieces.next();
      if (cancelled) return;
      if (done) controller.close();
      else controller.enqueue(encoder.encode(value));
    },
    cancel() {
      cancelled = true;
      onCancel();
    },
  });
}

export function bodyOf(request: Request): IncomingBody {
  let source: BodySource | undefined;
  return {
    async read(maxBytes, onChunk) {
      if (request.bodyUsed || request.body?.locked) {
        throw new McpBindError(
          'MCP_GUARD_FAILED',
          'the body was read before the guard saw it; put the guard before any body parser, or let the parser read a clone',
        );
      }
      source = sourceOf(request.body);
      return readWhole(source, maxBytes, onChunk);
    },
    cancel: () => source?.cancel(),
  };
}
