// Lays out what one open block holds. An open block within it is just a large cell.
import { clamp, entry, greatest, groupBy } from "../collections";
import type { Block, Item } from "../model/tree";
import { Buses, crossing } from "./buses";
import { mirrored, tangled } from "./mirror";
import type { Solution } from "./problem";
import type { Solver } from "./solver";
import type { Link, Wire } from "./wires";

export const HEADER_HEIGHT = 28;
export const LABEL_HEIGHT = 18;
/** Between a card and the label under it. */
export const STEM = 5;
const PADDING = 14;
const MIN_GAP = 19;
const MAX_GAP = 90;
const LANE_WIDTH = 7;
const LANES = 8;

export type Point = [x: number, y: number];

export interface Extent {
  width: number;
  height: number;
}

/** A place in a layer: for a card, a frame, the label of one of several results, or a point on the border. */
export interface Cell extends Extent {
  /** The centre of its upper edge. */
  x: number;
  y: number;
  card?: Extent & { item: Item };
  frame?: Frame;
  label?: { wire: Wire; width: number };
}

export interface Route {
  wire: Wire;
  serves: Item[];
  points: Point[];
  /** Whether it runs around the layers with square corners, and not through them in curves. */
  around: boolean;
  arrow: boolean;
}

export interface Frame extends Extent {
  block: Block;
  /** From left to right. */
  flipped?: boolean;
  cells: Cell[];
  routes: Route[];
  /** Where wires cross its upper and its lower border. */
  entries: Map<Wire, Cell>;
  exits: Map<Wire, Cell>;
}

export interface Materials {
  solver: Solver;
  links: Map<Block, Link[]>;
  /** By card: the wires that carry its results. */
  results: Map<Item, Wire[]>;
  /** The blocks that were open when the layout began. */
  open: Set<Item>;
  /** Each is made once. */
  frames: Record<"plain" | "flipped", Map<Block, Promise<Frame>>>;
  /** Undefined unless the block is open on the screen, where it should stay as it is. */
  wasFlipped(block: Block): boolean | undefined;
  cardExtent(item: Item): Extent;
  labelWidth(wire: Wire): number;
  headerWidth(block: Block): number;
}

export interface Edge {
  from: Cell;
  to: Cell;
  wire: Wire;
  serves: Item[];
}

export interface Band {
  top: number;
  bottom: number;
}

export function layOutFrame(block: Block, materials: Materials, flipped = false): Promise<Frame> {
  return entry(materials.frames[flipped ? "flipped" : "plain"], block, () =>
    layOutAnew(block, materials, flipped),
  );
}

async function layOutAnew(block: Block, materials: Materials, flipped: boolean): Promise<Frame> {
  const inner = await Promise.all(
    block.children.map((item) =>
      item.kind !== "node" && materials.open.has(item)
        ? layOutFrame(item, materials, materials.wasFlipped(item))
        : undefined,
    ),
  );
  const [frame, edges, buses] = furnish(block, inner, materials);
  const numbers = new Map(frame.cells.map((cell, number) => [cell, number]));
  const numberOf = (cell: Cell) => numbers.get(cell) ?? 0;
  const widths = frame.cells.map((cell) => cell.width);
  const solved = await materials.solver.solve({
    widths,
    edges: edges.map(({ from, to }) => [numberOf(from), numberOf(to)]),
    entries: [...frame.entries.values()].map(numberOf),
    exits: [...frame.exits.values()].map(numberOf),
  });
  const solution = flipped ? mirrored(solved, widths) : solved;
  frame.flipped = flipped;
  for (const cell of tangled(edges, solution, numberOf)) {
    if (!cell.frame || materials.wasFlipped(cell.frame.block) !== undefined) continue;
    cell.frame = await layOutFrame(cell.frame.block, materials, true);
    cell.height = cell.frame.height;
  }
  const layerOf = (cell: Cell) => solution.layer[numberOf(cell)];
  const tracks = spread(frame, edges, solution, materials.headerWidth(block), buses);
  const bands = stack(frame, tracks, layerOf, buses.headroom);
  frame.routes = tracks.map((track) => route(track, bands, layerOf));
  buses.lay(frame, (cell) => bands[layerOf(cell)]);
  return frame;
}

/** Makes the cells, and the edges between them. */
function furnish(block: Block, inner: (Frame | undefined)[], materials: Materials): [Frame, Edge[], Buses] {
  const cell = (contents: Partial<Cell>): Cell => ({ x: 0, y: 0, width: 2, height: 0, ...contents });
  const labelOf = (wire: Wire) => ({ wire, width: materials.labelWidth(wire) });
  const [entries, exits, labels] = [new Map<Wire, Cell>(), new Map<Wire, Cell>(), new Map<Wire, Cell>()];
  const homes = new Map<Item, Cell>();
  const edges: Edge[] = [];

  const cells = block.children.flatMap((item, index) => {
    const frame = inner[index];
    const { width, height } = frame ?? materials.cardExtent(item);
    const home = cell(frame ? { width, height, frame } : { width, height, card: { item, width, height } });
    homes.set(item, home);
    const results = (materials.results.get(item) ?? []).map(labelOf).filter((label) => label.width);
    if (!frame && results.length === 1 && materials.results.get(item)?.length === 1) {
      home.label = results[0];
      home.width = Math.max(width, home.label.width);
      home.height += STEM + LABEL_HEIGHT;
      return home;
    }
    const apart = results.map((label) => {
      const to = entry(labels, label.wire, () => cell({ label, width: label.width, height: LABEL_HEIGHT }));
      edges.push({ from: home, to, wire: label.wire, serves: label.wire.targets });
      return to;
    });
    return [home, ...apart];
  });

  const buses = new Buses(block, materials.links.get(block) ?? [], homes, labels);
  for (const { wire, serves, ...ends } of buses.otherLinks) {
    const from = labels.get(wire) ?? homes.get(ends.from) ?? entry(entries, wire, () => cell({}));
    const to = homes.get(ends.to) ?? entry(exits, wire, () => cell({}));
    edges.push({ from, to, wire, serves });
  }
  const all = [...entries.values(), ...cells, ...exits.values()];
  return [{ block, width: 0, height: 0, cells: all, routes: [], entries, exits }, edges, buses];
}

