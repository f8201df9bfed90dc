// Finding the same thing in the graph as written and in the graph as run.
import { type Block, blocksIn, type Item, type Tree } from "./tree";

export type Selection = Item | { kind: "tensors"; tensors: number[] };

/** The node that makes a tensor or, for a weight, the first that reads it. */
export function homeOf(selection: Selection, { graph, leaves }: Tree): Item | undefined {
  if (selection.kind !== "tensors") return selection;
  const [tensor] = selection.tensors;
  return leaves[graph.producer[tensor] ?? graph.consumers[tensor][0]];
}

export class Counterparts {
  private readonly namesakes = new Map<string, Block>();

  /** `nodeFor` leads from an operator of `from` to one of `to`. */
  constructor(
    private readonly from: Tree,
    private readonly to: Tree,
    private readonly nodeFor: (id: number) => number | undefined,
  ) {
    for (const block of blocksIn(to.root).filter(isNamed).reverse()) this.namesakes.set(block.name, block);
  }

  /** Folds the blocks of `to` as their namesakes are folded. */
  copyFolding(): void {
    for (const block of blocksIn(this.from.root)) {
      const namesake = this.namesakeOf(block);
      if (namesake) namesake.open = block.open;
    }
  }

  of(selection: Selection): Selection | undefined {
    if (selection.kind !== "tensors") return this.ofItem(selection);
    const names = new Set(selection.tensors.map((id) => this.from.graph.tensors[id].name));
    const tensors = this.to.graph.tensors.flatMap(({ name }, id) => (name && names.has(name) ? id : []));
    if (tensors.length) return { kind: "tensors", tensors };
    const home = homeOf(selection, this.from);
    return home && this.ofItem(home);
  }

  /** What has no counterpart, such as a node that was worked out ahead of time, goes by the block around it. */
  ofItem(item: Item): Item | undefined {
    const own = item.kind === "node" ? this.ofNode(item.id) : this.ofBlock(item);
    return own ?? (item.parent?.parent && this.ofItem(item.parent));
  }

  private namesakeOf(block: Block): Block | undefined {
    return isNamed(block) ? this.namesakes.get(block.name) : undefined;
  }

  private ofNode(id: number): Item | undefined {
    const { kind, name } = this.from.graph.nodes[id];
    const { graph, leaves } = this.to;
    const other = kind
      ? graph.nodes.findIndex((node) => node.kind === kind && node.name === name)
      : this.nodeFor(id);
    return other !== undefined && other >= 0 && graph.isDrawn(other) ? leaves[other] : undefined;
  }

  /** Both branches of an If may have a scope of one name, so its nodes tell which is meant. */
  private ofBlock(block: Block): Item | undefined {
    const first = block.nodes.find((id) => this.ofNode(id));
    const leaf = first === undefined ? undefined : this.ofNode(first);
    for (let around = leaf?.parent; around && isNamed(block); around = around.parent) {
      if (around.name === block.name) return around;
    }
    return this.namesakeOf(block) ?? leaf;
  }
}

function isNamed({ kind }: Block): boolean {
  return kind !== "part" && kind !== "rest";
}
