import { Graph, layout } from '@dagrejs/dagre';
import type { Box, Diagram } from './pictures.js';

/** In CSS pixels. A gap is that between ranks, and then that within a rank. */
const SIZES = {
  screen: { box: { width: 216, height: 48 }, gaps: { TB: [36, 20], LR: [80, 10] } },
  // One line to a box, so that forty of them can be read on one sheet.
  paper: { box: { width: 280, height: 20 }, gaps: { TB: [20, 10], LR: [50, 3] } },
} as const;
const MARGIN = 6;
/** An arrow ends straight, so that its head sits square on the box. */
const TIP = 8;

export type Point = { x: number; y: number };
export type Size = { width: number; height: number };

export interface Layout {
  readonly width: number;
  readonly height: number;
  readonly boxSize: Size;
  /** In reading order. */
  readonly boxes: { box: Box; centre: Point }[];
  readonly arrows: { path: string; dashed: boolean }[];
}

const DIRECTIONS = {
  TB: { along: 'y', across: 'x', length: 'height' },
  LR: { along: 'x', across: 'y', length: 'width' },
} as const;

export function layOut({ direction, boxes, arrows }: Diagram, medium: keyof typeof SIZES): Layout {
  const { along, across } = DIRECTIONS[direction];
  const { box: boxSize, gaps } = SIZES[medium];
  const [ranksep, nodesep] = gaps[direction];
  const graph = new Graph().setGraph({ rankdir: direction, ranksep, nodesep });
  // dagre keys objects by id, and a group's id holds names from the evidence.
  const keyOf = (id: string) => `n${boxes.findIndex((box) => box.id === id)}`;
  for (const { id } of boxes) graph.setNode(keyOf(id), { ...boxSize });
  // dagre puts first what it is given last.
  for (const { from, to } of arrows.toReversed()) graph.setEdge(keyOf(from), keyOf(to), {});
  layout(graph);

  const centreOf = (id: string): Point => graph.node(keyOf(id));
  // dagre's points alternate between ranks and the gaps between them. Those in ranks lead round the boxes.
  const detoursOf = (from: string, to: string) =>
    (graph.edge(keyOf(from), keyOf(to)).points as Point[]).slice(1, -1).filter((_, index) => index % 2 === 1);
  // Its own size leaves out the arrows that go round the outside.
  const corners = [
    { x: 0, y: 0 },
    { x: graph.graph().width, y: graph.graph().height },
  ];
  const extent = [...corners, ...arrows.flatMap(({ from, to }) => detoursOf(from, to))];
  const [xs, ys] = [extent.map(({ x }) => x), extent.map(({ y }) => y)];
  const [left, top] = [Math.min(...xs) - MARGIN, Math.min(...ys) - MARGIN];
  const shift = ({ x, y }: Point) => ({ x: x - left, y: y - top });
  return {
    width: Math.max(...xs) + MARGIN - left,
    height: Math.max(...ys) + MARGIN - top,
    boxSize,
    boxes: boxes
      .map((box) => ({ box, centre: shift(centreOf(box.id)) }))
      .sort((a, b) => a.centre[along] - b.centre[along] || a.centre[across] - b.centre[across]),
    arrows: arrows.map(({ from, to, dashed }) => ({
      dashed,
      path: pathThrough(
        [centreOf(from), ...detoursOf(from, to), centreOf(to)].map(shift),
        direction,
        boxSize,
      ),
    })),
  };
}

/** Runs straight through each rank and bends between them, from the side of one box to the side of the other. */
function pathThrough(centres: Point[], direction: Diagram['direction'], box: Size): string {
  const { along, length } = DIRECTIONS[direction];
  const reach = box[length] / 2;
  const at = (point: Point, position: number) =>
    along === 'x' ? `${position} ${point.y}` : `${point.x} ${position}`;
  const bends = centres.slice(1).map((to, index) => {
    const from = centres[index] as Point;
    const [start, end] = [from[along] + reach, to[along] - reach];
    const middle = (start + end - TIP) / 2;
    return `${at(from, start)}C${at(from, middle)} ${at(to, middle)} ${at(to, end - TIP)}L${at(to, end)}`;
  });
  return `M${bends.join('L')}`;
}
