// The drawing on the screen. Only shapes that are in sight have elements, so its speed does not depend on the
// size of the graph.
import { best } from "../collections";
import { html, svg } from "../dom";
import { type Box, overlap, type Shape } from "../layout/scene";
import type { Item } from "../model/tree";
import { Camera } from "./camera";
import { steerWithPointer } from "./gestures";
import { Minimap } from "./minimap";
import { LAYERS, type Painter } from "./painter";
import { openingOf } from "./sight";

/** With more shapes than this in sight none can be read, and only the largest are drawn. */
const MAX_SHAPES = 2500;

export interface CanvasEvents {
  /** With no shape for the background. */
  pick(shape?: Shape): void;
  toggle(item: Item): void;
}

/** An item of the drawing that is shown, and the one of the next drawing that takes its place on the screen. */
export type Anchor = [before: Item, after: Item];

export class Canvas {
  readonly camera = new Camera(() => this.schedule());
  private readonly minimap = new Minimap(this.camera);
  private readonly layers = LAYERS.map(() => svg("g"));
  private readonly world = svg("g", {}, ...this.layers);
  private readonly surface = svg("svg", { class: "graph", tabindex: 0, "aria-label": "Graph" }, this.world);
  readonly element = html("div", { class: "canvas" }, this.surface, this.minimap.element);
  private readonly drawn = new Map<Shape, SVGGElement[]>();
  private readonly shapeOf = new WeakMap<Element, Shape>();
  private marks: (shape: Shape) => string[] = () => [];
  private scheduled = false;
  painter?: Painter;

  constructor(events: CanvasEvents) {
    steerWithPointer(this.surface, this.camera);
    const onToggle = (event: Event) => (event.target as Element).classList.contains("toggle");
    const hit = (event: Event) => this.shapeOf.get((event.target as Element).closest("g") ?? this.surface);
    this.surface.addEventListener("click", (event) => {
      const shape = hit(event);
      // The first click of two on a chevron has already folded its block.
      if (event.detail > 1) return;
      if (shape && "item" in shape && onToggle(event)) events.toggle(shape.item);
      else events.pick(shape);
    });
    this.surface.addEventListener("dblclick", (event) => {
      const shape = hit(event);
      if (shape && "item" in shape && !onToggle(event)) events.toggle(shape.item);
    });
    new ResizeObserver(() => this.measure()).observe(this.element);
  }

  focus(): void {
    this.surface.focus({ preventScroll: true });
  }

  /** Keeps the anchor, or else the card in the middle of the screen, where it was. */
  show(painter: Painter, anchor?: Anchor): void {
    const [before, after] = [this.painter?.scene, painter.scene];
    const { camera } = this;
    const anchored = anchor && before?.boxes.has(anchor[0]) && after.boxes.has(anchor[1]);
    const central = anchored ? undefined : this.central((item) => after.boxes.has(item));
    const [old, fresh] = anchored ? anchor : [central, central];
    const [from, to] = [old && before?.boxes.get(old), fresh && after.boxes.get(fresh)];
    this.painter = painter;
    camera.scene = after;
    this.measure();
    if (from && to) {
      const middle = (box: Box) => box.x + box.width / 2;
      camera.pan((middle(from) - middle(to)) * camera.scale, (from.y - to.y) * camera.scale);
      if (from.kind !== to.kind) camera.nudge(this.opening(to));
    } else {
      camera.start();
      if (after.width > camera.visible.width)
        camera.nudge({ ...this.opening({ ...after, x: 0, y: 0 }), y: camera.clear.y });
    }
    const isBlank = ![...after.boxes.values()].some(
      (box) => box.kind === "card" && overlap(box, camera.clear),
    );
    const nearest = isBlank && this.central((item) => after.boxes.get(item)?.kind === "card");
    if (nearest) this.reveal(nearest);
    for (const layer of this.layers) layer.replaceChildren();
    this.drawn.clear();
    this.minimap.show(painter);
    this.render();
  }

  /** Gives shapes classes of style/graph.css, in place of those from the last call. */
  mark(marks: (shape: Shape) => string[]): void {
    for (const [shape, [element]] of this.drawn) {
      element.classList.remove(...this.marks(shape));
      element.classList.add(...marks(shape));
    }
    this.marks = marks;
  }

  /** Brings a card, or the title and the first cards of an open block, into sight and clear of the tools. */
  reveal(item: Item, motion: "nudge" | "reveal" = "reveal"): void {
    const box = this.painter?.scene.boxes.get(item);
    if (box) this.camera[motion](this.opening(box));
  }

  /** Zooms, if the item could not be read at this scale. */
  makeLegible(item: Item): void {
    const box = this.painter?.scene.boxes.get(item);
    if (box) this.camera.makeLegible(box.x + box.width / 2, box.y, box.kind === "card" ? box.width : 1);
  }

  /** Of the items that qualify, the one nearest to the middle of the screen. */
  central(qualifies: (item: Item) => boolean): Item | undefined {
    const view = this.camera.visible;
    const boxes = [...(this.painter?.scene.boxes.values() ?? [])].filter((box) => qualifies(box.item));
    // At the top of the graph, the top stays put.
    const y = view.y > 0 ? view.y + view.height / 2 : 0;
    return best(boxes, (box) => Math.hypot(box.x + box.width / 2 - view.x - view.width / 2, box.y - y))?.item;
  }

  private opening(box: Box): Box {
    const { width, height } = this.camera.clear;
    return this.painter ? openingOf(box, this.painter.scene, { width, height: 0.8 * height }) : box;
  }

  private measure(): void {
    const { clientWidth: width, clientHeight: height } = this.element;
    if (!width || !height) return;
    const grown = width - this.camera.screen.width;
    this.camera.screen = { width, height };
    this.camera.pan(grown / 2, 0);
  }

  private schedule(): void {
    if (!this.scheduled) requestAnimationFrame(() => this.render());
    this.scheduled = true;
  }

  private render(): void {
    this.scheduled = false;
    if (!this.painter) return;
    const { x, y, scale, visible, clear } = this.camera;
    this.world.setAttribute("transform", `translate(${Math.round(x)} ${Math.round(y)}) scale(${scale})`);
    this.surface.classList.toggle("distant", scale < 0.3);
    this.minimap.follow();

    let shapes = this.painter.scene.shapes.filter((shape) => overlap(shape, visible));
    if (shapes.length > MAX_SHAPES) {
      const boxes = shapes.filter((shape) => "item" in shape);
      shapes = boxes.sort((a, b) => b.height - a.height).slice(0, MAX_SHAPES / 2);
    }
    const wanted = new Set(shapes);
    for (const [shape, elements] of this.drawn) {
      if (wanted.has(shape)) continue;
      for (const element of elements) element.remove();
      this.drawn.delete(shape);
    }
    for (const shape of shapes) {
      if (!this.drawn.has(shape)) this.draw(shape, this.painter);
      if (shape.kind === "frame") this.painter.pinHeader(this.drawn.get(shape)?.[1], shape, clear.x);
    }
  }

  private draw(shape: Shape, painter: Painter): void {
    const [main, front] = painter.paint(shape);
    main.classList.add(...this.marks(shape));
    this.layers[LAYERS.indexOf(shape.kind)].append(main);
    if (front) this.layers[LAYERS.length - 1].append(front);
    const elements = front ? [main, front] : [main];
    for (const element of elements) this.shapeOf.set(element, shape);
    this.drawn.set(shape, elements);
  }
}
