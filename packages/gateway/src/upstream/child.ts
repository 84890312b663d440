// A server's process. It leads a process group, so that what `npx` or a shell starts for it ends with it.

import { type ChildProcessByStdio, execFile, spawn as spawnDirectly } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import type { Readable, Writable } from 'node:stream';
import { quote } from '@actect/core/internal';
import spawn from 'cross-spawn';
import which from 'which';
import { GatewayError, type Reporter, systemReason } from '../report.js';
import { within } from '../within.js';

const HAS_GROUPS = process.platform !== 'win32';

/** Hosts allow two seconds between SIGTERM and SIGKILL, and the ledger must be closed within them. */
const SECONDS_TO_OBEY = 1;

/** Ends the group if this process is killed outright, which closes the pipe without a line. */
const WATCHDOG = 'read _ || { kill -s TERM -- "-$0" && sleep 1 && kill -s KILL -- "-$0"; }';

export interface Program {
  readonly command: readonly string[];
  readonly env: NodeJS.ProcessEnv;
}

type Process = ChildProcessByStdio<Writable, Readable, null>;

export class Child {
  readonly input: Writable;
  readonly output: Readable;
  /** Resolves when the process and its group have ended, with how: "exited with code 3". */
  readonly ended: Promise<string>;
  readonly #process: Process;
  #hasEnded = false;

  private constructor(child: Process) {
    this.#process = child;
    this.input = child.stdin;
    this.output = child.stdout;
    // Each write reports its own failure.
    child.stdin.on('error', () => {});
    const dismissWatchdog = HAS_GROUPS ? startWatchdog(child.pid as number) : undefined;
    this.ended = once(child, 'exit').then(([code, signal]) => {
      // On Windows the id may already be another process's.
      if (HAS_GROUPS) this.#signal('SIGKILL');
      this.#hasEnded = true;
      dismissWatchdog?.();
      child.stdin.destroy();
      return signal ? `was ended by ${signal}` : `exited with code ${code}`;
    });
  }

  static async start({ command, env }: Program, reporter: Reporter): Promise<Child> {
    const [program = '', ...args] = command;
    // On Windows cross-spawn starts a shell, which would report a missing program only by its exit.
    if (!HAS_GROUPS) assertStartable({ command, env }, reporter);
    try {
      const child = spawn(program, args, {
        env,
        stdio: ['pipe', 'pipe', 'inherit'],
        detached: HAS_GROUPS,
        windowsHide: true,
      });
      await once(child, 'spawn');
      return new Child(child as Process);
    } catch (error) {
      throw unstartable(program, systemReason(error), reporter);
    }
  }

  get succeeded(): boolean {
    return this.#process.exitCode === 0;
  }

  /** Asks it to end as MCP does, by closing its input, and says whether it has within `seconds`. */
  leaves(seconds: number): Promise<boolean> {
    this.input.end();
    return within(seconds, this.ended);
  }

  async kill(signal: NodeJS.Signals): Promise<void> {
    this.#signal(signal);
    if (!(await within(SECONDS_TO_OBEY, this.ended))) this.#signal('SIGKILL');
    await this.ended;
  }

  #signal(signal: NodeJS.Signals): void {
    if (this.#hasEnded) return;
    try {
      if (HAS_GROUPS) process.kill(-(this.#process.pid as number), signal);
      else endTree(this.#process);
    } catch {
      // Nothing of the group is left.
    }
  }
}

/** For a command that is started only later, so that a slip shows now. */
export function assertStartable({ command: [program = ''], env }: Program, reporter: Reporter): void {
  const path = env.PATH ?? env.Path ?? '';
  if (!which.sync(program, { nothrow: true, path })) throw unstartable(program, 'no such program', reporter);
}

function unstartable(program: string, reason: string, reporter: Reporter): GatewayError {
  return new GatewayError(
    'CLI_SERVER_UNSTARTABLE',
    `cannot start ${quote(program)}: ${reason}; after ${reporter.nameOf('command')}, give the program and each argument as words of their own`,
  );
}

/** Windows has no signals, and `npx` there is a script whose shell would die without the server that it started. */
function endTree(child: Process): void {
  const taskkill = join(process.env.SystemRoot ?? 'C:\\Windows', 'System32', 'taskkill.exe');
  execFile(
    taskkill,
    ['/pid', String(child.pid), '/t', '/f'],
    { windowsHide: true },
    (error) => error && child.kill(),
  );
}

function startWatchdog(group: number): () => void {
  const watchdog = spawnDirectly('/bin/sh', ['-c', WATCHDOG, String(group)], {
    stdio: ['pipe', 'ignore', 'ignore'],
    detached: true,
  });
  // Without a shell, as in a minimal container, the server still sees its input close.
  watchdog.on('error', () => {});
  watchdog.stdin?.on('error', () => {});
  return () => watchdog.stdin?.end('\n');
}
