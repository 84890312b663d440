import { BoundedBuffer } from '@actect/core/internal';
import { HttpSigError } from './errors.js';

export interface BodyOptions {
  /** The most content that is read into memory. Default 16 MiB. */
  maxBodyBytes?: number;
}

export function bodyBuffer({ maxBodyBytes = 16 * 1024 * 1024 }: BodyOptions): BoundedBuffer {
  return new BoundedBuffer(maxBodyBytes, tooLarge);
}

const tooLarge = (maxBytes: number) =>
  new HttpSigError('SIG_BODY_TOO_LARGE', `the body is over ${maxBytes} bytes (maxBodyBytes)`);
