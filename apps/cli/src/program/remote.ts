import { type Command, Option } from 'commander';
import { headerLine, httpUrl, port, repeated } from '../values.js';
import { define } from './define.js';

/** The options that name a server at a URL, and the credentials for it. */
export function withUpstream(command: Command): Command {
  return command
    .option('--upstream <url>', 'a server that speaks streamable HTTP; "actect login" logs in to it', httpUrl)
    .option(
      '--header-file <file>',
      'send it the "Name: value" lines of this file, which is read again when it changes',
    )
    .option(
      '--header-command <line>',
      'send it the lines that this shell command prints; it runs again when they are refused',
    )
    .option(
      '--header <line>',
      'send it this field; other accounts can read it, so give no secret here',
      repeated(headerLine),
    );
}

export function defineLoginCommand(program: Command): void {
  const login = program
    .command('login')
    .description('log in to a remote server with OAuth, for all guards of this home')
    .argument('<server>', 'its name in actect.yaml, or its URL')
    .option('--no-open', 'only print the link, and start no browser')
    .option('--port <n>', 'the port on 127.0.0.1 that the browser comes back to; by default a free one', port)
    .option(
      '--scope <scopes>',
      'ask for exactly these, with spaces between them; by default what the server asks for',
    )
    .option('--client-id <id>', 'a client that you have registered; by default one is registered now')
    .option('--client-secret-file <file>', "that client's secret")
    .addOption(
      new Option('--client-key <file>', "that client's private key in PEM, in place of a secret").conflicts(
        'clientSecretFile',
      ),
    )
    .option('--issuer <url>', "the only authorization server that may get that client's secret")
    .option('--client-credentials', 'log in as that client itself, with no person and no browser');
  const others = login.options.map((option) => option.attributeName());
  define(
    login.addOption(new Option('--forget', "delete the login's tokens from this home").conflicts(others)),
    {
      examples: [
        'actect login tracker',
        'actect login https://mcp.example.org/mcp --no-open',
        'actect login tracker --client-credentials --client-id gateway --client-secret-file secret.txt',
      ],
      load: async () => (await import('../commands/login.js')).login,
    },
  );
}
