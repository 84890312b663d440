import { Command } from 'commander';
import { dirOption, portOption, print } from '../command.js';
import { Folder } from '../folder.js';
import { type ServerEvent, serve } from '../server/serve.js';

export const command = new Command('poc-server')
  .description('Serves search, summarize and publish over streamable HTTP, behind the guard.')
  .addOption(dirOption())
  .addOption(portOption(8765))
  .action(async ({ dir, port }: { dir: string; port: number }) => {
    // Under the demo, the channel closes however the demo ends, so the server never outlives it.
    const stopped = new Promise((resolve) => {
      if (process.send && !process.connected) resolve(undefined);
      for (const event of ['SIGINT', 'SIGTERM', 'disconnect']) process.on(event, resolve);
    });
    process.on('message', (marker) => process.send?.(marker));
    process.channel?.unref();
    await serve(await Folder.prepare(dir), { port, log, stopped });
  });

function log(event: ServerEvent): void {
  if (process.connected) process.send?.(event);
  if (event.kind === 'listening') print(`listening on ${event.url}`);
  else if (event.kind === 'ran') print(`ran ${event.tool} for ${event.subject}`);
  else print(`rejected ${event.code}: ${event.message}`);
}
