// Runs each command that prints JSON, and lists the members that it printed with their types.
import { execFileSync } from 'node:child_process';
import { appendFileSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

const SERVER = `require('node:readline').createInterface(process.stdin).on('line', (line) => {
  const { id, params } = JSON.parse(line);
  const tools = [{ name: 'echo', description: 'Echoes', inputSchema: { type: 'object' } }];
  const result = { protocolVersion: params?.protocolVersion, capabilities: { tools: {} }, tools };
  if (id !== undefined) console.log(JSON.stringify({ jsonrpc: '2.0', id, result }));
});`;

/**
 * Gives lines such as `pending: [].id string`. `folder` is a copy of a stored set, and `actect` runs the
 * command there and gives its standard output, whatever its exit code.
 */
export async function jsonMembers(actect, folder, workspace) {
  const { list, json, lines } = listing(actect);

  const [waiting] = await json('pending', 'pending');
  await actect('approve', waiting.id);
  await json('trust list', 'trust list');
  await json('log', 'log --all');
  await json('verify', 'verify --checkpoint held.checkpoint --graph --plumbing --with-arguments');
  await json('verify a bundle', 'verify agent.bundle --graph');
  await json('report', 'report --out run.html');
  await json('export', 'export --with-arguments --out all.bundle');

  const limits = '--max-calls 3 --rate 2/1m --delegable 1 --purpose test';
  await json('grant', `grant --to agent --allow echo --ask pay ${limits} --out new.act`);
  await json('grant --list-tools', 'grant --list-tools', '--', process.execPath, '-e', SERVER);
  await json('delegate', 'delegate new.act --to helper --allow echo --out child.act');
  await json('renew', 'renew new.act');
  await actect('revoke', 'new.act', '--out', 'revocation.jwt');
  for (const file of ['helper.act', 'held.checkpoint', 'revocation.jwt']) {
    await json('inspect', `inspect ${file}`);
  }
  await actect('init', '--home', 'stranger');
  await json('inspect without trust', 'inspect agent.act --home stranger');
  for (const host of ['claude-desktop', 'vscode']) {
    await list('config', actect('config', host, '--mandate', 'agent.act', '--', process.execPath));
  }
  await json('erase', 'erase --all');

  const ledger = readFileSync(join(folder, 'home/ledger.jsonl'), 'utf8');
  writeFileSync(join(folder, 'home/ledger.jsonl'), ledger.replace('mcp.echo', 'mcp.ecko'));
  await json('verify an edited ledger', 'verify');

  const runner = join(workspace, 'conformance-vectors/bin/actect-conformance.js');
  const results = execFileSync(process.execPath, [runner, '--suite', 'ect', '--json'], { encoding: 'utf8' });
  await list('actect-conformance', results);
  return [...lines].sort();
}

/** The same in a copy of a set of servers, for the commands and members that only such a home has. */
export async function serverJsonMembers(actect, folder) {
  const { json, lines } = listing(actect);
  await json('status', 'status');
  await json('marks', 'marks');
  await json('log', 'log --all');
  await json('try', 'try --server mail pay {"amount":11}');
  await json('try the kept calls', 'try --server mail');
  await json('verify', 'verify archive home/ledger.jsonl --witnesses home/witnesses.policy --graph');
  await json('verify a period', 'verify period.bundle');
  await json('archive', 'archive --before 0s --to archive');
  appendFileSync(join(folder, 'home/ledger.jsonl'), 'damage\n');
  await json('recover', 'recover');
  return [...lines].sort();
}

function listing(actect) {
  const lines = new Set();
  async function list(name, printed) {
    const text = await printed;
    if (text === '') throw new Error(`"${name}" printed nothing`);
    const value = JSON.parse(name === 'log' ? `[${text.trim().split('\n')}]` : text);
    for (const member of membersOf(value, '')) lines.add(`${name}: ${member}`);
    return value;
  }
  const json = (name, line, ...rest) => list(name, actect(...line.split(' '), '--json', ...rest));
  return { list, json, lines };
}

/** An array's items are listed together, except that each `kind` of item is listed by itself. */
function* membersOf(value, path) {
  const type = value === null ? 'null' : Array.isArray(value) ? 'array' : typeof value;
  yield `${path || '.'} ${type}`;
  if (type === 'array') {
    for (const item of value) yield* membersOf(item, `${path}[${item?.kind ?? ''}]`);
  } else if (type === 'object') {
    for (const [name, member] of Object.entries(value)) yield* membersOf(member, `${path}.${name}`);
  }
}
