// What the user has chosen, and the picture that follows from it. The parts of the page change it, and listen.
import { entry, sum } from "./collections";
import type { Drawing, Page } from "./data";
import { type Anchor, Canvas } from "./draw/canvas";
import { Captions } from "./draw/captions";
import { Painter } from "./draw/painter";
import { layOut, type Shape } from "./layout/scene";
import { Solver } from "./layout/solver";
import { Counterparts, homeOf, type Selection } from "./model/counterparts";
import { Graph } from "./model/graph";
import { Sizes } from "./model/sizes";
import { ancestors, blocksIn, type Item, isFoldable, shownAs, Tree } from "./model/tree";
import { unfoldAtFirst } from "./model/unfolding";

export type Mode = "written" | "run";

export class Session {
  mode: Mode = "written";
  sizes: Sizes;
  selection?: Selection;
  readonly canvas: Canvas;
  /** Of one profiled run. */
  readonly totalSeconds: number;
  private readonly solver = new Solver();
  private readonly graphs = new Map<Mode, Graph>();
  private readonly trees = new Map<Mode, Tree>();
  private readonly steps = new Map<number, number[]>();
  private readonly listeners: (() => void)[] = [];
  /** What was selected before the last switch of mode, and after it. */
  private handedOver?: { before?: Selection; after?: Selection };
  /** Moves the camera, once the drawing that is being laid out is shown. */
  private aim?: () => void;
  private layouts = 0;
  private shownLayout = 0;

  constructor(readonly page: Page) {
    this.sizes = new Sizes(page);
    this.totalSeconds = sum(page.run?.nodes.map((node) => node.seconds ?? 0) ?? []);
    page.run?.nodes.forEach(({ origins = [] }, step) => {
      for (const origin of origins) entry(this.steps, origin, () => []).push(step);
    });
    this.canvas = new Canvas({
      pick: (shape) => this.select(shape && ("item" in shape ? shape.item : this.tensorsOf(shape))),
      toggle: (item) => this.toggle(item),
    });
  }

  get tree(): Tree {
    return this.treeOf(this.mode);
  }

  get graph(): Graph {
    return this.tree.graph;
  }

  get selectedItem(): Item | undefined {
    return this.selection?.kind === "tensors" ? undefined : this.selection;
  }

  graphOf(mode: Mode): Graph {
    return entry(this.graphs, mode, () => new Graph(this.page[mode] as Drawing));
  }

  treeOf(mode: Mode): Tree {
    return entry(this.trees, mode, () => {
      const tree = new Tree(this.graphOf(mode), mode === "run" ? this.treeOf("written") : undefined);
      unfoldAtFirst(tree);
      return tree;
    });
  }

  /** The nodes of the graph as run that stand for a written one. */
  stepsOf(written: number): number[] {
    return this.steps.get(written) ?? [];
  }

  /** Calls `listener` now, and after every change. */
  watch(listener: () => void): void {
    this.listeners.push(listener);
    listener();
  }

  select(selection?: Selection): void {
    this.selection = selection;
    this.handedOver = undefined;
    this.announce();
  }

  /** Selects something and brings it into sight, unfolding what hides it. */
  async goTo(selection: Selection, mode = this.mode): Promise<void> {
    const switches = mode !== this.mode;
    this.mode = mode;
    this.selection = selection;
    this.handedOver = undefined;
    const item = homeOf(selection, this.tree);
    const hiding = item && this.unfoldAround(item);
    this.aim = () => {
      if (!item) return;
      this.canvas.makeLegible(shownAs(item));
      this.canvas.reveal(shownAs(item));
    };
    if (switches || hiding) return this.redraw(hiding && [hiding, hiding]);
    this.announce();
    this.takeAim();
  }

  goToNode(id: number, mode = this.mode): Promise<void> {
    const { graph, leaves } = this.treeOf(mode);
    return this.goTo(
      graph.isDrawn(id) ? leaves[id] : { kind: "tensors", tensors: graph.nodes[id].outputs },
      mode,
    );
  }

