// A package's README links to pages elsewhere in the repository. These make the links work away from it.
import { cpSync, existsSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { dirname, join, relative, sep } from 'node:path';
import { root } from './workspace.js';

/** Code comes first, so that what looks like a link inside it is passed over. */
const CODE_OR_LINK = /```.*?```|`[^`\n]*`|(?<=\]\()(?!\w+:)([^)#\s]+)/gs;

/** The text of a Markdown page, with each relative link's path replaced by `replace(the file that it names)`. */
export function mapLinks(page, replace) {
  return readFileSync(page, 'utf8').replace(CODE_OR_LINK, (whole, path) =>
    path === undefined ? whole : replace(join(dirname(page), path)),
  );
}

export const pathInRepository = (file) => relative(root, file).replaceAll(sep, '/');

/**
 * Copies what the README in `folder` links to, and what those pages link to in turn, into `manual/` of the unpacked
 * package. A tarball from a clone has no public address to point at.
 */
export function carryLinkedPages(folder, unpacked) {
  const linked = new Set();
  const follow = (target) => {
    linked.add(target);
    return pathInRepository(target);
  };
  writeFileSync(
    join(unpacked, 'README.md'),
    mapLinks(join(folder, 'README.md'), (target) => `manual/${follow(target)}`),
  );
  // Iterating a set also visits what is added to it meanwhile.
  for (const target of linked) {
    // Of a folder, a reader wants the README.
    const file = statSync(target, { throwIfNoEntry: false })?.isDirectory()
      ? join(target, 'README.md')
      : target;
    if (!existsSync(file)) continue;
    cpSync(file, join(unpacked, 'manual', pathInRepository(file)));
    if (file.endsWith('.md')) mapLinks(file, follow);
  }
}
