import { type DeskOptions, openDesk } from '@actect/home/internal/desk/desk';
import { messageOf } from '@actect/home/internal/errors';
import type { Home } from '@actect/home/internal/home';
import { requireKey } from '@actect/home/internal/keys';
import { closing } from '@actect/home/internal/storage';
import { openInBrowser } from '../browser.js';
import { freshReport, requestsAt } from '../console/requests.js';
import { ConsoleServer } from '../console/server.js';
import { note, noteError, print } from '../output.js';
import { exitSoon, stopSignal } from '../relay/waiting.js';

interface ConsoleFlags extends DeskOptions {
  readonly port?: number;
  readonly open: boolean;
}

export async function runConsole(home: Home, { port = 0, open, gateway, as }: ConsoleFlags): Promise<void> {
  if (as !== undefined) await requireKey(home, [as], 'sign what you decide');
  await closing(openDesk(home, { gateway, as }), async (desk) => {
    // A wrong URL, a missing role or a damaged home is better said here than in a browser.
    await desk.pending();
    const linkIsLive = new AbortController();
    const server = new ConsoleServer({
      requests: requestsAt(home, desk, { gateway, as }),
      report: () => freshReport(desk),
      onSession() {
        linkIsLive.abort();
        note('the link has been used; if that was not you, stop this command now');
      },
      onError: noteError,
    });
    const link = await server.listen(port);
    const stopping = stopSignal();
    print(link);
    note('the link works once, in one browser tab; Ctrl+C ends the console');
    if (open) {
      openInBrowser(link, linkIsLive.signal).catch((error) =>
        note(`no browser could be started, so open the link yourself: ${messageOf(error)}`),
      );
    }
    await stopping;
    linkIsLive.abort();
    server.close();
    exitSoon();
  });
}
