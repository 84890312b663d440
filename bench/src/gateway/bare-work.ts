// The signatures and flushes of one call through a gateway, with nothing around them.
import { Buffer } from 'node:buffer';
import { generateKeyPairSync, sign, verify } from 'node:crypto';
import { fdatasyncSync, writeSync } from 'node:fs';

const { privateKey, publicKey } = generateKeyPairSync('ec', { namedCurve: 'P-256' });
const token = Buffer.alloc(600);
const line = Buffer.alloc(1000);

export const signReceipt = () => sign('sha256', token, privateKey);

/** The guard signs the call's ECT, and verifies it as it would anyone's. */
export const signAndVerifyCall = () => verify('sha256', token, publicKey, sign('sha256', token, privateKey));

/** A call has two: its decision must be durable before the tool runs, and its outcome before the reply. */
export function flush(fd: number): void {
  writeSync(fd, line);
  fdatasyncSync(fd);
}
