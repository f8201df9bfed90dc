// What cards, frames and labels say, and how much room that takes.
import { entry, sum } from "../collections";
import type { Node, Tensor } from "../data";
import type { Extent } from "../layout/frame";
import type { Measures } from "../layout/scene";
import type { Wire } from "../layout/wires";
import { census, totalsOf } from "../model/costs";
import type { Graph } from "../model/graph";
import type { Sizes } from "../model/sizes";
import { familyOfStep, fusedText } from "../model/steps";
import { type Block, type Item, localName } from "../model/tree";
import { counted, duration, listed, scaled } from "../text";
import { familyOf } from "./families";
import { fitted, textWidth } from "./measure";

export const INSET = 11;
/** For the mark that tells whether a block is open. */
export const CHEVRON = 15;
const ROOM = { title: 210, aside: 150, line: 270, shape: 300 };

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
      const title = fitted(text.title, "title", ROOM.title);
      const aside = fitted(text.aside, "small", ROOM.aside);
      const extra = fitted(text.extra, "small", ROOM.line);
      const lines = text.lines.filter(Boolean).map((line) => fitted(line, "small", ROOM.line));
      const heading =
        (item.kind === "node" ? 0 : CHEVRON) +
        textWidth(title, "title") +
        (aside ? 14 + textWidth(aside, "small") : 0);
      const width = Math.max(88, heading, ...[...lines, extra].map((line) => textWidth(line, "small")));
      const height = 28 + 14 * (lines.length + (extra ? 1 : 0));
      return { family: text.family, title, aside, lines, extra, width: roomy(width + 2 * INSET), height };
    });
  }

  wire({ tensors }: Wire): WireCaption {
    if (tensors.length > 1) return { type: counted(tensors.length, "tensor"), shape: "", layout: "" };
    const tensor = this.graph.tensors[tensors[0]];
    const shape = fitted(this.sizes.shape(tensor), "small", ROOM.shape);
    return { type: tensor.type ?? "", shape, layout: tensor.layout ?? "" };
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
    const name = localName(item, node.name);
    const fused = fusedText(node, this.written);
    const origins = node.flops && (node.origins?.length ?? 0) > 1 ? `= ${fused}` : fused && `for ${fused}`;
    // A step may share its name with another kind of operator in a file, as Scan does.
    const isStep = this.graph.nodes !== this.written;
    const family = (isStep ? familyOfStep(node) : undefined) ?? familyOf(node.op);
    return {
      family: node.problem ? "problem" : node.precomputed ? "precomputed" : family,
      title: node.op,
      aside: node.seconds
        ? duration(node.seconds)
        : stored.length > 2
          ? `${stored[0]}, …`
          : stored.join(", "),
      lines: [name === node.op ? "" : name, fused === node.op ? "" : origins, node.problem ?? ""],
      extra,
    };
  }

  private describeBlock(block: Block): Omit<Caption, keyof Extent> {
    const { operators, parameters, flops, seconds } = totalsOf(block, this.graph, this.sizes);
    const problems = sum(block.nodes.map((id) => (this.graph.nodes[id].problem ? 1 : 0)));
    const commonest =
      block.kind === "part" || block.kind === "rest" ? census(block.nodes, this.graph).slice(0, 3) : [];
    return {
      family: problems ? "problem" : "block",
      title: block.kind === "scope" ? localName(block, block.name) : block.name,
      aside: seconds ? duration(seconds) : counted(operators || block.nodes.length, "node"),
      lines: [
        commonest.map(([op, count]) => `${count} ${op}`).join(", "),
        listed(parameters && `${scaled(parameters)} parameters`, flops && scaled(flops, "FLOPs")),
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
