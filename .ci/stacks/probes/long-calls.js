// A server whose tools "wait" and "stream" run until the guard cuts them off. All other routes are for long-calls-client.js.
import { HttpGuard } from '@actect/guard/http';
import { Guard, Overseer, signRevocation } from '@actect/mcp-bind';
import { greeting, meet } from './parties.js';

export const readCall = (request) => ({ action: `mcp.${new URL(request.url).searchParams.get('tool')}` });

async function open() {
  const { user, grant, client, server } = await meet();
  const seen = { begun: 0 };
  let secondsAhead = 0;
  const options = { ...server, clock: () => Math.floor(Date.now() / 1000) + secondsAhead };

  async function work(tool, signal) {
    seen.begun++;
    // A greeting lasts until a second one has begun, so that the two overlap.
    while (tool === 'wait' ? !signal.aborted : seen.begun < 2)
      await new Promise((wake) => setTimeout(wake, 20));
  }
  return {
    '/mcp': new Guard(options).wrap(async ({ signal }, { parsedBody }) => {
      if (parsedBody.params?.name === 'stream') {
        seen.begun++;
        return new Response(new ReadableStream(), { headers: { 'content-type': 'text/event-stream' } });
      }
      await work(parsedBody.params?.name, signal);
      return Response.json(greeting(parsedBody.id));
    }),
    '/http': new HttpGuard(options).wrap(async ({ url, signal }) => {
      await work(new URL(url).searchParams.get('tool'), signal);
      return Response.json({ code: 'Hello' });
    }, readCall),
    '/seen': () => Response.json(seen),
    async '/grant'() {
      seen.begun = 0;
      secondsAhead = 0;
      const { token } = await grant(['mcp.greet', 'mcp.wait', 'mcp.stream'], { lifetime: 600 });
      return Response.json({ token, agent: client.signer.exportJwk(), server: server.signer.publicKey.jwk });
    },
    async '/revoke'(request) {
      const token = await request.text();
      await new Overseer(options).submitRevocation(await signRevocation(token, user, { iss: 'user' }), token);
      return new Response();
    },
    '/expire'() {
      secondsAhead = 700;
      return new Response();
    },
  };
}

let routes;
export default {
  // Bun would otherwise listen on every address.
  hostname: '127.0.0.1',
  async fetch(request) {
    routes ??= await open();
    return routes[new URL(request.url).pathname](request);
  },
};
