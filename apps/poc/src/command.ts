// What the four commands share: their options, their output and their exit codes.
import { ActectError, printable } from '@actect/core';
import { type Command, CommanderError, InvalidArgumentError, Option } from 'commander';

/** Something that the user can put right, so it is shown without a stack. */
export class PocError extends Error {
  readonly exitCode: 1 | 2;

  constructor(message: string, exitCode: 1 | 2) {
    super(message);
    this.exitCode = exitCode;
  }
}

/** Exits with 1 for a failed run or verification, and with 2 for bad usage or unreadable input. */
export async function run(command: Command): Promise<void> {
  try {
    await command.exitOverride().parseAsync();
  } catch (error) {
    if (error instanceof CommanderError) {
      process.exitCode = error.exitCode && 2;
      return;
    }
    const isSystemError = error instanceof Error && 'syscall' in error;
    if (!(error instanceof PocError || error instanceof ActectError || isSystemError)) throw error;
    console.error(`${command.name()}: ${printable(error.message)}`);
    process.exitCode = error instanceof PocError ? error.exitCode : 2;
  }
}

/** Lines may hold a model's words or a ledger's, so none of them reaches the terminal as an escape. */
export function print(...lines: string[]): void {
  console.log(lines.map(printable).join('\n'));
}

export function heading(title: string): void {
  print('', title, '='.repeat(title.length));
}

export const dirOption = () =>
  new Option('--dir <folder>', 'where the keys, ledgers and report go').default('.poc');

export const portOption = (port: number) =>
  new Option('--port <number>', 'the port on 127.0.0.1; 0 takes a free one')
    .default(port)
    .argParser((text) => {
      if (/^\d{1,5}$/.test(text) && Number(text) <= 65_535) return Number(text);
      throw new InvalidArgumentError('It must be a number from 0 to 65535.');
    });

export function parseUrl(text: string): string {
  if (URL.canParse(text) && /^https?:$/.test(new URL(text).protocol)) return text;
  throw new InvalidArgumentError('It must be a URL that begins with http:// or https://.');
}
