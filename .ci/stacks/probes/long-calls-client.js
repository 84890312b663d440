// Has the server of long-calls.js, at the given origin, end the mandate of two running calls. Prints how they ended.
import { setTimeout as sleep } from 'node:timers/promises';
import { HttpSigner } from '@actect/guard/http';
import { CallSigner, importPrivateKey, importPublicKey, Keyring } from '@actect/mcp-bind';
import { readCall } from './long-calls.js';
import { callTool } from './parties.js';

const [origin] = process.argv.slice(2);
const get = async (path) => (await fetch(origin + path)).json();

const PROTOCOLS = {
  mcp: (options, tool) => callTool(new CallSigner(options), tool, `${origin}/mcp`),
  async http(options, tool) {
    const response = await new HttpSigner(options).fetchFor(origin, readCall)(`${origin}/http?tool=${tool}`);
    return (await response.json()).code;
  },
};

setTimeout(() => {
  throw new Error('A call was not cut off');
}, 120_000).unref();

for (const [protocol, call] of Object.entries(PROTOCOLS)) {
  for (const ending of ['revoke', 'expire']) {
    const { token, agent, server } = await get('/grant');
    const keys = new Keyring([{ owner: 'server', key: await importPublicKey(server) }]);
    // A call that the server's leap of time has ended gets its receipt from the future.
    const options = {
      mandate: token,
      signer: await importPrivateKey(agent),
      keys: ending === 'expire' ? 'unchecked' : keys,
    };
    await Promise.all([call(options, 'greet'), call(options, 'greet')]);
    const calls = Promise.all([call(options, 'wait'), call(options, protocol === 'mcp' ? 'stream' : 'wait')]);
    while ((await get('/seen')).begun < 4) await sleep(50);
    await fetch(`${origin}/${ending}`, { method: 'POST', body: token });
    console.log(protocol, ...(await calls));
  }
}
