import type { Report } from '@actect/audit/internal';
import { DATA_ID, HEADLINES } from './shell.js';

/** Filled in by scripts/bundle.js. */
declare const ASSETS: Record<'script' | 'style', { text: string; hash: string }>;

/** The page runs its own script and styles, loads nothing, sends nothing, and cannot turn text into markup. */
const POLICY = [
  "default-src 'none'",
  `script-src '${ASSETS.script.hash}'`,
  `style-src '${ASSETS.style.hash}'`,
  'img-src data:',
  "base-uri 'none'",
  "form-action 'none'",
  "require-trusted-types-for 'script'",
].join('; ');

/** The report as one HTML document. Without one, the page only offers to verify files. */
export function renderReport(report?: Report): string {
  // Only `<` can end a script element, or open a comment in one.
  const data = JSON.stringify(report ?? null).replaceAll('<', '\\u003c');
  const title = report
    ? `${HEADLINES[report.status]}: actect audit report (stored, and not checked here)`
    : 'Verify evidence: actect audit report';
  return `<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="${POLICY}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>${title}</title>
<link rel="icon" href="data:,">
<style>${ASSETS.style.text}</style>
</head>
<body>
<noscript><h1>${title}</h1><p>${escapeText(report?.summary ?? '')}</p>
<p>Open this file in a browser with JavaScript to see the rest. It uses no network.</p></noscript>
<script type="application/json" id="${DATA_ID}">${data}</script>
<script>${ASSETS.script.text}</script>
</body>
</html>
`;
}

function escapeText(text: string): string {
  return text.replaceAll('&', '&amp;').replaceAll('<', '&lt;');
}
