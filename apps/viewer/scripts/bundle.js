// Builds a page's dist/index.js, with the page's script and styles inside and no import left. The report and the
// console each run this in their own folder.
import { createHash } from 'node:crypto';
import { build } from 'esbuild';
import { noticesOf } from './notices.js';

const common = { bundle: true, target: 'es2023', legalComments: 'none', logLevel: 'warning' };

async function inline(entry) {
  const options = { ...common, entryPoints: [entry], minify: true, write: false, metafile: true };
  const { outputFiles, metafile } = await build(options);
  const [output] = Object.values(metafile.outputs);
  const used = Object.keys(output.inputs).filter((path) => output.inputs[path].bytesInOutput > 0);
  // Each report is a copy of the libraries in it, so it carries their notices.
  const notices = noticesOf(used).map((notice) => `/*! ${notice}\n*/\n`);
  // An HTML parser reads CRLF as LF, and the policy's hash is of what it read.
  const text = `${outputFiles[0].text}${notices.join('')}`.replaceAll('\r\n', '\n');
  if (/<\/(script|style)|<!--/i.test(text)) throw new Error(`${entry} would break out of its element`);
  return { text, hash: `sha256-${createHash('sha256').update(text).digest('base64')}` };
}

const assets = { script: await inline('src/page/main.ts'), style: await inline('src/page/styles/index.css') };
await build({
  ...common,
  entryPoints: ['src/index.ts'],
  outfile: 'dist/index.js',
  format: 'esm',
  define: { ASSETS: JSON.stringify(assets) },
});