/** An edge with its horizontal places: where it starts, where it passes each layer or its lane, where it ends. */
interface Track extends Edge {
  xs: number[];
  around: boolean;
}

/** Settles everything horizontal. */
function spread(
  frame: Frame,
  edges: Edge[],
  { x, passes }: Solution,
  minWidth: number,
  buses: Buses,
): Track[] {
  const passed = passes.flatMap((xs) => xs ?? []);
  const left = -greatest(
    passed.map((at) => -at),
    0,
  );
  const right = greatest([...passed, ...frame.cells.map((cell, number) => x[number] + cell.width / 2)], 0);
  const lanes = Math.min(LANES, passes.filter((xs) => !xs).length);
  const used =
    right - left + (lanes ? PADDING + lanes * LANE_WIDTH : 0) + buses.leftMargin + buses.rightMargin;
  frame.width = 2 * Math.ceil(Math.max(used + 2 * PADDING, minWidth) / 2);
  const shift = Math.round((frame.width - used) / 2 - left + buses.leftMargin);
  for (const [number, cell] of frame.cells.entries()) cell.x = x[number] + shift;

  let detours = 0;
  const tracks = edges.map((edge, number): Track => {
    const { from, to, wire } = edge;
    const between = passes[number] ?? [right + PADDING + (detours++ % LANES) * LANE_WIDTH];
    const xs = [crossing(from, from.frame?.exits.get(wire)), ...between.map((at) => at + shift)];
    return { ...edge, xs: [...xs, crossing(to, to.frame?.entries.get(wire))], around: !passes[number] };
  });
  for (const [cell, arrivals] of groupBy(tracks, (track) => track.to)) {
    if (cell.card) land(arrivals, cell.x, cell.card.width / 2 - PADDING - 4);
  }
  return tracks;
}

/** Lets tracks meet a card as straight as they can, in the order in which they come, and apart. */
function land(tracks: Track[], centre: number, reach: number): void {
  const approach = ({ xs }: Track) => xs[xs.length - 2];
  if (tracks.length === 1 && Math.abs(approach(tracks[0]) - centre) > reach) return;
  const spacing = Math.min(12, (2 * reach) / tracks.length);
  let free = centre - reach;
  tracks.sort((a, b) => approach(a) - approach(b));
  tracks.forEach((track, index) => {
    const x = clamp(approach(track), free, centre + reach - (tracks.length - 1 - index) * spacing);
    track.xs[track.xs.length - 1] = x;
    free = x + spacing;
  });
}

/** Settles everything vertical. A gap between layers is taller where tracks move far sideways in it. */
function stack(frame: Frame, tracks: Track[], layerOf: (cell: Cell) => number, headroom: number): Band[] {
  const layers = groupBy(frame.cells, layerOf);
  const gaps = new Array<number>(layers.size).fill(MIN_GAP + headroom);
  for (const { from, xs } of tracks.filter((track) => !track.around)) {
    for (let step = 1; step < xs.length; step++) {
      const layer = layerOf(from) + step - 1;
      gaps[layer] = clamp(MIN_GAP + 1.5 * Math.sqrt(Math.abs(xs[step] - xs[step - 1])), gaps[layer], MAX_GAP);
    }
  }

  // The layer of the entries has no height, and the gap under it is part of the header.
  let top = frame.entries.size ? HEADER_HEIGHT - 12 : HEADER_HEIGHT + 6 + headroom;
  const bands = gaps.map((gap, layer) => {
    const cells = layers.get(layer) ?? [];
    for (const cell of cells) cell.y = top;
    const band = {
      top,
      bottom:
        top +
        greatest(
          cells.map((cell) => cell.height),
          0,
        ),
    };
    top = band.bottom + Math.round(gap);
    return band;
  });
  frame.height = (bands.at(-1)?.bottom ?? 0) + (frame.exits.size ? 0 : PADDING + headroom);
  for (const cell of frame.entries.values()) cell.y = 0;
  return bands;
}

function route(
  { from, to, wire, serves, xs, around }: Track,
  bands: Band[],
  layerOf: (cell: Cell) => number,
): Route {
  const [first, last] = [layerOf(from), layerOf(to)];
  const [start, end] = [xs[0], xs[xs.length - 1]];
  const points: Point[] = [[start, from.y + (from.card?.height ?? from.height)]];
  if (around) {
    const [below, above] = [bands[first].bottom + 6, bands[last].top - 12];
    points.push([start, below], [xs[1], below], [xs[1], above], [end, above]);
  } else {
    points.push([start, bands[first].bottom]);
    xs.slice(1, -1).forEach((x, step) => {
      const { top, bottom } = bands[first + 1 + step];
      points.push([x, top], [x, bottom]);
    });
  }
  points.push([end, to.y]);
  return { wire, serves, points, around, arrow: Boolean(to.card) };
}
