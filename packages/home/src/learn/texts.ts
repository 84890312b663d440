// What the strings of one argument have in common.
import { oneOrList } from '../policy/presets.js';
import { counted } from '../text.js';
import { Choices, type Finding, withRoom } from './finding.js';
import { IdForm, MAX_ID_LENGTH } from './id-form.js';
import { Folders, Origins } from './locations.js';
import { isKeyword, type Openness } from './privacy.js';

/** RFC 5321 §4.5.3.1.3, less the angle brackets. */
export const MAX_ADDRESS_LENGTH = 254;
const ADDRESS = '[^@\\s,;]+@[^@\\s,;]+';
const isAddress = (text: string) =>
  text.length <= MAX_ADDRESS_LENGTH && /^[\w.+'-]+@[\w-]+\.[\w.-]+$/.test(text);

/** Text that has spaces varies far more in length than a word does. */
const LEAST_LENGTH = { word: 100, prose: 1000 };

/** Each guess is dropped at the first string that does not fit it. */
export class Texts {
  #count = 0;
  #longest = 0;
  #hasSpaces = false;
  readonly #choices = new Choices<string>();
  #areKeywords: boolean;
  #areAddresses: boolean;
  #folders: Folders | undefined;
  #origins: Origins | undefined;
  #ids: IdForm | undefined;

  constructor(openness: Openness) {
    this.#areKeywords = openness === 'values';
    this.#areAddresses = openness !== 'length';
    if (openness === 'length') return;
    this.#folders = new Folders();
    this.#origins = new Origins();
    this.#ids = new IdForm();
  }

  get maxLength(): number {
    return withRoom(this.#longest, LEAST_LENGTH[this.#hasSpaces ? 'prose' : 'word']);
  }

  add(text: string): void {
    this.#count++;
    this.#longest = Math.max(this.#longest, text.length);
    this.#hasSpaces ||= /\s/.test(text);
    this.#areKeywords &&= isKeyword(text);
    this.#areAddresses &&= isAddress(text);
    if (!this.#folders?.add(text)) this.#folders = undefined;
    if (!this.#origins?.add(text)) this.#origins = undefined;
    if (!this.#ids?.add(text)) this.#ids = undefined;
    if (this.#areKeywords || this.#ids) this.#choices.add(text);
  }

  finding(): Finding {
    const all = (noun: string) => counted(this.#count, noun);
    const folders = this.#folders?.list();
    if (folders) {
      const evidence = `${all('path')}, in ${counted(folders.length, 'folder')}`;
      return { rules: { subpath: oneOrList(folders) }, evidence };
    }
    const origins = this.#origins?.list();
    if (origins)
      return {
        rules: { url: oneOrList(origins) },
        evidence: `${all('URL')}, at ${counted(origins.length, 'origin')}`,
      };
    const words = this.#areKeywords && this.#choices.settled();
    if (words) return { rules: { one_of: words }, evidence: `${all('word')}, always from this list` };
    if (this.#areAddresses) {
      const evidence = `${all('value')} in the form of one mail address; this allows anyone's`;
      return { rules: { pattern: ADDRESS, max_length: MAX_ADDRESS_LENGTH }, evidence };
    }
    const form = this.#ids?.pattern(this.#choices.variety);
    if (form) {
      const evidence = `${all('id')} ${form.isExact ? 'of this form' : 'made of these characters'}`;
      return { rules: { pattern: form.pattern, max_length: MAX_ID_LENGTH }, evidence };
    }
    return { rules: { max_length: this.maxLength }, evidence: `${all('text')}, at most half this long` };
  }
}
