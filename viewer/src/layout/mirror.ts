// A block is laid out with no regard to its surroundings, so its wires may leave it in just the wrong order.
import { greatest, groupBy, sum } from "../collections";
import type { Cell, Edge } from "./frame";
import type { Solution } from "./problem";

export function mirrored({ layer, x, passes }: Solution, widths: number[]): Solution {
  const right = Math.round(greatest(x.map((centre, cell) => centre + widths[cell] / 2)));
  const flip = (at: number) => right - at;
  return { layer, x: x.map(flip), passes: passes.map((xs) => xs?.map(flip) ?? null) };
}

/** Positive if wires lie in about the same order on both sides of a border, and negative if they cross. */
function agreement(wires: { inside: number; outside: number }[]): number {
  const middle = sum(wires.map(({ inside }) => inside)) / wires.length;
  return sum(wires.map(({ inside, outside }) => (inside - middle) * outside));
}

/** The frames whose wires would cross less if they were flipped from left to right. */
export function tangled(edges: Edge[], { x, passes }: Solution, numberOf: (cell: Cell) => number): Cell[] {
  const ends = edges.flatMap(({ from, to, wire }, edge) => [
    { cell: to, border: to.frame?.entries, wire, outside: passes[edge]?.at(-1) ?? x[numberOf(from)] },
    { cell: from, border: from.frame?.exits, wire, outside: passes[edge]?.at(0) ?? x[numberOf(to)] },
  ]);
  const ports = ends.flatMap(({ cell, border, wire, outside }) =>
    border ? { cell, border, outside, inside: border.get(wire)?.x ?? 0 } : [],
  );
  return [...groupBy(ports, ({ cell }) => cell)].flatMap(([cell, all]) => {
    const borders = [...groupBy(all, ({ border }) => border).values()];
    return sum(borders.map(agreement)) < -1 ? cell : [];
  });
}
