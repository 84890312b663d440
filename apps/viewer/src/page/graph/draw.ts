import { sign } from '../badge.js';
import { button, html, svg } from '../dom.js';
import { BOX, layOut, type Point } from './layout.js';
import type { Box, Diagram } from './pictures.js';

const ARROWHEAD = {
  id: 'arrowhead',
  viewBox: '0 0 8 8',
  refX: 8,
  refY: 4,
  markerWidth: 6,
  markerHeight: 6,
  orient: 'auto',
};

/** Arrows are SVG. Boxes are real buttons laid over it, so that focus, clipping and reading order come free. */
export function draw(diagram: Diagram): HTMLElement {
  const { width, height, boxes, arrows } = layOut(diagram);
  const marker = svg('marker', ARROWHEAD, svg('path', { d: 'M0 0L8 4L0 8z' }));
  const lines = arrows.map(({ path, dashed }) =>
    svg('path', { class: dashed ? 'arrow dashed' : 'arrow', d: path, 'marker-end': 'url(#arrowhead)' }),
  );
  return html(
    'figure',
    {},
    diagram.title && html('figcaption', { class: 'note' }, diagram.title),
    html(
      'div',
      { class: 'drawing' },
      svg('svg', { width, height, 'aria-hidden': 'true' }, marker, lines),
      boxes.map(({ box, centre }) => boxButton(box, centre)),
    ),
  );
}

function boxButton({ title, caption, tone, round, current, choose }: Box, { x, y }: Point): HTMLElement {
  const attributes = {
    class: `box ${tone}${round ? ' round' : ''}`,
    'aria-current': current && 'true',
    title: `${title}: ${caption}`,
  };
  const element = button(
    attributes,
    choose,
    sign(tone),
    html('strong', {}, title),
    ' ',
    html('span', {}, caption),
  );
  const { width, height } = BOX;
  Object.assign(element.style, {
    left: `${x - width / 2}px`,
    top: `${y - height / 2}px`,
    width: `${width}px`,
    height: `${height}px`,
  });
  return element;
}
