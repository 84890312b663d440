// A witness's key for tests. It follows c2sp.org/tlog-cosignature and shares no code with the verifier.
import { generateKeyPairSync, hash, sign } from 'node:crypto';

export function cosigner(name) {
  const { publicKey, privateKey } = generateKeyPairSync('ed25519');
  const typed = Buffer.concat([
    Buffer.of(4),
    publicKey.export({ format: 'der', type: 'spki' }).subarray(-32),
  ]);
  const signsAs = `${name}.test`;
  const id = hash('sha256', Buffer.concat([Buffer.from(`${signsAs}\n`), typed]), 'buffer').subarray(0, 4);
  return {
    name,
    vkey: `${signsAs}+${id.toString('hex')}+${typed.toString('base64')}`,
    /** The signature line for a checkpoint. */
    cosign(note, time = Math.floor(Date.now() / 1000)) {
      const text = note.slice(0, note.lastIndexOf('\n\n') + 1);
      const stamp = Buffer.alloc(8);
      stamp.writeBigUInt64BE(BigInt(time));
      const signature = sign(null, Buffer.from(`cosignature/v1\ntime ${time}\n${text}`), privateKey);
      return `\u2014 ${signsAs} ${Buffer.concat([id, stamp, signature]).toString('base64')}\n`;
    },
  };
}

export function policyOf(witnesses, threshold = 'all') {
  const lines = witnesses.map(({ name, vkey, url = '' }) => `witness ${name} ${vkey} ${url}\n`);
  return `${lines.join('')}group enough ${threshold} ${witnesses.map(({ name }) => name).join(' ')}\nquorum enough\n`;
}
