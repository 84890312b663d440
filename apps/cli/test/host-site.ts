import { parse } from 'yaml';
import { Host, Site, start } from './helpers.ts';

/** A site with a user's folder of its own, `me`, so that no test finds the hosts' files of whoever runs it. */
export class HostSite extends Site {
  constructor() {
    super();
    const me = this.path('me');
    this.env = { PATH: process.env.PATH, ACTECT_HOME: this.home, HOME: me, USERPROFILE: me };
  }

  /** `os.homedir()` reads the process's real environment, which a command in this process does not replace. */
  async run(...args) {
    const before = { HOME: process.env.HOME, USERPROFILE: process.env.USERPROFILE };
    Object.assign(process.env, { HOME: this.env.HOME, USERPROFILE: this.env.HOME });
    try {
      return await super.run(...args);
    } finally {
      for (const [name, value] of Object.entries(before)) {
        if (value === undefined) delete process.env[name];
        else process.env[name] = value;
      }
    }
  }

  adopt(host, ...flags) {
    return this.ok('adopt', host, '--yes', ...flags);
  }

  entries(file) {
    return JSON.parse(this.read(file)).mcpServers;
  }

  servers() {
    return parse(this.read('home/actect.yaml')).servers;
  }

  applied() {
    return JSON.parse(this.read('home/applied.json')).servers;
  }

  /** Starts an entry as a desktop host does: in another folder, and with little of the user's environment. */
  hostOn({ command, args, env }) {
    return new Host(start([command, ...args], { cwd: '/', env: { HOME: this.env.HOME, ...env } }));
  }
}
