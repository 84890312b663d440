import { type ChildProcess, fork } from 'node:child_process';
import { on, once } from 'node:events';
import { PocError } from '../command.js';
import type { Folder } from '../folder.js';
import type { ServerEvent } from '../server/serve.js';

const MARKER = 'marker';

/** poc-server as a child process, with its log. */
export class ServerProcess {
  readonly #child: ChildProcess;
  readonly #exited: Promise<unknown>;
  readonly #messages: AsyncIterator<(ServerEvent | typeof MARKER)[]>;

  constructor(folder: Folder, port: number) {
    const script = new URL('../../bin/poc-server.js', import.meta.url);
    this.#child = fork(script, ['--dir', folder.path, '--port', String(port)], {
      stdio: ['ignore', 'ignore', 'inherit', 'ipc'],
    });
    this.#exited = once(this.#child, 'exit');
    this.#messages = on(this.#child, 'message');
  }

  async url(): Promise<string> {
    for (;;) {
      const message = await this.#next();
      if (message !== MARKER && message.kind === 'listening') return message.url;
    }
  }

  /** All that the server has logged since the last call. It echoes the marker, so nothing is still on its way. */
  async newEvents(): Promise<ServerEvent[]> {
    this.#child.send(MARKER, () => {});
    const events = [];
    for (let message = await this.#next(); message !== MARKER; message = await this.#next())
      events.push(message);
    return events;
  }

  async stop(): Promise<void> {
    if (this.#child.connected) this.#child.disconnect();
    await this.#exited;
  }

  async #next(): Promise<ServerEvent | typeof MARKER> {
    const next = await Promise.race([this.#messages.next(), this.#exited.then(() => undefined)]);
    if (!next) throw new PocError('the server has stopped', 2);
    return next.value[0];
  }
}
