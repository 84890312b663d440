import { Graph, layout } from '@dagrejs/dagre';
import type { Box, Diagram } from './pictures.js';

export const BOX = { width: 216, height: 48 };
const MARGIN = 6;
/** An arrow ends straight, so that its head sits square on the box. */
const TIP = 8;

export type Point = { x: number; y: number };

export interface Layout {
  readonly width: number;
  readonly height: number;
  /** In reading order. */
  readonly boxes: { box: Box; centre: Point }[];
  readonly arrows: { path: string; dashed: boolean }[];
}

const DIRECTIONS = {
  TB: { along: 'y', across: 'x', reach: BOX.height / 2, ranksep: 36, nodesep: 20 },
  LR: { along: 'x', across: 'y', reach: BOX.width / 2, ranksep: 80, nodesep: 10 },
} as const;

export function layOut({ direction, boxes, arrows }: Diagram): Layout {
  const { along, across, ranksep, nodesep } = DIRECTIONS[direction];
  const graph = new Graph().setGraph({ rankdir: direction, ranksep, nodesep });
  // dagre keys objects by id, and a group's id holds names from the evidence.
  const keyOf = (id: string) => `n${boxes.findIndex((box) => box.id === id)}`;
  for (const { id } of boxes) graph.setNode(keyOf(id), { ...BOX });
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
    boxes: boxes
      .map((box) => ({ box, centre: shift(centreOf(box.id)) }))
      .sort((a, b) => a.centre[along] - b.centre[along] || a.centre[across] - b.centre[across]),
    arrows: arrows.map(({ from, to, dashed }) => ({
      dashed,
      path: pathThrough([centreOf(from), ...detoursOf(from, to), centreOf(to)].map(shift), direction),
    })),
  };
}

/** Runs straight through each rank and bends between them, from the side of one box to the side of the other. */
function pathThrough(centres: Point[], direction: Diagram['direction']): string {
  const { along, reach } = DIRECTIONS[direction];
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
