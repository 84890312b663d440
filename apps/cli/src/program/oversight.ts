import type { Command } from 'commander';
import { count, duration, httpUrl, listed, pastTime } from '../values.js';
import { define } from './define.js';

const signing = (command: Command) =>
  command
    .option('--as <name>', 'the key that signs; by default one here that may')
    .option('--out <file>', 'only write the signed token, for "actect submit" in the home of the guard');

const directing = (command: Command) =>
  signing(command).option('--aud <name>', 'with --out, the key "server" of the home that is to take it');

const remotely = (command: Command) =>
  command.option(
    '--gateway <url>',
    'act at an "actect serve --oversight" elsewhere, and not in this home',
    httpUrl,
  );

const answering = (command: Command) =>
  remotely(signing(command))
    .argument('<id>', 'from "actect pending"')
    .option('--from <file>', 'take the call from another home\'s "pending --json"; needs --out')
    .option('--ttl <duration>', 'how long the answer holds; by default 1h', duration);

export function defineOversightCommands(program: Command): void {
  const oversight = () => import('../commands/oversight.js');
  const restrictions = () => import('../commands/restrictions.js');
  program.commandsGroup('Oversight:');
  define(
    remotely(program.command('pending'))
      .description('show the calls that wait for approval')
      .option('--as <name>', 'with --gateway, the key that signs the request')
      .option('--json', 'print JSON'),
    {
      examples: [
        'actect pending',
        'actect pending --json',
        'actect pending --gateway https://tools.example.org/mcp',
      ],
      load: async () => (await oversight()).pending,
    },
  );
  define(answering(program.command('approve').description('let a pending call run once')), {
    examples: ['actect approve ID', 'actect approve ID --from pending.json --out approval.jwt'],
    load: async () => (await oversight()).approve,
  });
  define(
    answering(program.command('deny').description('refuse a pending call')).option(
      '--reason <text>',
      'what to tell the agent; it is recorded too',
    ),
    {
      examples: ['actect deny ID', 'actect deny ID --reason "Use the team address"'],
      load: async () => (await oversight()).deny,
    },
  );
  define(
    signing(
      remotely(program.command('revoke'))
        .description('end a mandate, the mandates that it renews, and all delegated from them')
        .argument('[mandate]', 'its file, or its id, or at least six characters with which that begins')
        .option('--subject <name>', 'every mandate of this agent that the home knows')
        .option('--all', 'every mandate that the home knows'),
    ),
    {
      examples: [
        'actect revoke m.act',
        'actect revoke --subject agent',
        'actect revoke m.act --out revocation.jwt',
      ],
      load: async () => (await import('../commands/revoke.js')).revoke,
    },
  );
  define(
    directing(program.command('pause').description('refuse every call of this home, under any mandate')),
    {
      examples: ['actect pause'],
      load: async () => (await restrictions()).pause,
    },
  );
  define(directing(program.command('resume').description('end a pause')), {
    examples: ['actect resume'],
    load: async () => (await restrictions()).resume,
  });
  define(
    directing(
      program
        .command('marks')
        .description('show or clear the marks that calls have set, by which later calls are judged')
        .argument('[mark...]', 'only these')
        .option('--subject <name>', 'only those of this agent')
        .option('--clear', 'clear them')
        .option('--json', 'print JSON'),
    ),
    { examples: ['actect marks', 'actect marks --clear'], load: async () => (await restrictions()).marks },
  );
  define(
    program
      .command('submit')
      .description('apply an approval, denial, revocation, pause or the like that was signed elsewhere')
      .argument('<file>', 'what "approve", "revoke" or the like wrote with --out'),
    { examples: ['actect submit approval.jwt'], load: async () => (await oversight()).submit },
  );
  define(
    program
      .command('log')
      .description('show the calls and other entries in the ledger')
      .option('-f, --follow', 'keep printing as entries are added')
      .option('-n, --last <n>', 'only the last N; with 0, only what --follow adds', count)
      .option(
        '--after <sequence>',
        'only entries that ended after this event, such as the last "end" that --json gave',
        count,
      )
      .option('--since <time>', 'only from this time, or from this long ago', pastTime)
      .option('--until <time>', 'only up to this time, or up to this long ago', pastTime)
      .option('--server <name>', 'only at this server', listed)
      .option('--subject <name>', 'only by this agent or person', listed)
      .option('--tool <name>', 'only this tool or action', listed)
      .option(
        '--outcome <outcome>',
        'only calls that ended so: succeeded, failed, refused, pending, …; unenforced is what observe mode let through',
        listed,
      )
      .option('--mandate <file>', 'only under this mandate and its descendants')
      .option('--all', 'also show session plumbing that went through')
      .option('--json', 'print one JSON object a line'),
    {
      examples: [
        'actect log --follow',
        'actect log --outcome refused --since 1h',
        'actect log --outcome unenforced --server docs',
        'actect log --follow --json --after 1200',
        'actect log --mandate m.act --tool write_file',
      ],
      load: async () => (await import('../commands/log.js')).log,
    },
  );
  define(
    program
      .command('checkpoint')
      .description('seal the ledger; a checkpoint kept elsewhere exposes a later cut or rewrite')
      .option('--out <file>', 'where to write it', '-'),
    {
      examples: ['actect checkpoint --out today.checkpoint'],
      load: async () => (await import('../commands/checkpoint.js')).checkpoint,
    },
  );
  define(
    program
      .command('recover')
      .description('after damage or a restore, keep the ledger as evidence and go on in a new one')
      .option('--json', 'print JSON'),
    { examples: ['actect recover'], load: async () => (await import('../commands/recover.js')).recover },
  );
}
