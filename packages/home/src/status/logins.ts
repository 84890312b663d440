// The logins that remote servers have asked the guards for. `status` itself asks no server.
import { quote } from '@actect/core/internal';
import type { AppliedServer } from '../config/snapshot.js';
import type { Home } from '../home.js';
import { loginPath, readLogin } from '../remote/logins.js';
import type { Problem } from './problem.js';

export function loginProblems(home: Home, path: string, servers: readonly AppliedServer[]): Problem[] {
  const { demand, tokens } = readLogin(path);
  if (!demand) return [];
  const server = servers.find(({ settings: { url } }) => url && loginPath(home, new URL(url)) === path)?.name;
  const lack = tokens && demand.scope ? `a login with the scope ${quote(demand.scope)}` : 'a login';
  return [
    {
      code: 'login_required',
      server,
      message: `${server === undefined ? 'a remote server' : quote(server)} wants ${lack}, and refuses calls`,
      remedy: `run "${demand.command}"`,
    },
  ];
}
