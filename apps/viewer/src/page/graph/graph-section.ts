import { button, fill, goTo, html, note, section } from '../dom.js';
import type { Item } from '../item.js';
import type { Actions, Story } from '../story.js';
import { draw } from './draw.js';
import { byKind, type Picture, surroundings, wholeRun } from './pictures.js';

export class GraphSection {
  readonly element: HTMLElement;
  readonly #content = html('div');
  readonly #story: Story;
  readonly #actions: Actions;

  constructor(story: Story, actions: Actions) {
    this.#story = story;
    this.#actions = actions;
    this.element = section('graph', 'Call graph', this.#content);
    this.#showAll();
  }

  show(item: Item): void {
    const whole = wholeRun(this.#story, this.#actions, item);
    const back = () => {
      this.#showAll();
      goTo(this.element);
    };
    this.#draw(
      whole ?? surroundings(this.#story, this.#actions, item),
      whole ? undefined : button({}, back, 'Back to all calls'),
    );
    const box = this.element.querySelector<HTMLElement>('[aria-current]');
    box?.focus();
    box?.scrollIntoView({ block: 'center', inline: 'center' });
  }

  #showAll(): void {
    this.#draw(wholeRun(this.#story, this.#actions) ?? byKind(this.#story, this.#actions));
  }

  #draw(picture: Picture, back?: HTMLElement): void {
    const diagrams = picture.diagrams.filter(({ boxes }) => boxes.length > 0);
    if (diagrams.length === 0) fill(this.#content, note('The evidence holds no call to draw.'));
    else
      fill(
        this.#content,
        note(picture.explanation),
        back,
        html('div', { class: 'canvas' }, diagrams.map(draw)),
      );
  }
}
