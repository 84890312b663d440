// A server that loads nothing and only answers `initialize`, so it starts as fast as one on Node can.
process.stdin.once('data', (line) => {
  const { id, params } = JSON.parse(line.toString());
  const serverInfo = { name: 'least', version: '1' };
  const result = { protocolVersion: params.protocolVersion, capabilities: {}, serverInfo };
  process.stdout.write(`${JSON.stringify({ jsonrpc: '2.0', id, result })}\n`);
});
