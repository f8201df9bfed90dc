// A wire that every member of a stack reads or feeds, such as a mask or a cache, runs down its side as one line.
import { groupBy } from "../collections";
import { MIN_STACK } from "../model/repeats";
import type { Block, Item } from "../model/tree";
import type { Band, Cell, Frame, Point } from "./frame";
import type { Link, Wire } from "./wires";

/** Between the lines at the side, and between their branches to one member. */
const LANE = 12;
const RUNG = 6;
const MAX_BUSES = 8;
/** From a card's corner to the first branch that meets it. */
const CORNER = 14;

/** Where a wire meets a cell: at its own port, if the cell is a frame. */
export function crossing(cell: Cell, port?: Cell): number {
  return port ? cell.x - cell.width / 2 + port.x : cell.x;
}

/** What the members read comes down on the right, and what they feed on the left. */
export class Buses {
  /** Those that are laid out as usual. */
  readonly otherLinks: Link[];
  private readonly read: [Wire, Link[]][];
  private readonly fed: [Wire, Link[]][];

  constructor(
    block: Block,
    links: Link[],
    private readonly homes: Map<Item, Cell>,
    private readonly labels: Map<Wire, Cell>,
  ) {
    const entering = block.repeats ? links.filter((link) => link.from === block) : [];
    const byWire = [...groupBy(entering, (link) => link.wire)];
    this.read = byWire.filter(([, branches]) => branches.length >= MIN_STACK).slice(0, MAX_BUSES);
    const feeding = links.filter((link) => link.trunk);
    this.fed = [...groupBy(feeding, (link) => link.trunk ?? link.wire)];
    const taken = new Set([...this.read, ...this.fed].flatMap(([, branches]) => branches));
    this.otherLinks = links.filter((link) => !taken.has(link));
  }

  get leftMargin(): number {
    return this.fed.length * LANE;
  }

  get rightMargin(): number {
    return this.read.length * LANE;
  }

  /** What the branches need between two layers. */
  get headroom(): number {
    return Math.max(this.read.length, this.fed.length) * RUNG;
  }

  /** Adds their ports and routes to a frame that is otherwise complete. */
  lay(frame: Frame, bandOf: (cell: Cell) => Band): void {
    const port = (x: number, y: number): Cell => ({ x, y, width: 0, height: 0 });
    const add = ({ wire, serves }: Link, points: Point[], arrow: boolean) =>
      frame.routes.push({ wire, serves, points, around: true, arrow });

    this.read.forEach(([wire, branches], lane) => {
      const x = frame.width - (lane + 1) * LANE;
      frame.entries.set(wire, port(x, 0));
      for (const link of branches) {
        const to = this.homes.get(link.to) as Cell;
        const end = to.card
          ? to.x + to.card.width / 2 - CORNER - lane * 9
          : crossing(to, to.frame?.entries.get(wire));
        const y = bandOf(to).top - 12 - lane * RUNG;
        add(
          link,
          [
            [x, 0],
            [x, y],
            [end, y],
            [end, to.y],
          ],
          Boolean(to.card),
        );
      }
    });
    this.fed.forEach(([trunk, branches], lane) => {
      const x = (lane + 1) * LANE;
      frame.exits.set(trunk, port(x, frame.height));
      for (const link of branches) {
        const from = this.labels.get(link.wire) ?? (this.homes.get(link.from) as Cell);
        const start = from.card
          ? from.x - from.card.width / 2 + CORNER
          : crossing(from, from.frame?.exits.get(link.wire));
        const y = bandOf(from).bottom + (lane + 1) * RUNG;
        add(
          link,
          [
            [start, from.y + (from.card?.height ?? from.height)],
            [start, y],
            [x, y],
            [x, frame.height],
          ],
          false,
        );
      }
    });
  }
}
