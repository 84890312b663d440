import { createInterface } from 'node:readline';
import { printable } from '@actect/core';
import { usageError } from '@actect/home/internal/errors';

/** Asks a person at the terminal. Anything but a yes, and the end of the input too, is a no. */
export async function confirm(question: string, { yes }: { yes?: boolean } = {}): Promise<boolean> {
  if (yes) return true;
  if (!process.stdin.isTTY)
    throw usageError('nothing was changed, since there is no terminal on which to ask; add --yes to agree');
  const terminal = createInterface({ input: process.stdin, output: process.stderr });
  const answer = await new Promise<string>((resolve) => {
    terminal.once('close', () => resolve('')).question(`${printable(question)} [y/N] `, resolve);
  });
  terminal.close();
  return /^y(es)?$/i.test(answer.trim());
}
