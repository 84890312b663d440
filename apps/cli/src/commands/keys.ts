import { existsSync, rmSync } from 'node:fs';
import type { OwnedKey } from '@actect/core';
import { quote, systemClock } from '@actect/core/internal';
import { CliError, usageError } from '@actect/home/internal/errors';
import { replaceFile } from '@actect/home/internal/files';
import type { Home } from '@actect/home/internal/home';
import { addKey, homeName, withNewKey } from '@actect/home/internal/identities';
import { assertName, initHome, randomName } from '@actect/home/internal/init';
import { findKey, formatKeyFile, keyPath, type LocalKey, requireKey } from '@actect/home/internal/keys';
import { closing, logKeyName, openLedger } from '@actect/home/internal/storage';
import { formatTime } from '@actect/home/internal/text';
import { editTrust, retire } from '@actect/home/internal/trust';
import { hasWitnesses } from '@actect/home/internal/witnesses/policy';
import { recordPastUse } from '../audit/past-use.js';
import { columns, note, print } from '../output.js';

const DEFAULT_GRACE = 3600;

export async function init(home: Home, options: { name?: string }): Promise<void> {
  const rows = await initHome(home, options);
  print(`Home: ${home.path}`, ...columns(rows).map((line) => `  ${line}`));
  note(
    `next: ${home.command('grant', '--to', 'agent', '--preset', 'fs-read', '--root', 'DIR', '--out', 'm.act')}`,
  );
}

export async function keygen(home: Home, { program }: { program?: string }, name: string): Promise<void> {
  assertName(name);
  home.assertExists();
  const made = await withNewKey(home, { name, program }, (make) =>
    editTrust(home, async (draft) => {
      if (existsSync(keyPath(home, name))) {
        throw new CliError(
          'CLI_KEY_EXISTS',
          `there is a key named ${quote(name)}; to replace it, run "${home.command('rotate', name)}"`,
        );
      }
      const local = await addKey(
        home,
        draft,
        name,
        `${name}@${(await homeName(home)) ?? randomName()}`,
        make,
      );
      draft.save();
      return local;
    }),
  );
  print(`Made a key for ${made.owner}, with the id ${made.key.kid}, in ${keyPath(home, name)}`);
  noteProgram(made);
}

function noteProgram({ program }: LocalKey): void {
  if (program)
    note(`its secret is in no file of the home, which signs through its own copy of the program, ${program}`);
}

export async function rotate(
  home: Home,
  options: { grace?: number; compromised?: boolean; program?: string | false },
  given: string,
): Promise<void> {
  const { compromised = false, grace = compromised ? 0 : DEFAULT_GRACE } = options;
  if (compromised && grace > 0) throw usageError('a compromised key has no grace period; leave out --grace');
  home.assertExists();
  const { name, program: oldProgram } = await requireKey(home, [given], 'rotate it');
  if (oldProgram && options.program === undefined) {
    throw usageError(
      `${name} signs through a program; give --program with one for the new key, or --no-program to keep the new key in a file`,
    );
  }
  const program = options.program === false ? undefined : options.program;
  const { old, fresh, listed, notAfter } = await withNewKey(home, { name, program }, (make) =>
    editTrust(home, async (draft) => {
      const notAfter = Math.floor(systemClock()) + grace;
      const old = await requireKey(home, [given], 'rotate it');
      const fresh = await make(old.name, old.owner);
      draft.keys = draft.keys.map((entry) =>
        entry.key.kid === old.key.kid ? retire(entry, { notAfter, compromised }) : entry,
      );
      draft.keys.push({ owner: fresh.owner, key: fresh.key.publicKey });
      // The trust file comes first, so that nothing is ever signed by a key that it lacks.
      draft.save();
      replaceFile(keyPath(home, old.name), formatKeyFile(fresh));
      if (old.program) rmSync(old.program, { force: true });
      // A key that was retired already keeps its earlier time.
      const listed = draft.keys.find((entry) => entry.key.kid === old.key.kid);
      return { old, fresh, listed, notAfter };
    }),
  );
  print(`${fresh.owner} now signs with the key ${fresh.key.kid}`, describeEnd(old.key.kid, listed));
  noteProgram(fresh);
  if (listed?.notAfter === notAfter) await recordPastUse(home, [old.key.kid]);
  note(
    `other machines need "actect trust export ${old.name}" from here, and "actect trust add FILE --update ${old.owner}"`,
  );
  if (old.name === logKeyName(home) && hasWitnesses(home)) {
    note(
      `the witnesses cosign nothing more until they have the new key, which "${home.command('trust', 'export', '--vkey')}" prints`,
    );
  }

  // A retired key's signatures are only as good as the checkpoint that dates them.
  const hasLedger = home.postgres !== undefined || existsSync(home.ledgerPath);
  if (hasLedger && (await findKey(home, logKeyName(home)))) {
    await closing(openLedger(home), (ledger) => ledger.checkpoint());
  }
}

function describeEnd(kid: string, listed: OwnedKey | undefined): string {
  if (listed?.notAfter === undefined)
    return `${kid} was not in the trust file, so nothing that it signed is accepted`;
  if (listed.compromised) return `Nothing that ${kid} signed verifies any more`;
  const time = formatTime(listed.notAfter);
  return listed.notAfter > systemClock()
    ? `${kid} retires at ${time}; what it signed is no longer accepted after that`
    : `${kid} retired at ${time}; what it signed is no longer accepted`;
}
