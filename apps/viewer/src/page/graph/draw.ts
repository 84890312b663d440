import { Graph, layout } from '@dagrejs/dagre';
import { sign } from '../badge.js';
import { button, html, svg } from '../dom.js';
import type { Box, Diagram } from './pictures.js';

const BOX = { width: 224, height: 48 };
const MARGIN = 8;

type Point = { x: number; y: number };

/** Arrows are SVG. Boxes are real buttons laid over it, so that focus, clipping and reading order come free. */
export function draw({ title, direction, boxes, arrows }: Diagram): HTMLElement {
  const graph = new Graph().setDefaultEdgeLabel(() => ({}));
  const gaps = direction === 'TB' ? { ranksep: 30, nodesep: 24 } : { ranksep: 64, nodesep: 10 };
  graph.setGraph({ rankdir: direction, ...gaps });
  // dagre keys objects by id, and a group's id holds names from the evidence.
  const keys = new Map(boxes.map(({ id }, index) => [id, `n${index}`]));
  const keyOf = (id: string) => keys.get(id) as string;
  for (const { id } of boxes) graph.setNode(keyOf(id), { ...BOX });
  for (const { from, to } of arrows) graph.setEdge(keyOf(from), keyOf(to));
  layout(graph);

  // dagre's own size leaves out the arrows that go round the outside.
  const routes = arrows.map(({ from, to, dashed }) => ({
    dashed,
    points: graph.edge(keyOf(from), keyOf(to)).points as Point[],
  }));
  const corners = [
    { x: 0, y: 0 },
    { x: graph.graph().width, y: graph.graph().height },
  ];
  const reach = [...corners, ...routes.flatMap(({ points }) => points)];
  const [xs, ys] = [reach.map(({ x }) => x), reach.map(({ y }) => y)];
  const [left, top] = [Math.min(...xs) - MARGIN, Math.min(...ys) - MARGIN];
  const [width, height] = [Math.max(...xs) + MARGIN - left, Math.max(...ys) + MARGIN - top];
  const head = {
    id: 'arrowhead',
    viewBox: '0 0 8 8',
    refX: 8,
    refY: 4,
    markerWidth: 6,
    markerHeight: 6,
    orient: 'auto',
  };
  const lines = routes.map(({ points, dashed }) =>
    svg('path', {
      class: dashed ? 'arrow dashed' : 'arrow',
      d: curve(points),
      'marker-end': 'url(#arrowhead)',
    }),
  );
  const [along, across] = direction === 'TB' ? (['y', 'x'] as const) : (['x', 'y'] as const);
  const placed = boxes
    .map((box) => ({ box, centre: graph.node(keyOf(box.id)) as Point }))
    .sort((a, b) => a.centre[along] - b.centre[along] || a.centre[across] - b.centre[across]);
  const drawing = html(
    'div',
    { class: 'drawing' },
    svg(
      'svg',
      { width, height, viewBox: `${left} ${top} ${width} ${height}`, 'aria-hidden': 'true' },
      svg('marker', head, svg('path', { d: 'M0 0L8 4L0 8z' })),
      lines,
    ),
    placed.map(({ box, centre }) => boxButton(box, { x: centre.x - left, y: centre.y - top })),
  );
  return html('figure', {}, title && html('figcaption', { class: 'note' }, title), drawing);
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
  const px = (length: number) => `${length}px`;
  const { width, height } = BOX;
  Object.assign(element.style, {
    left: px(x - width / 2),
    top: px(y - height / 2),
    width: px(width),
    height: px(height),
  });
  return element;
}

/** Rounds each bend, from the middle of one segment to the middle of the next. */
function curve(points: Point[]): string {
  const commands = points.map(({ x, y }, index) => {
    const next = points[index + 1];
    if (index === 0) return `M${x} ${y}`;
    return next ? `Q${x} ${y} ${(x + next.x) / 2} ${(y + next.y) / 2}` : `L${x} ${y}`;
  });
  return commands.join('');
}
