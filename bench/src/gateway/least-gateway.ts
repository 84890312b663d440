// The least that a gateway can do: it signs and flushes as the guard does, and neither parses nor checks.
import { Buffer } from 'node:buffer';
import { spawn } from 'node:child_process';
import { generateKeyPairSync, sign, verify } from 'node:crypto';
import { fdatasyncSync, openSync, writeSync } from 'node:fs';

const { privateKey, publicKey } = generateKeyPairSync('ec', { namedCurve: 'P-256' });
const token = Buffer.alloc(600);
const line = Buffer.alloc(1000);

const signReceipt = () => sign('sha256', token, privateKey);

/** The guard signs the call's ECT, and verifies it as it would anyone's. */
const signAndVerifyCall = () => verify('sha256', token, publicKey, sign('sha256', token, privateKey));

/** A call has two: its decision must be durable before the tool runs, and its outcome before the reply. */
function flush(fd: number): void {
  writeSync(fd, line);
  fdatasyncSync(fd);
}

const [path = '', command = '', ...args] = process.argv.slice(2);
const fd = openSync(path, 'a');
const child = spawn(command, args, { stdio: ['pipe', 'pipe', 'inherit'] });

process.stdin.on('data', (call) => {
  signAndVerifyCall();
  flush(fd);
  child.stdin.write(call);
});
process.stdin.on('end', () => child.stdin.end());
child.stdout.on('data', (reply) => {
  flush(fd);
  signReceipt();
  process.stdout.write(reply);
});
