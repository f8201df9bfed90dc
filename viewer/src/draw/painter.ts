// Shapes as SVG elements, for the screen and for export.
import { clamp, greatest, sum } from "../collections";
import { colour, svg } from "../dom";
import { HEADER_HEIGHT, type Point } from "../layout/frame";
import type { CardShape, EdgeShape, FrameShape, LabelShape, Scene, Shape } from "../layout/scene";
import type { Graph } from "../model/graph";
import { type Item, isFoldable } from "../model/tree";
import { type Captions, CHEVRON, INSET } from "./captions";
import { textWidth } from "./measure";

/** From the back to the front. */
export const LAYERS = ["frame", "edge", "label", "card"] as const;

function curved(points: Point[]): string {
  const steps = points.slice(1).map(([x, y], index) => {
    const [fromX, fromY] = points[index];
    const middle = (fromY + y) / 2;
    return x === fromX ? `V${y}` : `C${fromX} ${middle} ${x} ${middle} ${x} ${y}`;
  });
  return `M${points[0].join(" ")}${steps.join("")}`;
}

function cornered(points: Point[]): string {
  const toward = ([x, y]: Point, [otherX, otherY]: Point) => {
    const share = Math.min(0.5, 6 / Math.hypot(otherX - x, otherY - y));
    return `${x + (otherX - x) * share} ${y + (otherY - y) * share}`;
  };
  const corners = points
    .slice(1, -1)
    .map((at, index) => `L${toward(at, points[index])}Q${at.join(" ")} ${toward(at, points[index + 2])}`);
  return `M${points[0].join(" ")}${corners.join("")}L${points[points.length - 1].join(" ")}`;
}

export class Painter {
  private readonly slowest: number;

  constructor(
    readonly scene: Scene,
    private readonly graph: Graph,
    readonly captions: Captions,
  ) {
    const cards = scene.shapes.filter((shape) => shape.kind === "card");
    this.slowest = greatest(
      cards.map((card) => this.secondsOf(card.item)),
      0,
    );
  }

  /** From 0 to 1, against the slowest card that is shown. Undefined if nothing was timed. */
  heat(item: Item): number | undefined {
    return this.slowest ? this.secondsOf(item) / this.slowest : undefined;
  }

  /** Some shapes have a part in front of the cards. */
  paint(shape: Shape): [main: SVGGElement, front?: SVGGElement] {
    if (shape.kind === "frame") return [this.frame(shape), this.header(shape)];
    return [
      shape.kind === "card" ? this.card(shape) : shape.kind === "edge" ? this.edge(shape) : this.label(shape),
    ];
  }

  /** Slides a frame's title along, so that it stays to the right of `left`. */
  pinHeader(header: SVGGElement | undefined, { item, x, y, width }: FrameShape, left: number): void {
    const slid = clamp(left, x, x + width - this.captions.headerWidth(item));
    header?.setAttribute("transform", `translate(${slid} ${y})`);
  }

  /** The whole scene as a file. Its colours are written out, since few programs but browsers know variables. */
  toFile(): string {
    const { width, height, shapes } = this.scene;
    const layers = LAYERS.map(() => svg("g"));
    for (const shape of shapes) {
      const [main, front] = this.paint(shape);
      layers[LAYERS.indexOf(shape.kind)].append(main);
      if (front) layers[LAYERS.length - 1].append(front);
    }
    const picture = svg(
      "svg",
      { class: "graph", width, height, viewBox: `0 0 ${width} ${height}` },
      svg(
        "style",
        {},
        GRAPH_STYLE.replace(/var\(--([\w-]+)\)/g, (_, name) => colour(name)),
      ),
      svg("rect", { width, height, fill: colour("canvas") }),
      ...layers,
    );
    return new XMLSerializer().serializeToString(picture);
  }

  private secondsOf(item: Item): number {
    return sum(item.nodes.map((id) => this.graph.nodes[id].seconds ?? 0));
  }