  /** The folding, the selection and the place on the screen pass to their counterparts. */
  async setMode(mode: Mode): Promise<void> {
    if (mode === this.mode) return;
    const { tree, selection, handedOver, canvas } = this;
    const nodeFor = (id: number) =>
      mode === "run" ? this.stepsOf(id)[0] : tree.graph.nodes[id].origins?.[0];
    const counterparts = new Counterparts(tree, this.treeOf(mode), nodeFor);
    counterparts.copyFolding();
    const returns = handedOver && handedOver.after === selection;
    this.mode = mode;
    this.selection = returns ? handedOver.before : selection && counterparts.of(selection);
    this.handedOver = { before: selection, after: this.selection };

    const home = selection && homeOf(selection, tree);
    const nextHome = this.selection && homeOf(this.selection, this.tree);
    if (nextHome) this.unfoldAround(nextHome);
    this.aim = nextHome && (() => canvas.reveal(shownAs(nextHome), "nudge"));
    if (home && nextHome) return this.redraw([shownAs(home), shownAs(nextHome)]);
    const central = canvas.central((item) => ancestors(item).at(-1) === tree.root);
    const next = central && counterparts.ofItem(central);
    return this.redraw(central && next && [central, shownAs(next)]);
  }

  setSizes(typed: ReadonlyMap<string, number>): Promise<void> {
    this.sizes = new Sizes(this.page, typed);
    return this.redraw();
  }

  async toggle(item: Item): Promise<void> {
    if (!isFoldable(item)) return;
    item.open = !item.open;
    this.selection = item;
    this.aim = () => {
      if (item.open) this.canvas.makeLegible(item);
      this.canvas.reveal(item, "nudge");
    };
    await this.redraw([item, item]);
  }

  setAllOpen(open: boolean): Promise<void> {
    for (const block of blocksIn(this.tree.root).filter(isFoldable)) block.open = open;
    if (this.selectedItem) this.selection = shownAs(this.selectedItem);
    return this.redraw();
  }

  async redraw(anchor?: Anchor): Promise<void> {
    const ticket = ++this.layouts;
    const { tree, graph, canvas } = this;
    canvas.element.setAttribute("aria-busy", "true");
    this.announce();
    const captions = new Captions(graph, this.page.written.nodes, this.sizes);
    const scene = await layOut(tree, captions, this.solver, canvas.painter?.scene);
    if (ticket !== this.layouts) return;
    canvas.show(new Painter(scene, graph, captions), anchor);
    this.shownLayout = ticket;
    this.takeAim();
    canvas.element.setAttribute("aria-busy", "false");
  }

  private tensorsOf({ wire }: Extract<Shape, { wire: unknown }>): Selection | undefined {
    return wire.tensors.length ? { kind: "tensors", tensors: wire.tensors } : undefined;
  }

  /** Returns the outermost of the blocks that hid the item. */
  private unfoldAround(item: Item): Item | undefined {
    const hiding = ancestors(item).filter((block) => isFoldable(block) && !block.open);
    for (const block of hiding) block.open = true;
    return hiding.at(-1);
  }

  private takeAim(): void {
    if (this.shownLayout !== this.layouts) return;
    this.aim?.();
    this.aim = undefined;
  }

  private announce(): void {
    const { selection, graph, tree } = this;
    const tensors = new Set(selection?.kind === "tensors" ? selection.tensors : []);
    const selected = this.selectedItem && shownAs(this.selectedItem);
    const blamed = this.sizes.broken.flatMap(({ node }) => node ?? []);
    const offenders = this.mode === "run" ? blamed.flatMap((id) => this.stepsOf(id)) : blamed;
    const broken = new Set(offenders.filter((id) => graph.isDrawn(id)).map((id) => shownAs(tree.leaves[id])));
    this.canvas.mark((shape) => {
      if ("item" in shape) {
        return [
          ...(shape.item === selected ? ["selected"] : []),
          ...(broken.has(shape.item) ? ["broken"] : []),
        ];
      }
      const { source, tensors: carried } = shape.wire;
      const arrives = shape.kind === "edge" && shape.serves.some((target) => target === selected);
      return source === selected || arrives || carried.some((id) => tensors.has(id)) ? ["selected"] : [];
    });
    for (const listener of this.listeners) listener();
  }
}
