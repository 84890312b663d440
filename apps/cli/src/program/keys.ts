import type { Command } from 'commander';
import { durationOrZero, listed } from '../values.js';
import { define } from './define.js';

const PROGRAM = [
  '--program <file>',
  'take the key from this signing program, and keep no secret in the home',
] as const;

export function defineKeyCommands(program: Command): void {
  const keys = () => import('../commands/keys.js');
  program.commandsGroup('Keys:');
  define(
    program
      .command('init')
      .description('make the keys and the trust file; existing keys are kept')
      .option('--name <name>', 'names this home in its identities, as in agent@NAME; by default random'),
    {
      examples: ['actect init', 'actect init --name laptop --home ./home'],
      load: async () => (await keys()).init,
    },
  );
  define(
    program
      .command('keygen')
      .description('make a key for another agent, approver or server')
      .argument('<name>', 'what to call the key and its owner, such as "helper"')
      .option(...PROGRAM),
    {
      examples: ['actect keygen helper', 'actect keygen alice --program ./sign.sh'],
      load: async () => (await keys()).keygen,
    },
  );
  define(
    program
      .command('rotate')
      .description('replace a key, and retire the old one so that history still verifies')
      .argument('<name>', 'a key of this home, such as "user", "agent" or "log"')
      .option('--grace <duration>', 'how long the old key still counts; by default 1h', durationOrZero)
      .option('--compromised', 'nothing that the old key signed counts any more, whatever its date')
      .option(...PROGRAM)
      .option('--no-program', 'keep the new key in a file, although a program signed for the old one'),
    {
      examples: [
        'actect rotate agent',
        'actect rotate user --compromised',
        'actect rotate user --program ./sign.sh',
      ],
      load: async () => (await keys()).rotate,
    },
  );
  defineTrustCommands(program.command('trust').description('list, export, add and remove public keys'));
}

function defineTrustCommands(parent: Command): void {
  const trust = () => import('../commands/trust.js');
  define(
    parent
      .command('list')
      .description('show each key, its owner and its roles, and whoever has a role and no key')
      .option('--json', 'print JSON'),
    {
      examples: ['actect trust list'],
      load: async () => (await trust()).list,
    },
  );
  define(
    parent
      .command('export')
      .description(
        'write public keys and their roles, for another machine or an auditor; by default all that an audit of this home needs',
      )
      .argument('[names...]', 'only the keys of these owners, as "actect trust list" shows them')
      .option('--vkey', "write only the log's verifier key, which a witness needs to enrol the log")
      .option('--out <file>', 'where to write them', '-'),
    {
      examples: [
        'actect trust export --out trust.json',
        'actect trust export user agent --out laptop.json',
        'actect trust export --vkey',
      ],
      load: async () => (await trust()).exportKeys,
    },
  );
  define(
    parent
      .command('add')
      .description('add public keys, and give roles; a key has no role unless it is given one')
      .argument('[file]', 'from "trust export"; or, with --owner, a JWK, a JWK Set or PEM')
      .option('--owner <name>', 'who owns the keys of a file that does not say')
      .option('--update <name>', 'accept new or retired keys for an owner who is already known', listed)
      .option('--issuer <name>', 'may grant mandates', listed)
      .option('--approver <name>', 'may approve any pending call', listed)
      .option('--operator <name>', 'may revoke any mandate', listed)
      .option('--log <name>', 'is a ledger whose checkpoints count', listed)
      .option('--trust-domain <name>', 'is a domain whose Workload Identity Tokens count', listed),
    {
      examples: [
        'actect trust add laptop.json --issuer user@laptop',
        'actect trust add laptop.json --update agent@laptop',
        'actect trust add --approver alice',
      ],
      load: async () => (await trust()).add,
    },
  );
  define(
    parent
      .command('remove')
      .description(
        "retire an owner's keys now; what they signed before still verifies. One with no key loses its roles",
      )
      .argument('<name>', 'the owner, as "actect trust list" shows it')
      .option('--compromised', 'nothing that they signed counts any more, whatever its date'),
    { examples: ['actect trust remove agent@laptop'], load: async () => (await trust()).remove },
  );
}
