// Where each witness stands. The record is kept with the ledger, and all the guards of a home share it.
import { existsSync } from 'node:fs';
import { mergeNotes } from '@actect/jep-ledger/internal';
import { decodeCheckpoint, FileStorage, splitCheckpoints } from '@actect/jep-ledger/node';
import type { Witness } from '@actect/jep-ledger/tlog';
import type { SharedText } from '@actect/store/internal';
import * as z from 'zod/mini';
import { CliError, codeOf } from '../errors.js';
import { chunksOf, replaceFile } from '../files.js';
import type { Home } from '../home.js';
import { withLock } from '../records.js';
import { closing } from '../storage.js';

const VERSION = 1;

const Cosigned = z.object({
  /** The checkpoint, with the log's signature and this witness's. */
  note: z.string().check(z.refine(isCheckpoint)),
  size: z.int(),
  time: z.number(),
  /** The ledger's saved tree at that checkpoint, from which the next proof starts. */
  tree: z.optional(z.string()),
});

const Failure = z.object({
  kind: z.enum(['unavailable', 'unenrolled', 'conflict']),
  reason: z.string(),
  since: z.number(),
});

const Standing = z.object({ cosigned: z.optional(Cosigned), failure: z.optional(Failure) });
const Stored = z.object({
  version: z.literal(VERSION),
  origin: z.string(),
  witnesses: z.record(z.string(), Standing),
});

export type Cosigned = z.infer<typeof Cosigned>;
export type Failure = z.infer<typeof Failure>;
export type Standing = z.infer<typeof Standing>;
/** By {@link keyOf}. */
export type Standings = Readonly<Record<string, Standing>>;

/** A witness is known by its public key, since a policy may give it another name or URL. */
export const keyOf = ({ verifier }: Witness) => verifier.key.jwk.x;

export class WitnessRecord {
  readonly #text: SharedText;

  private constructor(text: SharedText) {
    this.#text = text;
  }

  static async open(home: Home, { create = true } = {}): Promise<WitnessRecord> {
    if (!home.postgres) return new WitnessRecord(besideLedger(home));
    const { openPostgresWitnessRecord } = await import('@actect/store/internal');
    const { url, schema } = home.postgres;
    return new WitnessRecord(await openPostgresWitnessRecord(url, { schema, create }));
  }

  async read(): Promise<Stored | undefined> {
    return parse(await this.#text.read());
  }

  update(origin: string, witness: Witness, change: (standing: Standing) => Standing): Promise<void> {
    return this.#text.update((text) => {
      const standings = standingsIn(parse(text), origin);
      const witnesses = { ...standings, [keyOf(witness)]: change(standings[keyOf(witness)] ?? {}) };
      return `${JSON.stringify({ version: VERSION, origin, witnesses })}\n`;
    });
  }

  close(): Promise<void> {
    return this.#text.close();
  }
}

type Stored = z.infer<typeof Stored>;

/** What witnesses said of a log that `recover` has replaced says nothing of its successor. */
export function standingsIn(stored: Stored | undefined, origin: string | undefined): Standings {
  return stored && stored.origin === origin ? stored.witnesses : {};
}

/** Creates nothing, so it works for an auditor who may only read. */
export function readRecord(home: Home): Promise<Stored | undefined> {
  return closing(WitnessRecord.open(home, { create: false }), (record) => record.read()).catch((error) => {
    if (codeOf(error) !== 'STORE_MISSING') throw error;
    return undefined;
  });
}

/** The cosigned checkpoints as C2SP notes, one after another. */
export async function cosignaturesOf(home: Home): Promise<string> {
  return notesIn(await readRecord(home));
}

/** A checkpoint with the cosignatures that the home has for it. */
export async function withCosignatures(home: Home, note: string): Promise<string> {
  return mergeNotes([note, ...splitCheckpoints(await cosignaturesOf(home))])[0] as string;
}

function notesIn(stored: Stored | undefined): string {
  const notes = Object.values(stored?.witnesses ?? {}).flatMap(({ cosigned }) => cosigned?.note ?? []);
  return mergeNotes(notes).join('');
}

/** A damaged record reads as none, since the witnesses can be asked again. */
function parse(text: string): Stored | undefined {
  const value = parseOrUndefined(text);
  if (typeof value?.version === 'number' && value.version > VERSION) {
    throw new CliError(
      'CLI_FILE_MALFORMED',
      'a later release of actect wrote the record of witnesses; upgrade this one',
    );
  }
  return Stored.safeParse(value).data;
}

function parseOrUndefined(text: string): { version?: unknown } | undefined {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

function isCheckpoint(note: string): boolean {
  try {
    decodeCheckpoint(note);
    return true;
  } catch {
    return false;
  }
}

const readRecordFile = (path: string) =>
  Buffer.concat([...chunksOf(path, 'the record of witnesses')]).toString();

/** Each change also writes the notes by themselves, which is the file that goes to an auditor with the ledger. */
function besideLedger(home: Home): SharedText {
  // The ledger may be a link, and its other files are beside the real one.
  const ledger = new FileStorage(home.ledgerPath).path;
  const path = `${ledger}.witnesses`;
  const read = () => (existsSync(path) ? readRecordFile(path) : '');
  return {
    read: async () => read(),
    update: (change) =>
      withLock(path, () => {
        const text = change(read());
        replaceFile(`${ledger}.cosignatures`, notesIn(parse(text)));
        replaceFile(path, text);
      }),
    async close() {},
  };
}
