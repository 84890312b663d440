import { readFileSync } from 'node:fs';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { renderReport } from '../dist/index.js';

test('any text comes back from the data element, and adds no markup', () => {
  const pieces = fc.constantFrom(
    '</script>',
    '</noscript>',
    '<!--',
    '<script>',
    '\u2028',
    '\ud800',
    "$'",
    '&lt;',
    '\r\n',
  );
  const tagsIn = (page) => page.split('<').length;
  const plain = tagsIn(renderReport({ status: 'verified', summary: '' }));
  fc.assert(
    fc.property(fc.array(fc.oneof(pieces, fc.string())), (parts) => {
      const audit = { status: 'verified', summary: parts.join('') };
      const page = renderReport(audit);
      expect(JSON.parse(page.match(/id="audit">([^<]*)/)[1])).toEqual(audit);
      expect(tagsIn(page)).toBe(plain);
    }),
  );
});

test('a reader without JavaScript still gets the verdict', () => {
  const page = renderReport({ status: 'failed', summary: 'One error.' });
  expect(page).toMatch(/<noscript><h1>Verification failed[^<]*<\/h1><p>One error\./);
});

test('the built module needs no other, and the page carries the licences of what it holds', async () => {
  const source = readFileSync(new URL('../dist/index.js', import.meta.url), 'base64');
  const alone = await import(`data:text/javascript;base64,${source}`);
  expect(alone.renderReport()).toMatch(/\/\*! @dagrejs\/dagre [\d.]+\n[^*]*Permission is hereby granted/);
});
