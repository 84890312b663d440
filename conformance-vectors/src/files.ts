import { readdir, readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import type { Case } from './types.js';

export const VECTOR_FORMAT_VERSION = 1;

export interface VectorFile {
  readonly $schema: string;
  readonly version: number;
  readonly suite: string;
  readonly cases: Case[];
}

export const suiteFolder = (suite: string) => fileURLToPath(new URL(`../vectors/${suite}`, import.meta.url));

/** Reads a JSON file as an editor may have saved it: the decoder drops a byte order mark. */
export async function readJson<Shape>(...path: string[]): Promise<Shape> {
  const file = join(...path);
  const text = new TextDecoder().decode(await readFile(file));
  try {
    return JSON.parse(text);
  } catch (cause) {
    throw new Error(`${file} is not JSON: ${(cause as Error).message}`);
  }
}

/** The names of a folder's JSON files, sorted. */
export async function listJson(folder: string): Promise<string[]> {
  return (await readdir(folder)).filter((name) => name.endsWith('.json')).sort();
}

export async function readCases(suite: string): Promise<Case[]> {
  const folder = suiteFolder(suite);
  const cases: Case[] = [];
  for (const name of await listJson(folder)) {
    const file = await readJson<VectorFile>(folder, name);
    if (file.version !== VECTOR_FORMAT_VERSION) {
      throw new Error(`${suite}/${name} is not of version ${VECTOR_FORMAT_VERSION}`);
    }
    cases.push(...file.cases);
  }
  return cases;
}
