import { McpServer } from '@modelcontextprotocol/sdk/server/mcp.js';
import { StdioServerTransport } from '@modelcontextprotocol/sdk/server/stdio.js';
import { CALL, inputSchema, SERVER_INFO, search } from '../calls/tool.js';

const server = new McpServer(SERVER_INFO);
server.registerTool(CALL.name, { inputSchema }, search);
await server.connect(new StdioServerTransport());
