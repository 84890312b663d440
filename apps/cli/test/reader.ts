// A reader of the manual, who types a block's lines into a real shell. What the page names elsewhere stands on loopback.
import { chmodSync, readFileSync } from 'node:fs';
import { request } from 'node:http';
import { delimiter } from 'node:path';
import { text } from 'node:stream/consumers';
import { pathToFileURL } from 'node:url';
import { expect, onTestFinished } from 'vitest';
import { BIN, eventually, Host, PROBE, Site, start, stockServer } from './helpers.ts';
import { listen } from './relays/servers.ts';

export function blocksOf(page, language = 'sh') {
  const source = readFileSync(new URL(`../../../docs/${page}`, import.meta.url), 'utf8');
  return [...source.matchAll(/^ *```(\w*)\r?\n(.*?)^ *```/gms)].flatMap(([, own, block]) =>
    own === language ? block : [],
  );
}

export const HOME = '.local/share/actect';
const quoted = (words) => words.map((word) => `"${word}"`).join(' ');

export class Reader extends Site {
  /** Words of the page, and what is typed in their place. */
  swaps = { '/srv': this.path('srv') };
  /** The bodies that were posted to a webhook or a collector, by path. */
  posts = {};
  /** The URL of the latest `serve`, to which a proxy leads the URLs of other machines. */
  gateway = '';
  #machine = 'server';

  constructor() {
    super({ home: `server/${HOME}` });
    this.program('bin/actect', `exec ${quoted([process.execPath, BIN])} "$@"`);
    this.program('bin/npx', `shift 2; exec ${quoted(stockServer('filesystem'))} "$@"`);
    this.program('bin/browser', `cp "$1" "${this.path('opened.html')}"`);
    for (const name of ['server.js', 'docs.js'])
      this.write(name, `import(${JSON.stringify(pathToFileURL(PROBE[1]))});`);
    for (const name of ['srv/docs/plan.md', 'srv/secret.txt']) this.write(name, 'text');
  }

  static async open() {
    const reader = new Reader();
    const proxy = await listen(async (incoming, outgoing) => {
      const { method, headers, url } = incoming;
      if (/^\/(XXXX|v1\/)/.test(url)) {
        reader.posts[url] = await text(incoming);
        return outgoing.end();
      }
      const passed = request(new URL(url, reader.gateway), { method, headers }, (response) =>
        response.pipe(outgoing.writeHead(response.statusCode, response.headers)),
      );
      incoming.pipe(passed.on('error', () => outgoing.destroy()));
    });
    return Object.assign(reader, { origin: new URL(proxy).origin });
  }

  program(name, script) {
    chmodSync(this.write(name, `#!/bin/sh\n${script}\n`), 0o755);
  }

  onLaptop(...args) {
    return this.ok('--home', `laptop/${HOME}`, ...args);
  }

  /** Types each line, and holds it to its check: a pattern for what it prints, or a function of its run. */
  async follow(block, checks) {
    const left = [...checks];
    for (const line of block.trim().split(/\s*\n\s*/)) {
      // The machines of a page share one folder, so no file needs carrying.
      this.#machine = /# (?:On the |The )?(laptop|server|auditor)\b/.exec(line)?.[1] ?? this.#machine;
      if (line.startsWith('#')) continue;
      const [run, check] = [await this.type(line), left.shift()];
      expect(check, `${line} has no check`).toBeDefined();
      if (check instanceof RegExp) expect(run.stdout + run.stderr, line).toMatch(check);
      else await check(this, run);
    }
    expect(left).toEqual([]);
  }

  /** A command that ends must succeed. One that goes on is left to run, and a relay gets a host. */
  async type(line) {
    const typed = line
      .replace(/ +#.*/, '')
      .replace(/https?:\/\/[^/ ]+/g, (origin) => this.swaps[origin] ?? this.origin)
      .replace(/ 127\.0\.0\.1:\d+/g, ' 127.0.0.1:0')
      .replace(/(?<= )(\/srv|\S+)/g, (word) => this.swaps[word] ?? word)
      .replace(/^actect (adopt|apply).*/, '$& --yes');
    const PATH = this.path('bin') + delimiter + process.env.PATH;
    const env = { PATH, HOME: this.path(this.#machine), EDITOR: 'editor', BROWSER: 'browser' };
    const run = start(['sh', '-c', `exec env ${typed}`], { cwd: this.folder, env });
    onTestFinished(() => run.child.kill() && run.exited);
    if (/actect (guard|connect) /.test(line)) {
      const failed = run.exited.then(() => expect.fail(`${line}\n${run.stderr}`));
      return Object.assign(run, { host: await Promise.race([new Host(run).initialize(), failed]) });
    }
    if (!/actect (serve|console|log --follow)/.test(line))
      expect(await run.exited, `${line}\n${run.stderr}`).toBe(0);
    else await eventually(() => expect(run.stdout, `${line}\n${run.stderr}`).toMatch(/\n/));
    if (line.includes('actect serve')) {
      [this.gateway] = run.stdout.split('\n');
      this.swaps['http://127.0.0.1:8080'] = new URL(this.gateway).origin;
    }
    return run;
  }
}
