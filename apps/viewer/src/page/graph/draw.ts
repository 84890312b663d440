import { sign } from '../badge.js';
import { button, fill, html, svg } from '../dom.js';
import { whenPrinted } from '../print.js';
import { type Layout, layOut, type Point, type Size } from './layout.js';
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

/** In CSS pixels: what A4 and Letter both have between their margins, under the section's heading. */
const SHEET = { width: 660, height: 820 };

export function draw(diagram: Diagram): HTMLElement {
  const onScreen = drawing(layOut(diagram, 'screen'));
  const scroller = html('div', { class: 'scroller' }, onScreen);
  const hint = html('p', { class: 'note hint', hidden: true }, '↔ Scroll sideways to see the whole graph.');
  new ResizeObserver(() => {
    hint.hidden = scroller.scrollWidth <= scroller.clientWidth;
  }).observe(scroller);
  whenPrinted(scroller, (isPrinting) => fill(scroller, isPrinting ? forPaper(diagram) : onScreen));
  return html(
    'figure',
    {},
    diagram.title && html('figcaption', { class: 'note' }, diagram.title),
    hint,
    scroller,
  );
}

/** Paper does not scroll. The graph is turned if it fits a sheet better that way, and then shrunk to fit. */
function forPaper(diagram: Diagram): HTMLElement {
  const scaleOf = ({ width, height }: Size) => Math.min(1, SHEET.width / width, SHEET.height / height);
  const upright = layOut(diagram, 'paper');
  const turned = layOut({ ...diagram, direction: diagram.direction === 'TB' ? 'LR' : 'TB' }, 'paper');
  const layout = scaleOf(turned) > scaleOf(upright) ? turned : upright;
  const element = drawing(layout);
  element.style.zoom = String(scaleOf(layout));
  return element;
}

/** Arrows are SVG. Boxes are real buttons laid over it, so that focus, clipping and reading order come free. */
function drawing({ width, height, boxSize, boxes, arrows }: Layout): HTMLElement {
  const marker = svg('marker', ARROWHEAD, svg('path', { d: 'M0 0L8 4L0 8z' }));
  const lines = arrows.map(({ path, dashed }) =>
    svg('path', { class: dashed ? 'arrow dashed' : 'arrow', d: path, 'marker-end': 'url(#arrowhead)' }),
  );
  return html(
    'div',
    { class: 'drawing' },
    svg('svg', { width, height, 'aria-hidden': 'true' }, marker, lines),
    boxes.map(({ box, centre }) => boxButton(box, centre, boxSize)),
  );
}

function boxButton(
  { title, caption, tone, round, current, choose }: Box,
  { x, y }: Point,
  { width, height }: Size,
): HTMLElement {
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
  Object.assign(element.style, {
    left: `${x - width / 2}px`,
    top: `${y - height / 2}px`,
    width: `${width}px`,
    height: `${height}px`,
  });
  return element;
}
