// What cards, frames and labels say, and how much room that takes.
import { best, entry, unique } from "../collections";
import type { Node, Tensor } from "../data";
import type { Extent } from "../layout/frame";
import type { Measures } from "../layout/scene";
import type { Wire } from "../layout/wires";
import { census, totalsOf } from "../model/costs";
import type { Graph } from "../model/graph";
import type { Sizes } from "../model/sizes";
import { familyOfStep, fusedText } from "../model/steps";
import { type Block, type Item, isFoldable, localName } from "../model/tree";
import { counted, duration, grouped, listed, operatorName, scaled } from "../text";
import { familyOf } from "./families";
import { fitted, LONGEST, textWidth } from "./measure";

export const INSET = 11;
/** For the mark that tells whether a block is open. */
export const CHEVRON = 15;
const ROOM = { title: 280, aside: 150, line: 270, shape: 340 };

export interface Caption extends Extent {
  /** A class of style/graph.css. */
  family: string;
  title: string;
  /** At the right end of the title's line. */
  aside: string;
  lines: string[];
  /** A line that the file adds, as a UI log does. */
  extra: string;
}

export interface WireCaption {
  type: string;
  shape: string;
  layout: string;
}

/** Widths are rounded up, so that cards which are nearly alike line up and pose the same layout problem. */
function roomy(width: number): number {
  return Math.ceil(width / 8) * 8;
}

/** Leaves out whole sizes, the longest first, since half a formula would mislead. */
function fittedShape(sizes: string[]): string {
  const text = `[${sizes.join(", ")}]`;
  const longest = best(sizes.keys(), (axis) => -sizes[axis].length) ?? 0;
  const isShort = text.length <= LONGEST && textWidth(text, "small") <= ROOM.shape;
  return isShort || sizes[longest].length < 4
    ? fitted(text, "small", ROOM.shape)
    : fittedShape(sizes.with(longest, "…"));
}

/** Leaves out outer scopes until the rest fits. */
function fittedPath(path: string): string {
  const shorter = path.replace(/^(…\/)?[^/]*\/(?=.)/, "…/");
  return shorter === path || textWidth(path, "title") <= ROOM.title ? path : fittedPath(shorter);
}

function titleOf(block: Block): string {
  const { kind, name, repeats, children } = block;
  if (!repeats) return kind === "scope" ? fittedPath(localName(block, name)) : name;
  const stack = `${children.length} × ${localName(children[0], repeats)}`;
  return kind === "scope" ? `${localName(block, name)}: ${stack}` : stack;
}

export class Captions implements Measures {
  private readonly cards = new Map<Item, Caption>();

  /** `written` is the graph that the origins of nodes refer to. */
  constructor(
    private readonly graph: Graph,
    private readonly written: Node[],
    private readonly sizes: Sizes,
  ) {}

  card(item: Item): Caption {
    return entry(this.cards, item, () => {
      const text =
        item.kind === "node" ? this.describeNode(item, this.graph.nodes[item.id]) : this.describeBlock(item);
      // The end of an operator's name tells what it is, as in "SkipSimplifiedLayerNormalization".
      const title = fitted(
        text.title,
        "title",
        ROOM.title,
        item.kind === "node" && text.family !== "end" ? 0 : 0.5,
      );
      const aside = fitted(text.aside, "small", ROOM.aside);
      const extra = fitted(text.extra, "small", ROOM.line);
      const lines = text.lines.filter(Boolean).map((line) => fitted(line, "small", ROOM.line));
      const heading =
        (isFoldable(item) ? CHEVRON : 0) +
        textWidth(title, "title") +
        (aside ? 14 + textWidth(aside, "small") : 0);
      const width = Math.max(88, heading, ...[...lines, extra].map((line) => textWidth(line, "small")));
      const height = 28 + 14 * (lines.length + (extra ? 1 : 0));
      return { family: text.family, title, aside, lines, extra, width: roomy(width + 2 * INSET), height };
    });
  }

