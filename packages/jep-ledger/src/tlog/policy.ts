// Which witnesses count, and how many of them must agree: https://c2sp.org/tlog-policy
import { quote } from '@actect/core/internal';
import { asLedgerError, LedgerError } from '../errors.js';
import { importKeyOfType, KEY_TYPES, type NoteVerifier } from './note.js';

/** A server that cosigns a log's checkpoint only if it extends the last one that it cosigned. */
export interface Witness {
  /** What the policy calls it. The verifier has the name under which it signs. */
  readonly name: string;
  readonly verifier: NoteVerifier;
  /** Where a log sends its checkpoints. Verifying needs none. */
  readonly url: string | undefined;
}

/** Counts as having cosigned once `threshold` of its members have. */
export interface WitnessGroup {
  readonly threshold: number;
  readonly members: readonly (Witness | WitnessGroup)[];
}

export interface WitnessPolicy {
  /** The logs whose checkpoints count. If there are none, the caller must know the log from elsewhere. */
  readonly logs: readonly NoteVerifier[];
  readonly witnesses: readonly Witness[];
  /** Who must have cosigned. `quorum none` is a group with a threshold of zero. */
  readonly quorum: Witness | WitnessGroup;
}

const NONE = 'none';
/** Of logs, witnesses and groups together. The specification asks for 32 of each. */
const MAX_DEFINITIONS = 256;
// biome-ignore lint/suspicious/noControlCharactersInRegex: tab is the only control character within a line.
const CONTROL = /[\x00-\x08\x0a-\x1f\x7f]/;

/** Reads a policy file. Unlike the specification, it takes CRLF and a byte order mark, which editors add. */
export async function importWitnessPolicy(text: string): Promise<WitnessPolicy> {
  const reader = new PolicyReader();
  const lines = text.replace(/^\ufeff/, '').split(/\r?\n/);
  for (const [index, line] of lines.entries()) {
    try {
      if (CONTROL.test(line)) malformed('it holds a control character');
      const [keyword, ...items] = line.match(/[^ \t]+/g) ?? [];
      if (keyword && !keyword.startsWith('#')) await reader.read(keyword, items);
    } catch (error) {
      malformed(`line ${index + 1}: ${asLedgerError(error).message}`);
    }
  }
  const { logs, witnesses, quorum } = reader;
  return {
    logs,
    witnesses,
    quorum: quorum ?? malformed('the policy needs a last line such as "quorum NAME"'),
  };
}

/** Whether these witnesses are enough for a policy's quorum. */
export function isQuorum(quorum: Witness | WitnessGroup, cosigners: readonly Witness[]): boolean {
  if (!('members' in quorum)) return cosigners.includes(quorum);
  return quorum.members.filter((member) => isQuorum(member, cosigners)).length >= quorum.threshold;
}

class PolicyReader {
  readonly logs: NoteVerifier[] = [];
  readonly witnesses: Witness[] = [];
  quorum: Witness | WitnessGroup | undefined;
  readonly #named = new Map<string, Witness | WitnessGroup>();
  readonly #members = new Set<string>();

  async read(keyword: string, items: string[]): Promise<void> {
    if (keyword === 'log') await this.#log(items);
    else if (keyword === 'witness') await this.#witness(items);
    else if (keyword === 'group') this.#group(items);
    else if (keyword === 'quorum') this.#quorum(items);
    else malformed('a line begins with "log", "witness", "group", "quorum" or "#"');
    if (this.logs.length + this.#named.size > MAX_DEFINITIONS)
      malformed(`a policy holds at most ${MAX_DEFINITIONS} logs, witnesses and groups`);
  }

  async #log([key, _url, ...rest]: string[]): Promise<void> {
    if (key === undefined || rest.length > 0) malformed('write "log KEY [URL]"');
    this.logs.push(await importNewKey(key, KEY_TYPES.note, this.logs));
  }

  async #witness([name, key, url, ...rest]: string[]): Promise<void> {
    if (name === undefined || key === undefined || rest.length > 0)
      malformed('write "witness NAME KEY [URL]"');
    const others = this.witnesses.map(({ verifier }) => verifier);
    const witness = { name, verifier: await importNewKey(key, KEY_TYPES.cosignature, others), url };
    this.#define(name, witness);
    this.witnesses.push(witness);
  }

  #group([name, count = '', ...names]: string[]): void {
    if (name === undefined || names.length === 0) malformed('write "group NAME all|any|NUMBER MEMBER..."');
    const threshold = count === 'all' ? names.length : count === 'any' ? 1 : Number(/^\d+$/.exec(count)?.[0]);
    if (!(threshold >= 1 && threshold <= names.length))
      malformed(`the group needs "all", "any" or a number from 1 to ${names.length}`);
    const members = names.map((member) => {
      // Otherwise one witness could count twice towards the quorum.
      if (this.#members.has(member)) malformed(`${quote(member)} is a member of a group already`);
      this.#members.add(member);
      return this.#find(member);
    });
    this.#define(name, { threshold, members });
  }

  #quorum([name, ...rest]: string[]): void {
    if (name === undefined || rest.length > 0) malformed('write "quorum NAME", with one witness or group');
    if (this.quorum) malformed('the policy has a quorum already');
    this.quorum = name === NONE ? { threshold: 0, members: [] } : this.#find(name);
  }

  #define(name: string, value: Witness | WitnessGroup): void {
    if (name === NONE || this.#named.has(name)) malformed(`the name ${quote(name)} is taken`);
    this.#named.set(name, value);
  }

  #find(name: string): Witness | WitnessGroup {
    return this.#named.get(name) ?? malformed(`no earlier line defines a witness or group ${quote(name)}`);
  }
}

/** A cosignature does not cover its signer's name, so one key under two names would count as two witnesses. */
async function importNewKey(text: string, type: number, others: readonly NoteVerifier[]) {
  const verifier = await importKeyOfType(text, type);
  if (others.some(({ key }) => key.jwk.x === verifier.key.jwk.x)) malformed('the key is listed already');
  return verifier;
}

function malformed(message: string): never {
  throw new LedgerError('LEDGER_POLICY_MALFORMED', message);
}
