// The file actect.yaml. config.schema.json is made from this, and a test keeps the two alike.
import * as z from 'zod/mini';
import { MAX_TIMEOUT, toSeconds } from '../durations.js';
import {
  closed,
  described,
  name,
  oneOrMore,
  optional,
  policySchema,
  positive,
  ttl,
} from '../policy/schema.js';
import { APPROVAL_MEMBERS, httpUrl } from './approvals.js';
import { MIN_SEGMENT_SIZE, readSize } from './segment-size.js';

const timeout = ttl.check(
  z.refine((value) => (toSeconds(value) ?? 0) <= MAX_TIMEOUT, 'expected at most 24d'),
);

const segmentSize = z
  .union([z.int(), z.string()])
  .check(
    z.refine(
      (size) => (readSize(size) ?? 0) >= MIN_SEGMENT_SIZE,
      'expected a size of at least 10kB, such as 64MB',
    ),
  );

const word = z.union([z.string(), z.number(), z.boolean()]);

const agents = optional(
  z.array(name, 'expected a list of identities, as in [agent@laptop]'),
  'Agents on other machines. Each gets a mandate of its own, which it fetches from "actect serve --all".',
);

/** `policy` checks a policy that stands in the file. The reader does that itself, by the policy's own version. */
export function serverSchema(policy: z.ZodMiniType = z.looseObject({})) {
  return closed('member', {
    command: optional(
      z.array(word, 'expected a list of words, as in [npx, -y, some-server]').check(z.minLength(1)),
      'The program and its arguments. Leave it out if the host\'s entry gives them after "--".',
    ),
    url: optional(httpUrl, 'A remote server that speaks streamable HTTP, in place of a command.'),
    header_file: optional(
      name,
      'A file of "Name: value" lines to send to that server. It is read again when it changes.',
    ),
    header_command: optional(
      name,
      'A line for the shell that prints such lines. It is run again when they are refused.',
    ),
    policy: optional(
      z.union([name, policy]),
      'What the server may be asked: a policy, or the path of a policy file. Default: no tool.',
    ),
    agents,
    mode: optional(
      z.enum(['enforce', 'observe']),
      '"observe" records what the policy would refuse, and lets it through. Default: enforce.',
    ),
    pin: optional(z.boolean(), "False lets the server change its tools' definitions. Default: true."),
    keep_requests: optional(
      ttl,
      'How long request bodies are kept. They may hold secrets. Default: not at all.',
    ),
    protect: optional(
      oneOrMore(name),
      'Files or folders that no call may reach, as none may reach the home.',
    ),
    files: optional(
      z.enum(['local', 'remote']),
      '"remote": the server\'s files are not on this machine, so links are not resolved. Default: local, unless "url" is elsewhere.',
    ),
    call_timeout: optional(
      timeout,
      'Gives up on a call after this long without reply or progress. Default: 5m.',
    ),
    junk_timeout: optional(timeout, 'A shorter limit, once the server has printed something other than MCP.'),
    max_message_bytes: optional(positive, 'The longest message either way. Default: 16 MiB.'),
    ...APPROVAL_MEMBERS,
  });
}

export function configSchema(server: z.ZodMiniType = z.unknown()) {
  return described(
    closed('member', {
      $schema: z.optional(z.string()),
      version: optional(z.literal(1), 'The version of this format. Default: 1.'),
      ttl: optional(ttl, 'How long a mandate lasts, unless its policy says so. Default: 30d.'),
      agents,
      segment_size: optional(
        segmentSize,
        'The size, such as 64MB, at which the ledger goes on in a new file. Default: it never does.',
      ),
      ...APPROVAL_MEMBERS,
      servers: described(
        z.nullable(
          z.record(z.string(), server, 'expected the servers by name, as in "docs:" on a line of its own'),
        ),
        'The servers, by the names that "actect guard --server" takes.',
      ),
    }),
    'The servers of a home, which "actect apply" signs.',
  );
}

export function configJsonSchema(): object {
  const schema = configSchema(z.nullable(serverSchema(policySchema(2))));
  return { title: 'actect.yaml', ...z.toJSONSchema(schema, { io: 'input' }) };
}
