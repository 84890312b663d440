import { base64urlnopad } from '@scure/base';
import { html, json, note } from './dom.js';

/** A token decoded for reading, and as it was signed. Nothing is verified here. */
export function tokenView(title: string, token: string): HTMLElement {
  const part = (label: string, content: HTMLElement) => [html('h4', {}, label), content];
  const [header = '', claims = ''] = token.split('.');
  return html(
    'details',
    {},
    html('summary', {}, title),
    part('Header', decoded(header)),
    part('Claims', decoded(claims)),
    part('As signed', html('pre', { class: 'compact' }, token)),
  );
}

function decoded(part: string): HTMLElement {
  const value = decodedPart(part);
  return value === undefined ? note('This part cannot be read.') : json(value);
}

export function decodedPart(part: string): unknown {
  try {
    return JSON.parse(new TextDecoder().decode(base64urlnopad.decode(part)));
  } catch {
    return undefined;
  }
}
