// Greets twice, over stdio if it is given a command. Arguments: "legacy" or "auto", for the revision; the command.
import { refusalOf } from '@actect/mcp-bind';
import { Client, StreamableHTTPClientTransport } from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import { fetch, home, url } from '../signed.js';

const [mode, command, ...args] = process.argv.slice(2);
const requestInit = { headers: { authorization: 'Bearer valid' } };
const client = new Client({ name: 'agent', version: '1' }, { versionNegotiation: { mode } });
await client.connect(
  command
    ? new StdioClientTransport({ command, args, env: process.env })
    : new StreamableHTTPClientTransport(new URL(url), { fetch, requestInit }),
);
console.log((await client.callTool({ name: 'greet' })).content[0].text);
console.log(refusalOf(await client.callTool({ name: 'greet' }))?.code);
await client.close();
await home.close();
