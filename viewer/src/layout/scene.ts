// The whole picture, as flat lists in one system of coordinates.
import { greatest, groupBy } from "../collections";
import { type Block, blocksIn, type Item, type Tree } from "../model/tree";
import {
  type Extent,
  type Frame,
  LABEL_HEIGHT,
  layOutFrame,
  type Materials,
  type Point,
  type Route,
} from "./frame";
import type { Solver } from "./solver";
import { findWires, linksByBlock, type Wire } from "./wires";

export interface Box extends Extent {
  x: number;
  y: number;
}

export type CardShape = Box & { kind: "card"; item: Item };
export type FrameShape = Box & { kind: "frame"; item: Block; flipped?: boolean };
export type LabelShape = Box & { kind: "label"; wire: Wire };
export type EdgeShape = Box & Route & { kind: "edge" };
export type Shape = CardShape | FrameShape | LabelShape | EdgeShape;

export interface Scene extends Extent {
  /** A frame comes before what it holds. */
  shapes: Shape[];
  boxes: Map<Item, CardShape | FrameShape>;
  wires: Wire[];
}

export type Measures = Pick<Materials, "cardExtent" | "labelWidth" | "headerWidth">;

export function overlap(a: Box, b: Box): boolean {
  return a.x <= b.x + b.width && b.x <= a.x + a.width && a.y <= b.y + b.height && b.y <= a.y + a.height;
}

/** What a member of a stack hands only to a trunk is labelled there, once for all of them. */
function isLabelled({ source, tensors, targets, trunks = [] }: Wire): boolean {
  return (
    tensors.length > 0 && (targets.length > 0 || !trunks.some((trunk) => trunk.source === source.parent))
  );
}

export async function layOut(tree: Tree, measures: Measures, solver: Solver, shown?: Scene): Promise<Scene> {
  const wires = findWires(tree);
  const root = await layOutFrame(tree.root, {
    ...measures,
    solver,
    links: linksByBlock(wires),
    results: groupBy(wires.filter(isLabelled), (wire) => wire.source),
    frames: { plain: new Map(), flipped: new Map() },
    wasFlipped: (block) => {
      const box = shown?.boxes.get(block);
      return box?.kind === "frame" ? box.flipped : undefined;
    },
    open: new Set(blocksIn(tree.root).filter((block) => block.open)),
  });
  const scene: Scene = { width: root.width, height: root.height, shapes: [], boxes: new Map(), wires };
  flatten(root, 0, 0, scene);
  return scene;
}

function flatten(frame: Frame, left: number, top: number, scene: Scene): void {
  const add = (shape: CardShape | FrameShape) => {
    scene.shapes.push(shape);
    scene.boxes.set(shape.item, shape);
  };
  for (const cell of frame.cells) {
    const centred = ({ width, height }: Extent, down = 0): Box => ({
      x: left + cell.x - width / 2,
      y: top + cell.y + down,
      width,
      height,
    });
    if (cell.card) add({ kind: "card", item: cell.card.item, ...centred(cell.card) });
    if (cell.label) {
      const box = centred({ width: cell.label.width, height: LABEL_HEIGHT }, cell.height - LABEL_HEIGHT);
      scene.shapes.push({ kind: "label", wire: cell.label.wire, ...box });
    }
    if (cell.frame) {
      const box = centred(cell.frame);
      add({ kind: "frame", item: cell.frame.block, flipped: cell.frame.flipped, ...box });
      flatten(cell.frame, box.x, box.y, scene);
    }
  }
  for (const route of frame.routes) {
    const points = route.points.map(([x, y]): Point => [left + x, top + y]);
    const [x, y] = [0, 1].map((axis) => -greatest(points.map((point) => -point[axis])));
    const [right, bottom] = [0, 1].map((axis) => greatest(points.map((point) => point[axis])));
    scene.shapes.push({ kind: "edge", ...route, points, x, y, width: right - x, height: bottom - y });
  }
}
