import { applyEdits, unwrap, wrap } from '@actect/home/internal/hosts/edits';
import { entriesOf } from '@actect/home/internal/hosts/host-file';
import { HOSTS } from '@actect/home/internal/hosts/hosts';
import { describe, expect, test } from 'vitest';

const WORDS = ['C:\\actect "x".js', '--run'];

const FILES = {
  cursor: [
    '{"mcpServers":{"a":{"command":"npx","args":["-y","x"]},"b":{"args":[],"command":"b"},"c":{"command":"c"}}}',
    '{ "mcpServers": { "a": { "command": "npx", "args": [ "-y", 1, ], }, "b": { "command": "b", }, }, }',
    `// Mine
{
  "mcpServers": {
    /* "off": { "command": "x" }, */
    "a": {
      "command": "\\u006epx", // the runner
      "args": [ // first, second
        // no question
        "-y",
        "\${env:TOKEN}",
      ],
    },
    "b": {
      "command": "b" // alone
    },
    "c": { "command": "first", "command" /* again */ : "last" },
    "__proto__": {
      "args": [
      ],
      "command": "d"
    }
  }
}
`,
  ],
  codex: [
    `model = "m" # mine
[mcp_servers.a]
command = 'C:\\tools\\npx.cmd'   # literal
args = [
  # no question, please
  "-y", '''x''',
]
[mcp_servers.a.env]
command = "not this one"

[[other]]
command = "nor this"

[mcp_servers."b c"]
  "command"="b" # alone
`,
    'mcp_servers.a.command = "a"',
    '[mcp_servers]\ncommand.command = "a"\nb = { command = "b" }\nc = { args = ["x"], command = "c" }\n',
  ],
};

const SAVINGS = {
  'as it is': (text) => text,
  'with a byte order mark, CRLF and tabs': (text) =>
    `\ufeff${text.replaceAll('\n', '\r\n').replaceAll('  ', '\t')}`,
};

const cases = Object.entries(FILES).flatMap(([host, texts]) =>
  texts.map((text, index) => [host, index, text]),
);

describe.each(Object.keys(SAVINGS))('saved %s', (saving) => {
  test.each(cases)(
    "%s's file %i gains the guard's words alone, and loses them byte for byte",
    (host, _, source) => {
      const text = SAVINGS[saving](source);
      const before = entriesOf(HOSTS[host], 'file', text);
      expect(new Set(before.map(({ kind }) => kind))).toEqual(new Set(['command']));
      const wrapped = applyEdits(
        text,
        before.flatMap((entry) => wrap(text, entry, 'node', WORDS)),
      );
      const after = entriesOf(HOSTS[host], 'file', wrapped);
      expect(after.map(({ words }) => words)).toEqual(
        before.map(({ words }) => ['node', ...WORDS, ...words]),
      );
      if (text.includes('\r\n')) expect(wrapped).not.toMatch(/[^\r]\n/);

      const edits = after.flatMap((entry, index) =>
        unwrap(wrapped, entry, WORDS.length, Boolean(before[index].args)),
      );
      expect(applyEdits(wrapped, edits)).toBe(text);
    },
  );
});

test("a comment that someone wrote among the guard's words outlasts them", () => {
  const text = '{"mcpServers":{"a":{"command":"node","args":["x" /* a, b */, // why\n"--run","own","arg"]}}}';
  const [entry] = entriesOf(HOSTS.cursor, 'file', text);
  expect(applyEdits(text, unwrap(text, entry, 2, true))).toBe(
    '{"mcpServers":{"a":{"command":"own","args":[ /* a, b */ // why\n"arg"]}}}',
  );
});
