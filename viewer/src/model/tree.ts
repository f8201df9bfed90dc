// The blocks that a graph folds into: scopes from names, stacks of those that repeat, subgraphs, families of
// inputs and outputs, and parts of what is still too long.
import { groupBy, sum, unique } from "../collections";
import { grouped } from "../text";
import type { Graph } from "./graph";
import { families, MIN_STACK, repeatedScopes } from "./repeats";
import { type Needs, runsByKey, runsByLength } from "./runs";
import { type Path, scopePaths, shortName } from "./scopes";

/** A scope with fewer nodes is not worth a box. */
const MIN_SCOPE = 3;
const MIN_STRETCH = 12;
/** The time that a layout takes grows much faster than its size, so longer lists are cut into parts. */
const MAX_CHILDREN = 260;
const PART_LENGTH = 60;
const MAX_PARTS = 40;

export interface Leaf {
  kind: "node";
  id: number;
  /** Just its own id. */
  nodes: number[];
  parent?: Block;
}

export interface Block {
  /** A family never unfolds, since its members would lie in one long row. */
  kind: "scope" | "stack" | "body" | "family" | "part" | "rest";
  name: string;
  /** In an order of execution. */
  children: Item[];
  nodes: number[];
  open: boolean;
  /** The pattern of its children's names, in a stack and in a scope that holds nothing but one. */
  repeats?: string;
  /** A branch other than the first. It adds nothing to the FLOPs around it. */
  alternative?: boolean;
  parent?: Block;
}

export type Item = Leaf | Block;

interface Member {
  item: Item;
  path: Path;
}

function makeBlock(kind: Block["kind"], name: string, children: Item[]): Block {
  const block: Block = { kind, name, children, nodes: children.flatMap((item) => item.nodes), open: false };
  for (const child of children) child.parent = block;
  return block;
}

export function isFoldable(item: Item): item is Block {
  return item.kind !== "node" && item.kind !== "family";
}

/** The blocks around an item, the innermost first. */
export function ancestors(item: Item): Block[] {
  return item.parent ? [item.parent, ...ancestors(item.parent)] : [];
}

export function blocksIn(block: Block): Block[] {
  return block.children.flatMap((child) => (child.kind === "node" ? [] : [child, ...blocksIn(child)]));
}

/** The item itself, or the folded block that hides it. */
export function shownAs(item: Item): Item {
  return ancestors(item).findLast((block) => !block.open) ?? item;
}

/** The stack that holds most of the items' nodes, as the layers of a transformer do. */
export function mainStack(items: Item[]): Item | undefined {
  const total = sum(items.map((item) => item.nodes.length));
  return items.find((item) => item.kind !== "node" && item.repeats && 2 * item.nodes.length > total);
}

/** A name as it reads within the scope around the item. */
export function localName(item: Item, name: string): string {
  return shortName(name, ancestors(item).find((block) => block.kind === "scope")?.name ?? "");
}

export class Tree {
  readonly root: Block;
  /** By node. */
  readonly leaves: Leaf[];
  private readonly nodesByBody: Map<number | undefined, number[]>;
  private readonly bodiesByHolder: Map<number, number[]>;
  /** By the name of a scope that repeats others. */
  private readonly patterns = new Map<string, string>();

  /** Steps are shared and fused among layers, so the tree as `written` tells which of them are alike. */
  constructor(
    readonly graph: Graph,
    private readonly written?: Tree,
  ) {
    this.leaves = graph.nodes.map((_, id) => ({ kind: "node", id, nodes: [id] }));
    this.nodesByBody = groupBy(graph.order, (id) => graph.nodes[id].body);
    this.bodiesByHolder = groupBy(graph.bodies.keys(), (body) => graph.bodies[body].holder);
    this.root = makeBlock("part", "", this.contents(undefined));
    this.root.open = true;
  }

  private contents(body: number | undefined): Item[] {
    const byKind = groupBy(this.nodesByBody.get(body) ?? [], (id) => this.graph.nodes[id].kind);
    const operators = byKind.get(undefined) ?? [];
    const paths = this.pathsOf(operators);
    const members = operators.flatMap((id) =>
      [...this.bodiesOf(id), this.leaves[id]].map((item) => ({ item, path: paths.get(id) ?? [] })),
    );
    const ends = (kind: "input" | "output") => this.inParts(this.inFamilies(byKind.get(kind) ?? []));
    return [...ends("input"), ...this.inScopes(members, 0), ...ends("output")];
  }

  private inFamilies(ids: number[]): Item[] {
    return families(ids, (id) => this.graph.nodes[id].name).map(({ pattern, members }) => {
      const leaves = members.map((id) => this.leaves[id]);
      return pattern === undefined ? leaves[0] : makeBlock("family", pattern, leaves);
    });
  }

