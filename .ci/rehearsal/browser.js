import { once } from 'node:events';
import { createServer } from 'node:http';
import { build } from 'esbuild';
import { chromium } from 'playwright-core';

/** Bundles a program as a web application would, runs it in Chromium, and returns what it logged. */
export async function runInChromium(program) {
  const executablePath = process.env.ACTECT_TEST_CHROMIUM;
  if (!executablePath) throw new Error('Set ACTECT_TEST_CHROMIUM to the path of the browser');
  const options = { bundle: true, platform: 'browser', format: 'esm', write: false, logLevel: 'silent' };
  const [bundle] = (await build({ entryPoints: [program], ...options })).outputFiles;

  // Served from loopback, because WebCrypto exists only in a secure context.
  const server = createServer(({ url }, response) => {
    const isScript = url === '/program.js';
    response.setHeader('content-type', isScript ? 'text/javascript; charset=utf-8' : 'text/html');
    response.end(isScript ? bundle.contents : '<!doctype html>');
  });
  const browser = await chromium.launch({ executablePath });
  try {
    await once(server.listen(0, '127.0.0.1'), 'listening');
    const page = await browser.newPage();
    await page.goto(`http://127.0.0.1:${server.address().port}/`);
    return await page.evaluate(`(async () => {
      const logged = [];
      console.log = (...values) => logged.push(values);
      await import('/program.js');
      return logged;
    })()`);
  } finally {
    await browser.close();
    server.close();
  }
}
