// A program written against a release must keep working. docs/releasing.md says how releases are recorded.
import { cpSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { Site } from '../apps/cli/test/helpers.js';
import { describeDeclarations } from '../scripts/declarations.js';
import { FIXTURES, RELEASES, SERVER_SETS, WRITTEN_AT } from '../scripts/fixture-home.js';
import { jsonMembers, serverJsonMembers } from '../scripts/json-members.js';
import { published, root } from '../scripts/workspace.js';
import { breakingChanges } from './breaking-changes.js';

const read = (name) => readFileSync(join(FIXTURES, name), 'utf8');
const declarationsOf = (version) => JSON.parse(read(`declarations/${version}.json`));

test.each(RELEASES)('the declarations of %s still hold', (version) => {
  expect(breakingChanges(declarationsOf(version), describeDeclarations())).toEqual([]);
});

test.each([
  ...RELEASES.map((set) => [set, jsonMembers]),
  ...SERVER_SETS.map((set) => [set, serverJsonMembers]),
])('each member that %s printed as JSON is still printed, with its type', async (set, membersIn) => {
  const site = new Site();
  cpSync(join(FIXTURES, set), site.folder, { recursive: true });
  const clock = vi.spyOn(Date, 'now').mockReturnValue((WRITTEN_AT + 600) * 1000);
  onTestFinished(() => clock.mockRestore());

  const printed = await membersIn(async (...args) => (await site.run(...args)).stdout, site.folder, root);
  const released = read(`json-members/${set}.txt`).trimEnd().split('\n');
  expect(released.filter((member) => !printed.includes(member))).toEqual([]);
});

test('--version prints the version that all packages share', async () => {
  const version = (await new Site().ok('--version')).trim();
  expect(version).not.toBe('0.0.0');
  expect(new Set(published.map((manifest) => manifest.version))).toEqual(new Set([version]));
});

// Otherwise only the release itself would find out.
test('each changeset opens with the published packages that it changes', () => {
  const folder = join(root, '.changeset');
  const names = published.map(({ name }) => name).join('|');
  const opening = new RegExp(`^---\\n+(['"](${names})['"]: (major|minor|patch)\\n)+---\\n`);
  const isMalformed = (file) =>
    file.endsWith('.md') && !opening.test(readFileSync(join(folder, file), 'utf8'));
  expect(readdirSync(folder).filter(isMalformed)).toEqual([]);
});

describe('the comparison of declarations', () => {
  const released = declarationsOf('0.1.0');
  function changesAfter(edit) {
    const edited = structuredClone(released);
    edit(edited.types, edited.exports);
    return breakingChanges(released, edited);
  }

  test.each([
    ['value verifyMandate is gone', (_, exports) => delete exports['@actect/act value verifyMandate']],
    ['ServerOptions.clock is gone', (types) => delete types['#ServerOptions'].members['clock?']],
    ['ActErrorCode is no longer "ACT_', (types) => types['#ActErrorCode'].union.pop()],
    ['.store.wipe is now required', (types) => (types['#GuardStore'].members.wipe = '#read')],
    ['.audience is no longer string', (types) => (types['#ServerOptions'].members.audience = '"server"')],
    ['verifyMandate needs more arguments', (types) => types['#verifyMandate'].calls[0].required++],
    ['verifyMandate(argument 3) is gone', (types) => types['#verifyMandate'].calls[0].parameters.pop()],
    ['.hop may now be null', (types) => types['#ActError'].members.hop.union.push('null')],
  ])('reports: %s', (fault, edit) => {
    expect(changesAfter(edit)).toContainEqual(expect.stringContaining(fault));
  });

  test('accepts a new code, option, argument and method', () => {
    const changes = changesAfter((types) => {
      types['#ActErrorCode'].union.push('"ACT_NEW"');
      types['#ServerOptions'].members['new?'] = { union: ['undefined', 'string'] };
      types['#verifyMandate'].calls[0].parameters.push({ union: ['undefined', 'string'] });
      types['#Guard'].members.added = '#read';
    });
    expect(changes).toEqual([]);
  });
});
