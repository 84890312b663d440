// The least that a gateway can do: it signs and flushes as the guard does, and neither parses nor checks.
import { spawn } from 'node:child_process';
import { openSync } from 'node:fs';
import { flush, signAndVerifyCall, signReceipt } from './bare-work.js';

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