  private nameOf(item: Item): string {
    return item.kind === "node" ? this.graph.nodes[item.id].name : item.name;
  }

  private card({ item, x, y, width, height }: CardShape): SVGGElement {
    const { family, title, aside, lines, extra } = this.captions.card(item);
    const folded = isFoldable(item);
    const heat = family === "precomputed" || family === "end" ? undefined : this.heat(item);
    const box = { width, height, rx: family === "end" ? 14 : 7 };
    const classes = ["card", family, folded ? "folded" : "", heat === undefined ? "" : "timed"];
    const sheets = item.kind === "node" ? [] : item.repeats ? [2, 1] : [1];
    const line = (text: string, index: number, style: string) =>
      svg("text", { class: style, x: INSET, y: 33 + 14 * index }, text);
    return svg(
      "g",
      {
        class: classes.filter(Boolean).join(" "),
        transform: `translate(${x} ${y})`,
        "data-name": this.nameOf(item),
      },
      svg("title", {}, this.nameOf(item)),
      ...sheets.map((depth) =>
        svg("rect", { class: "behind", ...box, x: 4 * depth, y: 2.5 * depth, width: width - 8 * depth }),
      ),
      svg("rect", { class: "face", ...box }),
      svg("rect", { class: "tint", ...box, "fill-opacity": heat === undefined ? 0.08 : 0.62 * heat }),
      folded && svg("path", { class: "chevron", d: `M${INSET + 2} 10l4 4-4 4` }),
      svg("text", { class: "title", x: INSET + (folded ? CHEVRON : 0), y: 18.5 }, title),
      svg("text", { class: "aside", x: width - INSET, y: 18.5 }, aside),
      ...lines.map((text, index) => line(text, index, "line")),
      extra !== "" && line(extra, lines.length, "extra"),
      folded && svg("rect", { class: "toggle", width: INSET + CHEVRON, height: 28 }),
    );
  }

  private frame({ item, x, y, width, height }: FrameShape): SVGGElement {
    return svg("g", { class: `frame ${item.kind}` }, svg("rect", { x, y, width, height, rx: 10 }));
  }

  private header({ item, x, y }: FrameShape): SVGGElement {
    const { title } = this.captions.card(item);
    const width = CHEVRON + textWidth(title, "title") + INSET;
    return svg(
      "g",
      { class: "header", transform: `translate(${x} ${y})`, "data-name": item.name },
      svg("title", {}, item.name),
      svg("rect", { class: "toggle", x: 4, y: 4, width, height: HEADER_HEIGHT - 8, rx: 6 }),
      svg("path", { class: "chevron", d: `M${INSET} 12l4 4 4-4` }),
      svg("text", { class: "title", x: INSET + CHEVRON, y: 18.5 }, title),
    );
  }

  private edge({ wire, points, around, arrow }: EdgeShape): SVGGElement {
    const [x, y] = points[points.length - 1];
    const shaft = arrow ? [...points.slice(0, -1), [x, y - 5] as Point] : points;
    return svg(
      "g",
      { class: wire.tensors.length ? "edge" : "edge control" },
      svg("path", { class: "shaft", d: around ? cornered(shaft) : curved(shaft) }),
      arrow && svg("path", { class: "head", d: `M${x} ${y}l-3.2-6h6.4z` }),
    );
  }

  private label({ wire, x, y, width, height }: LabelShape): SVGGElement {
    const parts = Object.entries(this.captions.wire(wire)).filter(([, text]) => text);
    const tensor = this.graph.tensors[wire.tensors[0]];
    return svg(
      "g",
      { class: "label", transform: `translate(${x} ${y})`, "data-name": tensor.name },
      wire.tensors.length === 1 && svg("title", {}, tensor.name),
      svg("rect", { y: 1, width, height: height - 2, rx: 8 }),
      svg(
        "text",
        { x: width / 2, y: 13 },
        ...parts.map(([part, text], index) =>
          svg("tspan", { class: `of-${part}` }, index ? ` ${text}` : text),
        ),
      ),
    );
  }
}