  wire({ tensors }: Wire): WireCaption {
    const all = tensors.map((id) => this.graph.tensors[id]);
    const kinds = unique(all.map((tensor) => `${tensor.type} ${this.sizes.shape(tensor)}`));
    const [tensor] = all;
    if (all.length > 1 && (kinds.length > 1 || !tensor.shape)) {
      return { type: counted(all.length, "tensor"), shape: "", layout: "" };
    }
    const times = all.length > 1 ? `${grouped(all.length)} × ` : "";
    const shape = tensor.shape ? fittedShape(tensor.shape.map((size) => this.sizes.text(size))) : "";
    return { type: times + (tensor.type ?? ""), shape, layout: tensor.layout ?? "" };
  }

  readonly cardExtent = (item: Item): Extent => this.card(item);

  readonly labelWidth = (wire: Wire): number => {
    const text = Object.values(this.wire(wire)).filter(Boolean).join(" ");
    return text ? roomy(textWidth(text, "small") + 10) : 0;
  };

  readonly headerWidth = (block: Block): number =>
    CHEVRON + textWidth(this.card(block).title, "title") + 2 * INSET;

  private describeNode(item: Item, node: Node): Omit<Caption, keyof Extent> {
    const extra = node.label ?? "";
    if (node.kind) return { family: "end", title: node.name, aside: node.kind, lines: [], extra };
    const stored = this.graph
      .stored(node)
      .map((id) => this.graph.tensors[id])
      // The shapes of a step's packed weights would tell nothing.
      .filter((tensor) => !node.origins?.length || tensor.elements)
      .map((tensor) => this.brief(tensor));
    const isBrief =
      stored.length < 2 || (stored.length === 2 && textWidth(stored.join(", "), "small") <= ROOM.aside);
    const name = localName(item, node.name);
    const fused = fusedText(node, this.written);
    const origins = node.flops && (node.origins?.length ?? 0) > 1 ? `= ${fused}` : fused && `for ${fused}`;
    // A step may share its name with another kind of operator in a file, as Scan does.
    const isStep = this.graph.nodes !== this.written;
    const family = (isStep ? familyOfStep(node) : undefined) ?? familyOf(operatorName(node.op));
    return {
      family: node.problem ? "problem" : node.precomputed ? "precomputed" : family,
      title: operatorName(node.op),
      aside: node.seconds ? duration(node.seconds) : isBrief ? stored.join(", ") : `${stored[0]}, …`,
      lines: [
        name === operatorName(node.op) ? "" : name,
        fused === node.op ? "" : origins,
        node.problem ?? "",
      ],
      extra,
    };
  }

  private describeBlock(block: Block): Omit<Caption, keyof Extent> {
    const nodes = block.nodes.map((id) => this.graph.nodes[id]);
    if (block.kind === "family") {
      const aside = counted(nodes.length, nodes[0].kind ?? "");
      return { family: "end", title: block.name, aside, lines: [], extra: "" };
    }
    const { operators, parameters, flops, seconds } = totalsOf(block, this.graph, this.sizes);
    const problems = nodes.filter((node) => node.problem).length;
    const commonest =
      block.kind === "part" || block.kind === "rest" ? census(block.nodes, this.graph).slice(0, 3) : [];
    return {
      family: problems ? "problem" : nodes.every((node) => node.precomputed) ? "precomputed" : "block",
      title: titleOf(block),
      aside: seconds ? duration(seconds) : counted(operators || block.nodes.length, "node"),
      lines: [
        commonest.map(([op, count]) => `${count} ${operatorName(op)}`).join(", "),
        listed(
          parameters && `${scaled(parameters)} parameter${parameters > 1 ? "s" : ""}`,
          flops && scaled(flops, "FLOPs"),
        ),
        problems ? `${counted(problems, "node")} cannot run` : "",
      ],
      extra: "",
    };
  }

  /** A weight by its shape, and a setting by its value. */
  private brief(tensor: Tensor): string {
    if (tensor.elements && !tensor.parameters) return tensor.elements;
    return tensor.shape?.map((size) => this.sizes.text(size)).join("×") || (tensor.elements ?? tensor.name);
  }
}
