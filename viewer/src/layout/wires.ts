// The connections between the cards that are shown.
import { entry, groupBy, unique } from "../collections";
import { MIN_STACK } from "../model/repeats";
import { ancestors, type Block, type Item, shownAs, type Tree } from "../model/tree";

/** A folded block with more kinds of result than this has one wire for them all. */
const MAX_WIRES = 4;

/** What leaves a card under one label: a tensor, several that go the same way, or a control dependency. */
export interface Wire {
  source: Item;
  /** Empty for a control dependency. */
  tensors: number[];
  targets: Item[];
  /** The wires of the open stack around it that take it on to further targets. */
  trunks?: Wire[];
}

/** The stretch of a wire within one open block. An end that is that block itself lies on its border. */
export interface Link {
  wire: Wire;
  from: Item;
  to: Item;
  /** The targets that it leads to. */
  serves: Item[];
  /** The wire that it joins at the border of a stack. */
  trunk?: Wire;
}

export function findWires({ graph, leaves }: Tree): Wire[] {
  const shown = leaves.map(shownAs);
  const data = graph.producer.flatMap((producer, tensor) => {
    if (producer === undefined) return [];
    const source = shown[producer];
    const targets = unique(graph.consumers[tensor].map((id) => shown[id])).filter((item) => item !== source);
    // An unread result of a node with just one still has a shape to show.
    const alone = source.kind === "node" && graph.nodes[producer].outputs.length === 1;
    return targets.length || alone ? { source, tensors: [tensor], targets } : [];
  });
  const controls = graph.order.flatMap((id) =>
    graph
      .controls(graph.nodes[id])
      .map((from): Wire => ({ source: shown[from], tensors: [], targets: [shown[id]] }))
      .filter(({ source }) => source !== shown[id]),
  );

  const bySource = (wires: Wire[]) => [...groupBy(wires, (wire) => wire.source).values()];
  const bundles = bySource(data).flatMap((wires) => {
    const { kind } = wires[0].source;
    if (kind === "family") return bundled(wires);
    if (kind === "node") {
      const familyOf = (wire: Wire) =>
        wire.targets.length === 1 && wire.targets[0].kind === "family" ? wire.targets[0] : wire;
      return [...groupBy(wires, familyOf).values()].map(bundled);
    }
    const alike = groupBy(wires, ({ targets }) =>
      targets
        .map((item) => item.nodes[0])
        .sort()
        .join(),
    );
    return alike.size > MAX_WIRES ? bundled(wires) : [...alike.values()].map(bundled);
  });
  return [...bundles, ...gatherIntoTrunks(bundles), ...bySource(controls).map(bundled)];
}

/** What many members of an open stack send to one card outside it, as a cache, goes there as one wire. */
function gatherIntoTrunks(wires: Wire[]): Wire[] {
  const stackAround = ({ source }: Wire) => ancestors(source).find((block) => block.repeats);
  return [...groupBy(wires, stackAround)].flatMap(([stack, inside]) => {
    if (!stack) return [];
    const leaving = inside.flatMap((wire) =>
      wire.targets.filter((target) => !ancestors(target).includes(stack)).map((target) => ({ wire, target })),
    );
    return [...groupBy(leaving, ({ target }) => target)].flatMap(([target, group]) => {
      const feeders = group.map(({ wire }) => wire);
      if (unique(feeders.map(({ source }) => memberOf(stack, source))).length < MIN_STACK) return [];
      const trunk: Wire = {
        source: stack,
        tensors: feeders.flatMap((wire) => wire.tensors),
        targets: [target],
      };
      for (const wire of feeders) {
        wire.targets = wire.targets.filter((other) => other !== target);
        wire.trunks = [...(wire.trunks ?? []), trunk];
      }
      return trunk;
    });
  });
}

function memberOf(stack: Item, item: Item): Item {
  return ancestors(item).find((block) => block.parent === stack) ?? item;
}

function bundled(wires: Wire[]): Wire {
  return {
    source: wires[0].source,
    tensors: wires.flatMap((wire) => wire.tensors),
    targets: unique(wires.flatMap((wire) => wire.targets)),
  };
}

/** Cuts wires where they cross the borders of open blocks. */
export function linksByBlock(wires: Wire[]): Map<Block, Link[]> {
  const byBlock = new Map<Block, Link[]>();
  for (const wire of wires) {
    const made = new Map<Item, Map<Item, Link>>();
    const join = (block: Block, from: Item, to: Item, targets: Item[]) => {
      const link = entry(
        entry(made, from, () => new Map<Item, Link>()),
        to,
        () => {
          const fresh: Link = { wire, from, to, serves: [] };
          entry(byBlock, block, () => []).push(fresh);
          return fresh;
        },
      );
      link.serves.push(...targets);
    };
    for (const target of wire.targets) {
      const around = ancestors(target);
      let [from, to] = [wire.source, target];
      for (; from.parent && !around.includes(from.parent); from = from.parent)
        join(from.parent, from, from.parent, [target]);
      for (; to.parent && to.parent !== from.parent; to = to.parent) join(to.parent, to.parent, to, [target]);
      if (to.parent) join(to.parent, from, to, [target]);
    }
    for (const trunk of wire.trunks ?? []) {
      const { source: stack, targets: serves } = trunk;
      let from = wire.source;
      for (; from.parent && from.parent !== stack; from = from.parent)
        join(from.parent, from, from.parent, serves);
      if (from.parent) entry(byBlock, from.parent, () => []).push({ wire, from, to: stack, serves, trunk });
    }
  }
  return byBlock;
}
