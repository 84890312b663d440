import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

const SECONDS_TO_OPEN = 60;

/**
 * Opens the link in the default browser. Other accounts can read a program's arguments, and could use the link first,
 * so the browser is given a private file that leads to it. The file is removed soon, and at once when `signal` aborts.
 */
export async function openInBrowser(link: string, signal: AbortSignal): Promise<void> {
  const { default: open } = await import('open');
  if (signal.aborted) return;
  const folder = mkdtempSync(join(tmpdir(), 'actect-link-'));
  const remove = () => rmSync(folder, { recursive: true, force: true });
  signal.addEventListener('abort', remove);
  setTimeout(remove, SECONDS_TO_OPEN * 1000).unref();
  const file = join(folder, 'link.html');
  const attribute = link.replaceAll('&', '&amp;').replaceAll('"', '&quot;');
  const page = `<!doctype html><title>actect</title><meta http-equiv="refresh" content="0;url=${attribute}">`;
  writeFileSync(file, page, { mode: 0o600 });
  await open(file);
}
