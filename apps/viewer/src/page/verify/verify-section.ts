import { code, fill, goTo, html, link, note, section } from '../dom.js';
import { count, sentence } from '../words.js';
import { type GivenFile, missing, recognize, type Verification, verifyFiles } from './files.js';

export class VerifySection {
  readonly element: HTMLElement;
  readonly #list = html('ul', { class: 'bare files' });
  readonly #status = html('p', { role: 'status' });
  readonly #input = html('input', { type: 'file', multiple: true });
  readonly #show: (verification: Verification | undefined) => void;
  #files: GivenFile[] = [];

  /** `show` gets `undefined` once an earlier result no longer speaks for the files. */
  constructor(show: (verification: Verification | undefined) => void) {
    this.#show = show;
    const zone = html(
      'label',
      { class: 'drop' },
      html('strong', {}, 'Drop a bundle and your trust file here, or choose them'),
      html(
        'span',
        { class: 'note' },
        'Ledgers with their .checkpoints files work too, and so do checkpoints and receipts that you kept.',
      ),
      this.#input,
    );
    this.element = section(
      'verify',
      'Verify it yourself',
      note(
        'This page holds the same verifier as ',
        code('actect verify'),
        ', and your files never leave it. Take the trust file from someone you rely on, not from the sender of the evidence. If you doubt the sender, doubt this page too, and use your own copy of the command.',
      ),
      zone,
      this.#list,
      this.#status,
    );
    this.#input.addEventListener('change', () => {
      this.#add([...(this.#input.files ?? [])]);
      this.#input.value = '';
    });
    // The whole page takes a drop, or a near miss would make the browser leave it.
    addEventListener('dragover', (event) => {
      event.preventDefault();
      zone.classList.add('over');
    });
    addEventListener('dragleave', () => zone.classList.remove('over'));
    addEventListener('drop', (event) => {
      event.preventDefault();
      zone.classList.remove('over');
      const files = [...(event.dataTransfer?.files ?? [])];
      if (files.length === 0) return;
      goTo(this.element);
      this.#add(files);
    });
  }

  async #add(files: File[]): Promise<void> {
    try {
      const added = await Promise.all(files.map(recognize));
      const stays = ({ file, role }: GivenFile) =>
        role === 'trust file' || !files.some(({ name }) => name === file.name);
      await this.#use([...this.#files.filter(stays), ...added]);
    } catch {
      this.#say('The browser cannot read that. Give it files, not a folder.', true);
    }
  }

  async #use(files: GivenFile[]): Promise<void> {
    this.#files = files;
    const remove = (given: GivenFile) => () => {
      this.#input.focus();
      this.#use(files.filter((other) => other !== given));
    };
    fill(
      this.#list,
      files.map((given) =>
        html(
          'li',
          { class: 'facts' },
          code(given.file.name),
          html('span', { class: 'note' }, given.role),
          link(remove(given), 'Remove'),
        ),
      ),
    );
    this.#show(undefined);
    const task = missing(files);
    if (task) return this.#say(files.length > 0 ? task : '');
    if (!isSecureContext)
      return this.#say(
        'Browsers check signatures only in a local file or over HTTPS. Save this page and open it.',
        true,
      );

    const isLatest = () => this.#files === files;
    this.#say('Verifying…');
    try {
      const verification = await verifyFiles(
        files,
        (events) => isLatest() && this.#say(`Verifying… ${count(events, 'event')} read`),
      );
      if (!isLatest()) return;
      this.#say('The report above is now about these files.');
      this.#show(verification);
    } catch (error) {
      if (isLatest()) this.#say(`Nothing was verified. ${sentence((error as Error).message)}`, true);
    }
  }

  #say(text: string, isProblem = false): void {
    fill(this.#status, text).className = isProblem ? 'problem' : '';
  }
}
