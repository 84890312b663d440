import { applyEdits, unwrap, wrap } from '@actect/home/internal/hosts/edits';
import { entriesOf } from '@actect/home/internal/hosts/host-file';
import { HOSTS } from '@actect/home/internal/hosts/hosts';
import { unwrapRemote, wrapRemote } from '@actect/home/internal/hosts/remote-entries';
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

const REMOTE_FILES = [
  [
    'cursor',
    '{"mcpServers":{"a":{"url":"$URL"},"b":{"headers":{"A":"1"},"env":{},"url":"http://b","args":[]}}}',
  ],
  [
    'gemini',
    `{ "mcpServers": {
  "a": {
    // mine, all mine
    "headers": {
      "A": "Bearer $TOKEN", "B": "x: \\"y\\""
    } /* , */ ,
    "httpUrl": "http://a/sse", // mine
    "timeout": 5, // mine
    "url": "http://unused",
  },
  "b": {
    "type": "streamable-http",
    "url": "http://b", // mine
    "headers": { "A": "1" } // mine
  }
} }`,
  ],
  [
    'codex',
    `[mcp_servers.a]
http_headers = { A = "1" } # mine
url = 'http://a' # mine
[mcp_servers.a.tools.x]
enabled = true
[mcp_servers]
b = { url = "http://b", http_headers = { "A" = "1" } }
c.url = "http://c"
c.http_headers = { A = "1" }
`,
  ],
];

const plain = ({ members, items, value }) =>
  members
    ? Object.fromEntries([...members].map(([name, tree]) => [name, plain(tree)]))
    : (items?.map(plain) ?? value);

describe.each(Object.keys(SAVINGS))('remote entries saved %s', (saving) => {
  test.each(REMOTE_FILES)('of %s become commands and remote again, with their comments', (host, source) => {
    const text = SAVINGS[saving](source);
    const before = entriesOf(HOSTS[host], 'file', text);
    const wrapped = applyEdits(
      text,
      before.flatMap(({ members }) => wrapRemote(text, members, 'node', WORDS)),
    );
    const after = entriesOf(HOSTS[host], 'file', wrapped);
    expect(after.map(({ words, url }) => [words, url])).toEqual(
      before.map(({ url }) => [['node', ...WORDS], url]),
    );
    expect(
      after.flatMap(({ members }) => [...members.keys()]).filter((name) => /url|headers/i.test(name)),
    ).toEqual([]);

    const undone = applyEdits(
      wrapped,
      after.flatMap(({ members }, index) => unwrapRemote(wrapped, members, before[index].members)),
    );
    const meaning = (entry) => ({ ...plain(entry), url: entry.url, env: undefined, args: undefined });
    expect(entriesOf(HOSTS[host], 'file', undone).map(meaning)).toEqual(before.map(meaning));
    expect(undone.match(/mine/g)).toEqual(text.match(/mine/g));
    if (text.includes('\r\n')) expect(wrapped + undone).not.toMatch(/[^\r]\n/);
  });
});
