import { usageError } from '@actect/home/internal/errors';
import { type GlobalOptions, Home } from '@actect/home/internal/home';
import type { Command } from 'commander';
import { note, noteError } from '../output.js';

/** Gives the exit code, or nothing for success. `operands` are the positional arguments, as declared. */
// biome-ignore lint/suspicious/noConfusingVoidType: most commands return nothing.
export type CommandHandler = (home: Home, options: never, ...operands: never[]) => Promise<number | void>;

export interface Definition {
  /** Whole command lines, shown at the end of the help. */
  readonly examples: readonly string[];
  /** Imports the command's code, so that each start loads one command only. */
  load(): Promise<CommandHandler>;
}

const send: Home['fetch'] = async (url, init) => (await import('../relay/send.js')).sendHttp(url, init);

export function define(command: Command, { examples, load }: Definition): void {
  if (command.registeredArguments.some((argument) => argument.name() === 'command')) {
    command.showHelpAfterError(
      `The server's command goes last, after "--". Add --help for the options and examples.`,
    );
  }
  command
    .addHelpText('after', `\nExamples:\n${examples.map((example) => `  ${example}`).join('\n')}`)
    .action(async () => {
      const home = new Home(command.optsWithGlobals<GlobalOptions>(), { note, noteError }, send);
      const { out } = command.opts<{ out?: string }>();
      if (out !== undefined && home.owns(out)) {
        throw usageError(`--out would overwrite ${out}, which the home needs; name another file`);
      }
      const run = await load();
      process.exitCode =
        (await run(home, command.opts() as never, ...(command.processedArgs as never[]))) ?? 0;
    });
}
