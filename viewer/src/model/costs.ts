import { groupBy, sum } from "../collections";
import type { Graph } from "./graph";
import type { Sizes } from "./sizes";
import type { Item } from "./tree";

export interface Totals {
  operators: number;
  parameters: number;
  /** NaN if unknown. */
  flops: number;
  seconds: number;
}

function flopsOf(item: Item, graph: Graph, sizes: Sizes): number {
  if (item.kind === "node") return sizes.amount(graph.nodes[item.id].flops);
  const counted = item.children.filter((child) => child.kind === "node" || !child.alternative);
  return sum(counted.map((child) => flopsOf(child, graph, sizes)));
}

export function totalsOf(item: Item, graph: Graph, sizes: Sizes): Totals {
  const nodes = item.nodes.map((id) => graph.nodes[id]);
  return {
    operators: nodes.filter((node) => !node.kind).length,
    parameters: graph.parametersOf(item.nodes),
    flops: flopsOf(item, graph, sizes),
    seconds: sum(nodes.map((node) => node.seconds ?? 0)),
  };
}

/** How often each operator occurs among the nodes, the commonest first. */
export function census(ids: number[], graph: Graph): [op: string, count: number][] {
  const operators = ids.map((id) => graph.nodes[id]).filter((node) => !node.kind);
  const counts = [...groupBy(operators, (node) => node.op)].map(([op, list]): [string, number] => [
    op,
    list.length,
  ]);
  return counts.sort((a, b) => b[1] - a[1]);
}
