// The logins to remote servers, in a file for each under logins/. They stay in the folder when the state is in
// PostgreSQL, so each replica has its own and no token is ever in the database.
import { existsSync, rmSync } from 'node:fs';
import { parseJson } from '@actect/core';
import type { Login, LoginStore } from '@actect/gateway/internal';
import { messageOf, withAdvice } from '../errors.js';
import { createFolder, malformedFile, readTextFile, replaceFile, writing } from '../files.js';
import type { Home } from '../home.js';
import { LiveFile } from '../live-file.js';
import { assertVersion, recordPath, recordsIn, withLock } from '../records.js';
import { showUrl } from './urls.js';

const LOGIN_VERSION = 1;
const WHAT = 'the login';

/** A token goes only to the origin and path that it was got for. A query may hold a secret, and names no other server. */
export function loginPath(home: Home, { origin, pathname }: URL): string {
  return recordPath(home.loginsPath, origin + pathname.replace(/\/$/, ''));
}

export class LoginFile implements LoginStore {
  readonly path: string;
  readonly command: string;
  readonly #home: Home;
  #live: Promise<LiveFile<Login>> | undefined;

  /** `name` is that of the server in actect.yaml, if it has this URL there. */
  constructor(home: Home, url: URL, name?: string) {
    this.#home = home;
    this.path = loginPath(home, url);
    this.command = home.command('login', name ?? showUrl(url));
  }

  async read(): Promise<Login> {
    this.#live ??= LiveFile.open(this.path, async () => readLogin(this.path));
    try {
      return await (await this.#live).latest();
    } catch (error) {
      this.#live = undefined;
      throw withAdvice(error, `run "${this.command} --forget", and log in again`);
    }
  }

  update(edit: (login: Login) => Login | Promise<Login>): Promise<Login> {
    return this.#locked(async () => {
      const before = readLogin(this.path);
      const after = await edit(before);
      if (textOf(after) !== textOf(before)) replaceFile(this.path, textOf(after));
      return after;
    });
  }

  /** Says whether there was a login. */
  async forget(): Promise<boolean> {
    if (!existsSync(this.path)) return false;
    await this.#locked(async () => writing(this.path, () => rmSync(this.path, { force: true })));
    return true;
  }

  async #locked<Result>(work: () => Promise<Result>): Promise<Result> {
    createFolder(this.#home.loginsPath);
    return withLock(this.path, work);
  }
}

export function loginPaths({ loginsPath }: Home): string[] {
  return recordsIn(loginsPath);
}

export function readLogin(path: string): Login {
  if (!existsSync(path)) return {};
  const text = readTextFile(path, WHAT);
  let value: unknown;
  try {
    value = parseJson(text);
  } catch {
    // A parser's message may quote the text.
    throw malformedFile(path, WHAT, 'it is not JSON');
  }
  try {
    assertVersion(value, LOGIN_VERSION);
  } catch (error) {
    throw malformedFile(path, WHAT, messageOf(error));
  }
  return value as Login;
}

function textOf({ grant, tokens, demand }: Login): string {
  return `${JSON.stringify({ version: LOGIN_VERSION, grant, tokens, demand }, undefined, 2)}\n`;
}
