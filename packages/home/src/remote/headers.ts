// The header fields that the operator gives a guard for a remote server. They are secrets, so no error quotes one.
import { exec } from 'node:child_process';
import { existsSync, statSync } from 'node:fs';
import { promisify } from 'node:util';
import type { HeaderLine, HeaderSource } from '@actect/gateway/internal';
import { CliError, messageOf, usageError } from '../errors.js';
import { absolutePath, malformedFile, readTextFile } from '../files.js';
import { LiveFile } from '../live-file.js';

/** The variables in which a host's entry keeps a remote server's URL and fields, since other accounts can read arguments. */
export const UPSTREAM_VARIABLE = 'ACTECT_UPSTREAM';
export const HEADERS_VARIABLE = 'ACTECT_HEADERS';

export interface HeaderSettings {
  readonly header?: readonly HeaderLine[];
  readonly headerFile?: string;
  /** A line for the shell. */
  readonly headerCommand?: string;
}

/** Where `headerCommand` runs, and with which variables. */
interface CommandPlace {
  readonly folder?: string;
  readonly env: NodeJS.ProcessEnv;
}

const MAX_BYTES = 64 * 1024;
const SECONDS_FOR_COMMAND = 30;
/** These frame the request or belong to MCP, and the relay sets them. */
const RESERVED = /^(content-length|transfer-encoding|connection|mcp-session-id)$/i;

function parseHeaderLines(text: string): HeaderLine[] {
  return text.split(/\r\n?|\n/).flatMap((raw, index): HeaderLine[] => {
    const line = raw.trim();
    if (line === '' || line.startsWith('#')) return [];
    const [, name, value = ''] = /^([\w!#$%&'*+.^`|~-]+)[ \t]*:[ \t]*([\t -~]*)$/.exec(line) ?? [];
    if (name && !RESERVED.test(name)) return [[name, value]];
    const fault = name
      ? `sets ${name}, which the guard sets itself`
      : `is not "Name: value" in plain ASCII; for a token, write "Authorization: Bearer " before it`;
    throw new Error(`line ${index + 1} ${fault}`);
  });
}

export function urlInEnvironment(): string | undefined {
  const url = process.env[UPSTREAM_VARIABLE]?.trim();
  if (!url || (/^https?:\/\//i.test(url) && URL.canParse(url))) return url ? new URL(url).href : undefined;
  throw usageError(`${UPSTREAM_VARIABLE} in the host's entry is no URL that begins http:// or https://`);
}

export function headersInEnvironment(): HeaderLine[] {
  try {
    return parseHeaderLines(process.env[HEADERS_VARIABLE] ?? '');
  } catch (error) {
    throw usageError(`in ${HEADERS_VARIABLE}, ${messageOf(error)}`);
  }
}

/** Of two fields with one name, the later counts: the command's, then the file's, then a fixed one. */
export async function openHeaders(
  { header = [], headerFile, headerCommand }: HeaderSettings,
  { nameOf, ...place }: CommandPlace & { nameOf(setting: string): string },
): Promise<HeaderSource> {
  const path = headerFile && absolutePath(headerFile);
  const file = path ? await LiveFile.open(path, async () => readHeaderFile(path)) : undefined;
  const commandName = nameOf('headerCommand');
  let printed: Promise<HeaderLine[]> | undefined;
  function print(): Promise<HeaderLine[]> {
    printed ??= runForHeaders(headerCommand as string, commandName, place).catch((error) => {
      printed = undefined;
      throw error;
    });
    return printed;
  }
  const lines = async () => [
    ...header,
    ...((await file?.latest()) ?? []),
    ...(headerCommand ? await print() : []),
  ];
  const origins = [
    header.length > 0 && 'its fixed header fields',
    file && nameOf('headerFile'),
    headerCommand && commandName,
  ];
  return {
    origin: origins.filter(Boolean).join(' and ') || undefined,
    lines,
    async fresh(refused) {
      // Requests that were refused together cause one run between them.
      const latest = printed;
      const isRefused = (await latest)?.every((line) => refused.includes(line));
      if (isRefused && printed === latest) printed = undefined;
      return lines();
    },
  };
}

function readHeaderFile(path: string): HeaderLine[] {
  const what = 'the header file';
  const text = readTextFile(path, what, MAX_BYTES);
  try {
    return parseHeaderLines(text);
  } catch (error) {
    throw malformedFile(path, what, messageOf(error));
  }
}

async function runForHeaders(
  command: string,
  name: string,
  { folder, env }: CommandPlace,
): Promise<HeaderLine[]> {
  const failure = (detail: string) =>
    new CliError('CLI_SERVER_FAILED', `${name} ${detail}; run it yourself to see why`);
  const options = {
    cwd: folder,
    env,
    timeout: SECONDS_FOR_COMMAND * 1000,
    killSignal: 'SIGKILL',
    maxBuffer: MAX_BYTES,
    windowsHide: true,
  } as const;
  const running = promisify(exec)(command, options);
  running.child.stdin?.end();
  const { stdout } = await running.catch(({ code }) => {
    throw failure(
      typeof code === 'number'
        ? `ended with status ${code}`
        : `did not end within ${SECONDS_FOR_COMMAND} s and ${MAX_BYTES} bytes of output`,
    );
  });
  try {
    // A key that the command takes from a file may bring that file's byte order mark.
    return parseHeaderLines(stdout.replaceAll('\ufeff', ''));
  } catch (error) {
    throw failure(`printed something else than header fields: ${messageOf(error)}`);
  }
}

/** A tool that could read these files would have the credentials. One that could rewrite a script would have it run. */
export function credentialFiles(
  { headerFile, headerCommand = '' }: HeaderSettings,
  folder?: string,
): string[] {
  const words = headerCommand.match(/(?<=")[^"]+(?=")|(?<=')[^']+(?=')|[^\s"'()<>|;&]+/g) ?? [];
  const named = words
    .map((word) => absolutePath(word, folder))
    .filter((path) => existsSync(path) && statSync(path).isFile());
  return headerFile === undefined ? named : [absolutePath(headerFile, folder), ...named];
}
