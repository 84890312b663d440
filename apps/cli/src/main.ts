import { codeOf } from '@actect/home/internal/errors';
import { ENVIRONMENT } from '@actect/home/internal/home';
import { RUN } from '@actect/home/internal/hosts/hosts';
import { Command, CommanderError, Option } from 'commander';
import { EXIT, exitCodeOf } from './exit-codes.js';
import { noteError } from './output.js';
import { defineAuditCommands } from './program/audit.js';
import { defineEverydayCommands } from './program/everyday.js';
import { defineKeyCommands } from './program/keys.js';
import { defineLearningCommands } from './program/learning.js';
import { defineMandateCommands } from './program/mandates.js';
import { defineOversightCommands } from './program/oversight.js';
import { defineRelayCommands } from './program/relays.js';
import { VERSION } from './version.js';

const FIRST_STEPS = `
Guard every server of a host:
  actect adopt claude-desktop   # each server runs behind a guard, which only watches
  actect learn docs             # a day later: draft a policy for the server "docs"
  actect apply                  # sign it, and enforce it
  actect status                 # see what is allowed right now

Or guard one server by hand:
  actect init
  actect grant --to agent --preset fs-read --root /srv/docs --ttl 1h --out m.act
  actect guard --mandate m.act -- npx -y @modelcontextprotocol/server-filesystem /srv

Exit codes: 0 success, 1 a refusal or failed verification, 2 bad usage or unreadable input.`;

/** The help lists these first, whichever group defines them. */
const EVERYDAY = ['learn', 'pending', 'approve', 'deny', 'pause', 'resume', 'log'];

/** Runs one command line and gives its exit code. */
export async function main(args: readonly string[]): Promise<number> {
  // A reader such as `head` may leave early.
  for (const stream of [process.stdout, process.stderr]) {
    stream.on('error', (error) => {
      if (codeOf(error) !== 'EPIPE') throw error;
    });
  }
  try {
    await createProgram().parseAsync(withDashes(args), { from: 'user' });
    return Number(process.exitCode ?? EXIT.success);
  } catch (error) {
    if (error instanceof CommanderError) return error.exitCode === 0 ? EXIT.success : EXIT.usage;
    noteError(error);
    return exitCodeOf(error);
  }
}

/** A host's entry has another word in place of `--`. */
function withDashes(args: readonly string[]): readonly string[] {
  const separator = args.findIndex((word) => word === '--' || word === RUN);
  return separator === -1 ? args : args.with(separator, '--');
}

export function createProgram(): Command {
  const program = new Command('actect')
    .description('Put a signed mandate, a guard and a verifiable ledger in front of any MCP server.')
    .version(VERSION)
    .addOption(
      new Option(
        '--home <dir>',
        "the folder of keys, trust, ledger and state; by default in the platform's data folder",
      ).env(ENVIRONMENT.home),
    )
    .addOption(
      new Option('--postgres <url>', 'keep the state and the ledger in PostgreSQL').env(ENVIRONMENT.postgres),
    )
    .addOption(
      new Option('--postgres-schema <name>', 'the schema there; by default "actect"').env(
        ENVIRONMENT.postgresSchema,
      ),
    )
    .configureHelp({ showGlobalOptions: true, subcommandTerm: (command) => command.name() })
    .showHelpAfterError('Add --help for the options and examples.')
    .addHelpText('after', FIRST_STEPS)
    .exitOverride();
  defineEverydayCommands(program);
  defineKeyCommands(program);
  defineMandateCommands(program);
  defineLearningCommands(program);
  defineRelayCommands(program);
  defineOversightCommands(program);
  defineAuditCommands(program);
  for (const command of program.commands)
    if (EVERYDAY.includes(command.name())) command.helpGroup('Everyday:');
  return program;
}
