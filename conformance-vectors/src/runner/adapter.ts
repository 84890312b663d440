// The runner's side of the adapter protocol: one JSON line out, one JSON line back.
import { type ChildProcessByStdio, spawn } from 'node:child_process';
import { createInterface } from 'node:readline';
import type { Readable, Writable } from 'node:stream';
import type { Answer, Implementation } from './implementation.js';

const PROTOCOL_VERSION = 1;

/** Each costs a whole timeout, so an adapter that keeps hanging is not asked again. */
const MAX_TIMEOUTS = 3;

interface Session {
  readonly child: ChildProcessByStdio<Writable, Readable, null>;
  readonly lines: AsyncIterator<string>;
}

/** Runs a shell command as an implementation, and starts it afresh after each breakdown. */
export class Adapter {
  readonly #command: string;
  readonly #timeout: number;
  #session: Session | undefined;
  #lastId = 0;
  #timeouts = 0;

  constructor(command: string, timeout: number) {
    this.#command = command;
    this.#timeout = timeout;
  }

  readonly ask: Implementation = async (suite, { operation, input }) => {
    if (this.#timeouts >= MAX_TIMEOUTS) throw new Error(`not run: the adapter hung ${MAX_TIMEOUTS} times`);
    this.#session ??= start(this.#command);
    const id = ++this.#lastId;
    this.#session.child.stdin.write(
      `${JSON.stringify({ version: PROTOCOL_VERSION, id, suite, operation, input })}\n`,
    );
    try {
      return readAnswer(await this.#nextLine(this.#session), id);
    } catch (error) {
      // Whatever it prints next could be mistaken for the answer to another case.
      this.stop();
      throw error;
    }
  };

  /** Ends the adapter's input, and gives it a moment to leave by itself. */
  async close(): Promise<void> {
    this.#session?.child.stdin.end();
    if (this.#session) await within(1, this.#session.lines.next());
    this.stop();
  }

  stop(): void {
    const child = this.#session?.child;
    this.#session = undefined;
    if (!child?.pid) return;
    child.stdin.destroy();
    child.stdout.destroy();
    try {
      // The whole group, since the child is a shell and the adapter is its child.
      process.kill(hasProcessGroups ? -child.pid : child.pid, 'SIGKILL');
    } catch {
      // It has already gone.
    }
  }

  async #nextLine({ lines }: Session): Promise<string> {
    const next = await within(this.#timeout, lines.next());
    if (!next) {
      this.#timeouts++;
      throw new Error(`the adapter gave no answer within ${this.#timeout} s`);
    }
    if (next.done) throw new Error('the adapter exited without an answer');
    return next.value;
  }
}

const hasProcessGroups = process.platform !== 'win32';

function start(command: string): Session {
  const child = spawn(command, {
    shell: true,
    detached: hasProcessGroups,
    stdio: ['pipe', 'pipe', 'inherit'],
  });
  // A failure to start or a broken pipe also ends the output, and is reported there.
  child.on('error', () => {});
  child.stdin.on('error', () => {});
  const reader = createInterface({ input: child.stdout, crlfDelay: Number.POSITIVE_INFINITY });
  return { child, lines: reader[Symbol.asyncIterator]() };
}

async function within<Value>(seconds: number, promise: Promise<Value>): Promise<Value | undefined> {
  let timer: NodeJS.Timeout | undefined;
  const expiry = new Promise<undefined>((resolve) => {
    timer = setTimeout(() => resolve(undefined), seconds * 1000);
  });
  return Promise.race([promise, expiry]).finally(() => clearTimeout(timer));
}

function readAnswer(line: string, expectedId: number): Answer {
  const { id, valid, output, code, unsupported, error } = parseLine(line);
  if (id !== expectedId) throw new Error(`the adapter's answer lacks the request's id, ${expectedId}`);
  if (error !== undefined) throw new Error(`the adapter failed: ${error}`);
  if (valid === undefined && typeof unsupported === 'string') return { unsupported };
  if (valid === true) return { valid, output };
  if (valid === false && typeof code === 'string') return { valid, code };
  throw new Error('the answer is neither an acceptance, a refusal with a code, nor "unsupported"');
}

function parseLine(line: string) {
  try {
    return JSON.parse(line.trim()) ?? {};
  } catch {
    throw new Error(`the adapter printed a line that is not JSON; logs belong on stderr: ${line}`);
  }
}
