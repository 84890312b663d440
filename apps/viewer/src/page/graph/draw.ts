import { sign } from '../badge.js';
import { button, fill, html, svg } from '../dom.js';
import { whenPrinted } from '../print.js';
import { BOX, type Layout, layOut, type Point } from './layout.js';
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

/** In CSS pixels: what A4 and Letter both have between their margins. */
const PAPER_WIDTH = 660;

export function draw(diagram: Diagram): HTMLElement {
  const layout = layOut(diagram);
  const onScreen = drawing(layout);
  const scroller = html('div', { class: 'scroller' }, onScreen);
  const hint = html('p', { class: 'note hint', hidden: true }, '↔ Scroll sideways to see the whole graph.');
  new ResizeObserver(() => {
    hint.hidden = scroller.scrollWidth <= scroller.clientWidth;
  }).observe(scroller);
  whenPrinted(scroller, (isPrinting) => fill(scroller, isPrinting ? forPaper(diagram, layout) : onScreen));
  return html(
    'figure',
    {},
    diagram.title && html('figcaption', { class: 'note' }, diagram.title),
    hint,
    scroller,
  );
}

/** Paper does not scroll sideways. A wide graph is turned if that makes it narrower, and then shrunk to fit. */
function forPaper(diagram: Diagram, upright: Layout): HTMLElement {
  const turned = layOut({ ...diagram, direction: diagram.direction === 'TB' ? 'LR' : 'TB' });
  const layout = upright.width > Math.max(PAPER_WIDTH, turned.width) ? turned : upright;
  const element = drawing(layout);
  element.style.zoom = String(Math.min(0.8, PAPER_WIDTH / layout.width));
  return element;
}

/** Arrows are SVG. Boxes are real buttons laid over it, so that focus, clipping and reading order come free. */
function drawing({ width, height, boxes, arrows }: Layout): HTMLElement {
  const marker = svg('marker', ARROWHEAD, svg('path', { d: 'M0 0L8 4L0 8z' }));
  const lines = arrows.map(({ path, dashed }) =>
    svg('path', { class: dashed ? 'arrow dashed' : 'arrow', d: path, 'marker-end': 'url(#arrowhead)' }),
  );
  return html(
    'div',
    { class: 'drawing' },
    svg('svg', { width, height, 'aria-hidden': 'true' }, marker, lines),
    boxes.map(({ box, centre }) => boxButton(box, centre)),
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
