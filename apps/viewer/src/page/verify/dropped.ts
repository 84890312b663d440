// The files that a reader drops or chooses, with those inside folders.
import type { MaybePromise } from '@actect/core';
import { number } from '../words.js';
import { type GivenFile, recognize } from './given-file.js';

const MAX_FILES = 5000;

type Found = { file: File; path: string };
type DroppedItem = DataTransferItem & { getAsFileSystemHandle?(): Promise<FileSystemDirectoryHandle> };

export function chosenFiles({ files }: HTMLInputElement): Promise<GivenFile[]> {
  return recognizeAll(
    [...(files ?? [])].map((file) => ({ file, path: file.webkitRelativePath || file.name })),
  );
}

/** It must be called while the drop is handled, since the browser empties the transfer afterwards. */
export function droppedFiles({ items }: DataTransfer): Promise<GivenFile[]> {
  const dropped = [...items].map((item: DroppedItem) => {
    const entry = item.webkitGetAsEntry();
    if (!entry?.isDirectory) return item.getAsFile();
    // In a page that is a local file, Chromium cannot read a folder's entries. Only Chromium has handles.
    const handle = item.getAsFileSystemHandle?.();
    return handle ? filesOfHandle(handle, entry.name) : filesOfEntry(entry as FileSystemDirectoryEntry);
  });
  async function* all(): AsyncGenerator<Found> {
    for (const item of dropped) {
      if (item instanceof File) yield { file: item, path: item.name };
      else if (item) yield* item;
    }
  }
  return recognizeAll(all());
}

async function* filesOfHandle(
  folder: MaybePromise<FileSystemDirectoryHandle>,
  path: string,
): AsyncGenerator<Found> {
  for await (const [name, handle] of await folder) {
    if (handle instanceof FileSystemDirectoryHandle) yield* filesOfHandle(handle, `${path}/${name}`);
    else yield { file: await (handle as FileSystemFileHandle).getFile(), path: `${path}/${name}` };
  }
}

async function* filesOfEntry(folder: FileSystemDirectoryEntry): AsyncGenerator<Found> {
  const reader = folder.createReader();
  const next = () => new Promise<FileSystemEntry[]>((resolve, reject) => reader.readEntries(resolve, reject));
  // A browser lists a folder a part at a time.
  for (let entries = await next(); entries.length > 0; entries = await next()) {
    for (const entry of entries) {
      if (entry.isDirectory) yield* filesOfEntry(entry as FileSystemDirectoryEntry);
      else {
        const file = await new Promise<File>((resolve, reject) =>
          (entry as FileSystemFileEntry).file(resolve, reject),
        );
        yield { file, path: entry.fullPath.slice(1) };
      }
    }
  }
}

async function recognizeAll(found: Iterable<Found> | AsyncIterable<Found>): Promise<GivenFile[]> {
  const given: GivenFile[] = [];
  for await (const { file, path } of found) {
    if (given.length === MAX_FILES)
      throw new Error(
        `that is over ${number(MAX_FILES)} files; give only the folder that holds the evidence`,
      );
    given.push(await recognize(file, path));
  }
  return given.sort((a, b) => a.path.localeCompare(b.path, 'en'));
}
