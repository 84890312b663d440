// All text reaches the page through here, as text nodes and with its invisible characters spelled out.
import { printable } from '@actect/core';

export type Child = Node | string | false | undefined | readonly Child[];
export type Attributes = Record<string, string | number | boolean | undefined>;

export function html<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  attributes: Attributes = {},
  ...children: Child[]
) {
  return fill(withAttributes(document.createElement(tag), attributes), children);
}

export function svg<Tag extends keyof SVGElementTagNameMap>(
  tag: Tag,
  attributes: Attributes = {},
  ...children: Child[]
) {
  return fill(
    withAttributes(document.createElementNS('http://www.w3.org/2000/svg', tag), attributes),
    children,
  );
}

/** Replaces what an element holds. */
export function fill<Parent extends Element>(parent: Parent, ...children: Child[]): Parent {
  const add = (child: Child) => {
    if (Array.isArray(child)) child.forEach(add);
    else if (child instanceof Node) parent.append(child);
    else if (typeof child === 'string') parent.append(printable(child));
  };
  parent.replaceChildren();
  add(children);
  return parent;
}

function withAttributes<Target extends Element>(element: Target, attributes: Attributes): Target {
  for (const [name, value] of Object.entries(attributes)) {
    if (value !== undefined && value !== false)
      element.setAttribute(name, value === true ? '' : printable(String(value)));
  }
  return element;
}

export function button(attributes: Attributes, onClick: () => void, ...children: Child[]): HTMLButtonElement {
  const element = html('button', { type: 'button', ...attributes }, children);
  element.addEventListener('click', onClick);
  return element;
}

export const link = (onClick: () => void, ...children: Child[]) =>
  button({ class: 'link' }, onClick, children);

/** Someone's name, isolated so that right-to-left letters cannot reorder the sentence around it. */
export const party = (name: string) => html('bdi', { class: 'party' }, name);

export const code = (text: string) => html('code', {}, text);

export const note = (...children: Child[]) => html('p', { class: 'note' }, children);

export function json(value: unknown): HTMLElement {
  const lines = JSON.stringify(value, null, 2).split('\n');
  return html(
    'pre',
    {},
    lines.map((line) => [line, new Text('\n')]),
  );
}

export function section(id: string, title: string, ...children: Child[]): HTMLElement {
  const heading = html('h2', { id: `${id}-title` }, title);
  return html('section', { id, tabindex: -1, 'aria-labelledby': heading.id }, heading, children);
}

export function table(attributes: Attributes, columns: string[], body: HTMLElement): HTMLElement {
  const head = html(
    'tr',
    {},
    columns.map((column) => html('th', { scope: 'col' }, column)),
  );
  return html('table', attributes, html('thead', {}, head), body);
}

export function definitions(entries: [string, Child][]): HTMLElement {
  const given = entries.filter(([, value]) => value !== undefined && value !== false);
  return html(
    'dl',
    {},
    given.map(([term, value]) => [html('dt', {}, term), html('dd', {}, value)]),
  );
}

/** Moves the reader, and the keyboard, to a part of the page. */
export function goTo(element: HTMLElement): void {
  element.focus({ preventScroll: true });
  element.scrollIntoView();
}
