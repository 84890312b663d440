export type * from './api.js';
export { MAX_SHOWN } from './api.js';

/** Filled in by scripts/bundle.js. */
declare const ASSETS: Record<'script' | 'style', { text: string; hash: string }>;

/** The page runs its own script and styles, talks to the command alone, and cannot turn text into markup. */
export const PAGE_POLICY = [
  "default-src 'none'",
  `script-src '${ASSETS.script.hash}'`,
  `style-src '${ASSETS.style.hash}'`,
  "connect-src 'self'",
  'img-src data:',
  "base-uri 'none'",
  "form-action 'none'",
  "frame-ancestors 'none'",
  "require-trusted-types-for 'script'",
].join('; ');

/** It is the same for everyone, and says nothing of the home. */
export const PAGE = `<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>actect console</title>
<link rel="icon" href="data:,">
<style>${ASSETS.style.text}</style>
</head>
<body>
<noscript><h1>actect console</h1><p>The console needs JavaScript. Without it, use "actect pending" and "actect approve".</p></noscript>
<script>${ASSETS.script.text}</script>
</body>
</html>
`;
