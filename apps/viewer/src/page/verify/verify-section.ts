import { button, type Child, code, fill, goTo, html, note, section } from '../dom.js';
import { growingList } from '../growing-list.js';
import type { Verdict } from '../verdict/verdict.js';
import { count, listed, sentence } from '../words.js';
import { awaitingCheckpoints, check } from './check.js';
import { chosenFiles, droppedFiles } from './dropped.js';
import { type FileActions, fileRow } from './file-row.js';
import type { GivenFile } from './given-file.js';
import { missing, type Selection, select, withAdded } from './selection.js';

const FILES_AT_FIRST = 30;

export class VerifySection {
  readonly element: HTMLElement;
  readonly #list = html('div', { class: 'files' });
  readonly #status = html('p', { role: 'status' });
  readonly #input = html('input', { type: 'file', multiple: true });
  readonly #reset = button({ hidden: true }, () => this.#startAgain(), 'Start again');
  readonly #onVerdict: (verdict: Verdict | undefined) => void;
  #files: readonly GivenFile[] = [];
  #shown: Verdict | undefined;
  /** Files are read one drop after another, so that a quick second drop loses none of the first. */
  #adding = Promise.resolve();

  /** `onVerdict` gets `undefined` once an earlier verdict no longer speaks for the files. */
  constructor(onVerdict: (verdict: Verdict | undefined) => void) {
    this.#onVerdict = onVerdict;
    const folderInput = html('input', { type: 'file', webkitdirectory: true, hidden: true });
    const zone = html(
      'label',
      { class: 'drop' },
      html('strong', {}, 'Drop the evidence and your trust file here, or choose them'),
      html(
        'span',
        { class: 'note' },
        'The evidence is a bundle, a ledger with its .checkpoints file, or folders of those or of archived segments. Add any checkpoints and receipts that you kept, and your witness policy if you have one.',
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
      html(
        'p',
        { class: 'facts files' },
        button({}, () => folderInput.click(), 'Choose a folder'),
        this.#reset,
        folderInput,
      ),
      this.#list,
      this.#status,
    );
    for (const input of [this.#input, folderInput]) {
      input.addEventListener('change', () => {
        this.#add(chosenFiles(input));
        input.value = '';
      });
    }
    // The whole page takes a drop, or a near miss would make the browser leave it.
    addEventListener('dragover', (event) => {
      event.preventDefault();
      zone.classList.add('over');
    });
    addEventListener('dragleave', () => zone.classList.remove('over'));
    addEventListener('drop', (event) => {
      event.preventDefault();
      zone.classList.remove('over');
      if (!event.dataTransfer?.files.length) return;
      goTo(this.element);
      this.#add(droppedFiles(event.dataTransfer));
    });
  }

  #add(reading: Promise<GivenFile[]>): void {
    this.#adding = Promise.all([reading, this.#adding])
      .then(async ([added]) => void this.#use(await withAdded(this.#files, added)))
      .catch((error) => this.#complain(`Nothing was added. ${sentence(error.message)}`));
  }

  #startAgain(): void {
    this.#show(undefined);
    this.#use([]);
  }

  async #use(files: readonly GivenFile[]): Promise<void> {
    this.#files = files;
    const isLatest = () => this.#files === files;
    this.#withdraw();
    this.#reset.hidden = files.length === 0 && !this.#shown;
    this.#say(files.length > 0 && 'Verifying…');
    try {
      const selection = await select(files);
      if (!isLatest()) return;
      this.#listFiles(selection);
      const task = missing(selection);
      if (task) return this.#say(files.length > 0 && task);
      if (!isSecureContext)
        return this.#complain(
          'Browsers check signatures only in a local file or over HTTPS. Save this page and open it.',
        );
      const verdict = await check(
        selection,
        (events) => isLatest() && this.#say(`Verifying… ${count(events, 'event')} read`),
      );
      if (isLatest()) this.#conclude(verdict);
    } catch (error) {
      if (isLatest()) this.#complain(`Nothing was verified. ${sentence((error as Error).message)}`);
    }
  }

  #conclude(verdict: Verdict): void {
    const show = () => {
      this.#say('The report above is now about these files.');
      this.#show(verdict);
    };
    const awaited = awaitingCheckpoints(verdict.audit);
    if (awaited.length === 0) show();
    else
      this.#say(
        `Now add the .checkpoints file of ${listed(awaited)}, without which a ledger cannot be verified. `,
        button({}, show, 'There are none'),
      );
  }

  #listFiles(selection: Selection): void {
    const change = (files: readonly GivenFile[]) => {
      this.#input.focus();
      this.#use(files);
    };
    const actions: FileActions = {
      remove: (given) => change(this.#files.filter((other) => other !== given)),
      setKept: (given, isKept) =>
        change(this.#files.map((other) => (other === given ? { ...given, isKept } : other))),
    };
    const row = (given: GivenFile) => fileRow(given, selection, actions);
    fill(this.#list, growingList({ class: 'bare' }, selection.files, row, FILES_AT_FIRST));
  }

  /** A failure stays until another check replaces it, or the stored verdict would return in its place. */
  #withdraw(): void {
    const verdict = this.#shown;
    if (verdict?.audit.status !== 'failed' || !verdict.check) this.#show(undefined);
    else if (!verdict.check.isOutdated)
      this.#show({ ...verdict, check: { ...verdict.check, isOutdated: true } });
  }

  #show(verdict: Verdict | undefined): void {
    if (verdict === this.#shown) return;
    this.#shown = verdict;
    this.#onVerdict(verdict);
  }

  #say(...message: Child[]): void {
    fill(this.#status, message).className = '';
  }

  #complain(message: string): void {
    fill(this.#status, message).className = 'problem';
  }
}
