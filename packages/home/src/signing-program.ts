// A signing program signs for a key that is in an agent, a hardware token or a key service. The home runs only its own
// copy of it, in the folder of keys. Every guard of the home protects that folder, also one that is running already.
import { spawn } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { chmodSync, readFileSync, rmSync } from 'node:fs';
import { dirname, extname, join } from 'node:path';
import { createSigner, type KeySource } from '@actect/core';
import { BoundedBuffer, encodeUtf8 } from '@actect/core/internal';
import { CliError, messageOf } from './errors.js';
import { absolutePath, replaceFile, systemReason, writing } from './files.js';
import type { Home } from './home.js';

export type ProgramSigner = Awaited<ReturnType<typeof createSigner>>;

/** Long enough to type a PIN, or to touch a token. */
const SECONDS_TO_ANSWER = 120;
const MAX_OUTPUT_BYTES = 64 * 1024;
const OWNER_MAY_RUN = 0o700;

/** It starts the program only to sign, so that listing or verifying asks nobody for a PIN. */
export async function programSigner(
  program: string,
  publicKey: KeySource,
  shown = program,
): Promise<ProgramSigner> {
  const signer = await createSigner(publicKey, (message) => run(program, 'sign', message));
  const sign = async (message: Uint8Array) => signer.sign(message);
  return { ...signer, sign: (message) => sign(message).catch(failureOf(shown, 'sign')) };
}

/** Copies a program into the home for the key `name`, and has the copy prove that it signs for the key that it names. */
export async function installProgram(
  home: Home,
  name: string,
  given: string,
): Promise<{ program: string; key: ProgramSigner }> {
  const source = absolutePath(given);
  // Node and Windows tell by the extension how to run a file.
  const file = `${encodeURIComponent(name)}.signer-${randomBytes(4).toString('hex')}${extname(source)}`;
  const program = join(home.keysPath, file);
  replaceFile(program, readProgram(source));
  try {
    writing(program, () => chmodSync(program, OWNER_MAY_RUN));
    const key = await run(program, 'public-key')
      .then((printed) => programSigner(program, printed, source))
      .catch(failureOf(source, 'public-key'));
    await key.sign(encodeUtf8('actect key pair check'));
    return { program, key };
  } catch (error) {
    rmSync(program, { force: true });
    throw error;
  }
}

function readProgram(path: string): Uint8Array {
  try {
    return readFileSync(path);
  } catch (error) {
    throw new CliError(
      'CLI_FILE_UNREADABLE',
      `cannot read the signing program ${path}: ${systemReason(error)}`,
    );
  }
}

type Verb = 'public-key' | 'sign';

const failureOf =
  (program: string, verb: Verb) =>
  (error: unknown): never => {
    throw new CliError(
      'CLI_SIGNER_FAILED',
      `the signing program ${program} failed at "${verb}": ${messageOf(error)}`,
    );
  };

async function run(program: string, verb: Verb, input?: Uint8Array): Promise<Uint8Array> {
  // A guarded tool may be able to write to the current folder. Standard error stays the user's, for prompts.
  const child = spawn(program, [verb], {
    cwd: dirname(program),
    stdio: ['pipe', 'pipe', 'inherit'],
    windowsHide: true,
  });
  // A program that ends without reading its input is judged by its status.
  child.stdin.on('error', () => {}).end(input);
  const output = new BoundedBuffer(
    MAX_OUTPUT_BYTES,
    () => new Error(`it printed over ${MAX_OUTPUT_BYTES} bytes`),
  );
  async function collect() {
    for await (const chunk of child.stdout) output.append(chunk);
  }
  const ended = once(child, 'close', { signal: AbortSignal.timeout(SECONDS_TO_ANSWER * 1000) }).catch(
    (error) => {
      throw new Error(
        error.name === 'AbortError'
          ? `it did not answer within ${SECONDS_TO_ANSWER} s`
          : `it cannot be started (${systemReason(error)}); a script needs a "#!" line that names an installed program, and LF line ends`,
      );
    },
  );
  try {
    const [[status, signal]] = await Promise.all([ended, collect()]);
    if (status !== 0)
      throw new Error(`it ended with ${signal ?? `status ${status}`}; check that its key is at hand`);
    return output.bytes;
  } finally {
    child.kill('SIGKILL');
    child.stdout.destroy();
  }
}
