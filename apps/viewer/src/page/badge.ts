import { html } from './dom.js';
import { SIGNS, type Standing, type Tone } from './item.js';

export const sign = (tone: Tone) => html('span', { class: 'sign', 'aria-hidden': 'true' }, SIGNS[tone]);

export const badge = ({ tone, word }: Standing) => html('span', { class: `badge ${tone}` }, sign(tone), word);
