// The folders that hold an argument's paths, and the origins of its URLs.
import { type ArgumentRules, evaluateCall, type Mandate } from '@actect/act';
import { isHarmlessName } from './privacy.js';

type Test = (value: string) => boolean;

/** The rules refuse some spellings of a path or a URL, and only they can say which. */
function testOf(rules: ArgumentRules): Test {
  const action = 'learn';
  const chain = [
    { claims: { cap: [{ action, constraints: { args: { value: rules } } }] } } as unknown as Mandate,
  ];
  return (value) => evaluateCall(chain, { action, arguments: { value } }).allowed;
}

const MAX_FOLDERS = 8;
const MAX_FOLDER_DEPTH = 12;
const MAX_ORIGINS = 16;

const isFileName = (name: string) => /.\.[A-Za-z\d]{1,8}$/.test(name);

/** Paths are joined in one folder only below this depth, so that two projects do not add up to a disk or a user's home. */
const depthOfProject = ([, top = '']: readonly string[]) => (/^(?:home|users)$/i.test(top) ? 4 : 3);

export class Folders {
  /** By project, the names that lead to the folder that its paths have in common. The first is a drive, or empty. */
  readonly #common = new Map<string, { names: string[]; allows: Test }>();

  /** False if the text is no path, or if no short list of folders holds it and the earlier ones. */
  add(text: string): boolean {
    if (!/^(?:[A-Za-z]:)?\/[^\s/]+(?:\/|$)/.test(text)) return false;
    const [drive = '', ...rest] = text.split('/', MAX_FOLDER_DEPTH);
    const all = [drive.toUpperCase(), ...rest.filter((name) => name !== '' && name !== '.')];
    const end = all.findIndex(
      (name, index) => !isHarmlessName(name) || (index === all.length - 1 && isFileName(name)),
    );
    const names = end < 0 ? all : all.slice(0, end);
    if (names.length < 2) return false;

    const project = names.slice(0, depthOfProject(names)).join('/');
    const known = this.#common.get(project);
    if (known?.allows(text)) return true;
    const fork = known?.names.findIndex((name, index) => name !== names[index]) ?? -1;
    const common = fork < 0 ? names : names.slice(0, fork);
    const allows = testOf({ subpath: common.join('/') });
    this.#common.set(project, { names: common, allows });
    return this.#common.size <= MAX_FOLDERS && allows(text);
  }

  list(): string[] {
    const folders = [...this.#common.values()].map(({ names }) => names.join('/'));
    return folders.filter((folder) => !folders.some((outer) => folder.startsWith(`${outer}/`))).sort();
  }
}

export class Origins {
  readonly #tests = new Map<string, Test>();

  /** False if the text is no URL, or if no short list of origins holds it and the earlier ones. */
  add(text: string): boolean {
    const [written, host = ''] =
      /^[a-z][a-z\d+.-]{0,15}:\/\/([\w.-]{1,253}|\[[\da-f:]{2,39}\])(?::\d{1,5})?/i.exec(text) ?? [];
    if (!written || !host.split('.').every(isHarmlessName)) return false;
    const origin = written.toLowerCase();
    const allows = this.#tests.get(origin) ?? testOf({ url: origin });
    this.#tests.set(origin, allows);
    return this.#tests.size <= MAX_ORIGINS && allows(text);
  }

  list(): string[] {
    return [...this.#tests.keys()].sort();
  }
}
