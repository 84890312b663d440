import { readFileSync } from 'node:fs';
import { Host, PROBE, Site } from './helpers.ts';

/** A site whose home has an actect.yaml. */
export class ConfiguredSite extends Site {
  static async with(config, options = {}) {
    const site = new ConfiguredSite(options);
    await site.ok('init', '--name', 'test');
    if (config !== undefined) await site.apply(config);
    return site;
  }

  /** Takes the file's text, or its servers as an object. */
  edit(config) {
    const isText = typeof config === 'string' || config instanceof Uint8Array;
    return this.write('home/actect.yaml', isText ? config : JSON.stringify({ version: 1, servers: config }));
  }

  apply(config) {
    if (config !== undefined) this.edit(config);
    return this.ok('apply', '--yes');
  }

  snapshot() {
    return JSON.parse(readFileSync(this.path('home/applied.json'), 'utf8'));
  }

  applied(name) {
    const server = this.snapshot().servers.find((candidate) => candidate.name === name);
    return { ...server, claims: JSON.parse(Buffer.from(server.mandate.split('.')[1], 'base64url')) };
  }

  guard(name, command = PROBE) {
    return new Host(
      this.start('guard', `--server=${name}`, ...(command.length > 0 ? ['--', ...command] : [])),
    );
  }
}
