/** Collects bytes under a limit. It copies into one array, so tiny chunks cost no more than large ones. */
export class BoundedBuffer {
  readonly #maxBytes: number;
  readonly #tooLarge: (maxBytes: number) => Error;
  #bytes: Uint8Array = new Uint8Array(0);
  #length = 0;

  constructor(maxBytes: number, tooLarge: (maxBytes: number) => Error) {
    this.#maxBytes = maxBytes;
    this.#tooLarge = tooLarge;
  }

  /** Refuses a length before any of it is read. */
  expect(length: number): void {
    if (!(length <= this.#maxBytes)) throw this.#tooLarge(this.#maxBytes);
  }

  append(chunk: Uint8Array): void {
    const length = this.#length + chunk.length;
    this.expect(length);
    if (this.#length === 0) {
      this.#bytes = chunk;
    } else {
      if (length > this.#bytes.length) {
        const larger = new Uint8Array(Math.min(2 * length, this.#maxBytes));
        larger.set(this.#bytes);
        this.#bytes = larger;
      }
      this.#bytes.set(chunk, this.#length);
    }
    this.#length = length;
  }

  get bytes(): Uint8Array {
    return this.#bytes.subarray(0, this.#length);
  }
}

export type ByteStream = ReadableStream<Uint8Array> | AsyncIterable<Uint8Array>;

/** Not every browser can iterate a `ReadableStream`, and on a clone its iterator waits for the twin. */
export async function forEachChunk(stream: ByteStream, consume: (chunk: Uint8Array) => void): Promise<void> {
  if (!('getReader' in stream)) {
    for await (const chunk of stream) consume(chunk);
    return;
  }
  const reader = stream.getReader();
  try {
    for (let next = await reader.read(); !next.done; next = await reader.read()) consume(next.value);
  } catch (error) {
    reader.cancel().catch(() => {});
    throw error;
  }
}
