// A gateway's home, and the homes of agents on other machines. They exchange public keys only.
import { readdirSync, rmSync } from 'node:fs';
import { ConfiguredSite } from './configured.ts';
import { Host, PROBE } from './helpers.ts';

/** A server of actect.yaml that runs the probe, and allows these tools. */
export const probe = (tools, more = {}) => ({ command: PROBE, policy: { version: 2, tools }, ...more });

/** A set-up starts several processes, one after another. This only catches a hang. */
export const SET_UP_MS = 180_000;

export class Team extends ConfiguredSite {
  static async of(agents, options) {
    const team = new Team(options);
    team.agents = agents;
    await team.ok('init', '--name', 'office');
    for (const name of agents) {
      await team.ok('init', '--name', name, '--home', name);
      await team.ok('trust', 'export', 'agent', '--out', 'key.json', '--home', name);
      await team.ok('trust', 'add', 'key.json');
      for (const file of readdirSync(team.path(name, 'keys')))
        if (file !== 'agent.jwk') rmSync(team.path(name, 'keys', file));
    }
    return team;
  }

  /** Applies these servers for all the agents, and gives each agent the servers' public keys. */
  async offer(servers, top = {}) {
    const agents = this.agents.map((name) => `agent@${name}`);
    const plan = await this.apply(JSON.stringify({ version: 1, agents, ...top, servers }));
    await this.ok('trust', 'export', '--out', 'office.json');
    for (const name of this.agents) await this.ok('trust', 'add', 'office.json', '--home', name);
    return plan;
  }

  /** A host on an agent's machine, which has neither a mandate file nor the gateway's variables. */
  hostOf(agent, gateway, server, ...flags) {
    const url = `${gateway.url}${encodeURIComponent(server)}/mcp`;
    return new Host(this.start('connect', url, '--home', agent, '--postgres=', ...flags));
  }
}