  private pathsOf(operators: number[]): Map<number, Path | undefined> {
    const { graph } = this;
    const named = operators.filter((id) => !graph.feeders.has(id));
    const paths = new Map<number, Path | undefined>(
      scopePaths(named.map((id) => graph.nodes[id])).map((path, index) => [named[index], path]),
    );
    for (const id of operators) {
      if (graph.feeders.has(id)) paths.set(id, paths.get(graph.readerOf(id) ?? id));
    }
    return paths;
  }

  private bodiesOf(holder: number): Block[] {
    return (this.bodiesByHolder.get(holder) ?? [])
      .map((body, index) => {
        const block = makeBlock("body", this.graph.bodies[body].name, this.contents(body));
        block.alternative = index > 0;
        return block;
      })
      .filter((block) => block.children.length);
  }

  private inScopes(members: Member[], depth: number): Item[] {
    const keys = members.map(({ path }) => path.at(depth));
    // A scope around everything says nothing.
    if (keys[0] !== undefined && keys.every((key) => key === keys[0]))
      return this.inScopes(members, depth + 1);

    const runs = runsByKey(keys, this.needsAmong(members.map(({ item }) => item)));
    const items = runs.flatMap((run) => {
      const inside = run.map((index) => members[index]);
      if (inside.length < MIN_SCOPE) return inside.map(({ item }) => item);
      const { path } = inside[0];
      const innermost = path.findLast((scope, level) => inside.every((other) => other.path[level] === scope));
      const children = this.inScopes(inside, depth + 1);
      const [only] = children;
      if (children.length > 1 || only.kind !== "stack") return makeBlock("scope", innermost ?? "", children);
      return Object.assign(only, { kind: "scope", name: innermost ?? "" });
    });
    return this.inParts(this.tidied(this.stacked(items)));
  }

  private stacked(items: Item[]): Item[] {
    const scopes = items.filter((item): item is Block => item.kind === "scope");
    if (scopes.length < MIN_STACK) return items;
    const siblings = scopes.map(({ name, nodes }) => ({
      name,
      nodes: nodes.length,
      parameters: this.graph.parametersOf(nodes),
    }));
    const patterns = this.written?.patterns ?? new Map(repeatedScopes(siblings));
    for (const [name, pattern] of this.written ? [] : patterns) this.patterns.set(name, pattern);

    const keys = items.map((item) => (item.kind === "scope" ? patterns.get(item.name) : undefined));
    const runs = runsByKey(keys, this.needsAmong(items));
    if (runs.every((run) => run.length < MIN_STACK)) return items;
    return runs.flatMap((run): Item[] => {
      const [members, pattern] = [run.map((index) => items[index]), keys[run[0]]];
      if (pattern === undefined || members.length < MIN_STACK || members.length > MAX_CHILDREN)
        return members;
      return [Object.assign(makeBlock("stack", pattern, members), { repeats: pattern })];
    });
  }

  /**
   * Folds long stretches of loose nodes that would crowd out larger scopes beside them, as a mask's do.
   * Nodes with weights, such as an embedding, stay in sight.
   */
  private tidied(items: Item[]): Item[] {
    const loose = items.filter((item) => item.kind === "node").length;
    if (3 * loose > sum(items.map((item) => item.nodes.length))) return items;
    const { graph, written } = this;
    const hasWeights = (id: number) =>
      written
        ? graph.nodes[id].origins?.some((origin) => written.graph.readsWeights(origin))
        : graph.readsWeights(id);
    const isHelper = (item: Item) => item.kind === "node" && !hasWeights(item.id);
    const keys = items.map((item) => (isHelper(item) ? "loose" : undefined));
    const shortest = mainStack(items) ? MIN_SCOPE : MIN_STRETCH;
    return runsByKey(keys, this.needsAmong(items)).flatMap((run): Item[] => {
      const stretch = run.map((index) => items[index]);
      return stretch.length < shortest ? stretch : [makeBlock("rest", "Other nodes", this.inParts(stretch))];
    });
  }

  private inParts(items: Item[], limit = MAX_CHILDREN, length = PART_LENGTH): Item[] {
    if (items.length <= limit) return items;
    let count = 0;
    const parts = runsByLength(this.needsAmong(items), length).map((run) => {
      const children = run.map((index) => items[index]);
      const part = makeBlock("part", "", children);
      part.name = `Nodes ${grouped(count + 1)}–${grouped(count + part.nodes.length)}`;
      count += part.nodes.length;
      return part;
    });
    return this.inParts(parts, MAX_PARTS, MAX_PARTS / 2);
  }

  private needsAmong(items: Item[]): Needs {
    const home = new Map(items.flatMap((item, index) => item.nodes.map((id) => [id, index] as const)));
    return items.map((item, index) => {
      const homes = item.nodes.flatMap((id) => this.graph.sources[id].map((from) => home.get(from) ?? index));
      return unique(homes).filter((other) => other < index);
    });
  }
}
