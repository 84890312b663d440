import { formatDuration } from '@actect/home/internal/durations';
import { type Command, Option } from 'commander';
import {
  address,
  duration,
  durationOrZero,
  headerLine,
  httpUrl,
  positiveCount,
  repeated,
  timeout,
  webhookUrl,
} from '../values.js';
import { define } from './define.js';
import { defineHostCommands } from './hosts.js';
import { withUpstream } from './remote.js';

const KIB = 1024;

function timeoutOption(flags: string, description: string, seconds: number): Option {
  return new Option(flags, description).argParser(timeout).default(seconds, formatDuration(seconds));
}

function withMessageLimit(command: Command): Command {
  return command.option('--max-message-bytes <n>', 'the longest message', positiveCount, 16 * KIB * KIB);
}

function withHeaderLimits(command: Command): Command {
  return command
    .option('--max-token-bytes <n>', 'the longest token in a header field', positiveCount, 8 * KIB)
    .option('--max-header-bytes <n>', "the most in a request's header", positiveCount, 80 * KIB);
}

function withHold(command: Command): Command {
  return command.option(
    '--hold <duration>',
    'keep a call open this long while it waits for approval, such as 45s; by default it returns at once',
    durationOrZero,
  );
}

function withGuardOptions(command: Command): Command {
  return withMessageLimit(
    command
      .option('--aud <name>', "the server's name; a new one gets a key", 'server')
      .option('--observe', 'record what the mandate would refuse, and let it through')
      .option(
        '--keep-requests <duration>',
        'keep request bodies in the store this long, for audits and "actect learn"; by default not at all',
        duration,
      )
      .option('--protect <path>', 'keep this file or folder out of reach too, as the home is', repeated())
      .addOption(
        new Option(
          '--files <where>',
          "remote: the server's files are not on this machine, so links are not resolved",
        ).choices(['local', 'remote']),
      )
      .addOption(
        timeoutOption(
          '--call-timeout <duration>',
          'give up on a call after this long without reply or progress',
          300,
        ),
      )
      .option(
        '--junk-timeout <duration>',
        'a shorter limit, once the server has printed something other than MCP',
        timeout,
      )
      .option(
        '--on-pending <program>',
        'when a call waits for approval, run this with JSON on its input',
        (program) => [program],
      )
      .option('--webhook <url>', 'when a call waits for approval, post a signed notice here', webhookUrl)
      .option('--notice-arguments', "put the call's arguments in those notices; they may hold secrets"),
  );
}

export function defineRelayCommands(program: Command): void {
  program.commandsGroup('Running servers:');
  const guard = program
    .command('guard')
    .description('put a server behind the guard, for a host that speaks stdio')
    .usage('(--server NAME [-- COMMAND...] | --mandate FILE [options] (--upstream URL | -- COMMAND...))')
    .argument('[command...]', "the server's program and arguments; it wins over the one in actect.yaml")
    .option('--mandate <file>', 'the mandate; it is read again whenever it is replaced');
  const settings = withHold(withGuardOptions(withUpstream(guard))).options.map((option) =>
    option.attributeName(),
  );
  guard.addOption(
    new Option(
      '--server <name>',
      'a server of actect.yaml, with the mandate and settings that "apply" signed last',
    )
      // A flag in a host's entry would silently outlast every later `apply`.
      .conflicts(settings),
  );
  guard.option('--path <dir>', "add this folder to the end of the server's PATH", repeated());
  define(guard, {
    examples: [
      'actect guard --server docs',
      'actect guard --mandate m.act -- npx -y @modelcontextprotocol/server-filesystem /srv',
      'actect guard --mandate m.act --upstream https://mcp.example.org/mcp',
      'actect guard --mandate m.act --observe --keep-requests 7d -- node server.js',
    ],
    load: async () =>
      guard.opts().server === undefined
        ? (await import('../commands/guard.js')).guard
        : (await import('../commands/guard-server.js')).guardServer,
  });

  const serve = program
    .command('serve')
    .description('put a server behind the guard over HTTP, for callers who sign')
    .usage('--listen HOST:PORT [options] (--all | --upstream URL | -- COMMAND...)')
    .argument('[command...]', 'a stdio server, started once for each session')
    .requiredOption('--listen <host:port>', 'where to listen; port 0 takes a free one', address)
    .option(
      '--no-pass-authorization',
      "give the upstream only MCP's own header fields, and never a caller's Authorization",
    )
    .option(
      '--public-url <url>',
      "the URL that callers use, behind a proxy; with --all, the gateway's root",
      httpUrl,
    )
    .option(
      '--oversight',
      'let approvers and operators see, answer and revoke from elsewhere, with --gateway',
    )
    .option('--metrics <host:port>', 'serve Prometheus metrics at this other address', address)
    .option('--allow-origin <url>', 'accept requests that carry this Origin', repeated(httpUrl))
    .option('--max-sessions <n>', 'the most processes of a server', positiveCount, 64)
    .option('--max-sessions-per-agent <n>', 'the most for one agent', positiveCount, 16)
    .addOption(
      timeoutOption(
        '--idle-timeout <duration>',
        'end a process that has had nothing open for this long',
        600,
      ),
    )
    .addOption(
      timeoutOption('--drain-timeout <duration>', 'how long open calls may go on after SIGTERM', 25),
    );
  serve.addOption(
    new Option('--all', 'serve each server of actect.yaml at /NAME/mcp, as "apply" signed it last')
      // The file says these for each server.
      .conflicts(settings)
      // `apply` pins every tool, so the mandates of a large server are long.
      .implies({ maxTokenBytes: 64 * KIB }),
  );
  define(withHeaderLimits(withGuardOptions(withUpstream(serve))), {
    examples: [
      'actect serve --all --listen 127.0.0.1:8080 --public-url https://tools.example.org',
      'actect serve --listen 127.0.0.1:8080 -- npx -y @modelcontextprotocol/server-filesystem /srv',
      'actect serve --listen 0.0.0.0:8080 --upstream http://127.0.0.1:3000/mcp --postgres postgres://db/actect',
    ],
    load: async () => (await import('../commands/serve.js')).serve,
  });

  const connect = program
    .command('connect')
    .description('let a stdio host call a guarded HTTP server: signs each call and checks its receipt')
    .argument('<url>', "the server's MCP endpoint", httpUrl)
    .option(
      '--mandate <file>',
      'the mandate, read again whenever it is replaced; by default the one that a "serve --all" has for this agent',
    )
    .option('--aud <name>', 'which server is there, if the mandate names several')
    .option('--header <line>', 'send this field too, as in "Authorization: Bearer …"', repeated(headerLine));
  define(withHeaderLimits(withMessageLimit(withHold(connect))), {
    examples: [
      'actect connect https://tools.example.org/docs/mcp',
      'actect connect https://mcp.example.org/mcp --mandate m.act',
    ],
    load: async () => (await import('../commands/connect.js')).connect,
  });

  defineHostCommands(program, guard);
}
