// A uPlot chart that follows the width of its place, works by keyboard, and keeps its zoom when drawn anew.
import uPlot from "uplot";
import { clamp } from "../collections";
import { fill, html } from "../dom";

export interface Plot {
  options: Omit<uPlot.Options, "width" | "height">;
  data: [x: number[], y: (number | null)[]];
  /** For the line under the chart. There is no index while the cursor is elsewhere. */
  describe(index?: number): string;
  zooms?: boolean;
}

export class Chart {
  private readonly place: HTMLElement;
  private readonly readout = html("output");
  readonly element: HTMLElement;
  private plot: Plot;
  private drawn?: uPlot;
  /** The point that the keys have moved to. */
  private current?: number;

  /** It is drawn once it is shown. */
  constructor(
    label: string,
    private readonly height: number,
    private readonly make: () => Plot,
  ) {
    this.place = html("div", {
      class: "plot",
      style: `height:${height}px`,
      tabindex: 0,
      role: "application",
      "aria-label": label,
      keydown: (event) => this.press(event as KeyboardEvent),
      pointermove: () => (this.current = undefined),
    });
    this.element = html("div", { class: "chart" }, this.place, this.readout);
    this.plot = make();
    this.describe();
    const observer = new ResizeObserver(() => {
      if (this.place.isConnected) return this.resize();
      observer.disconnect();
      this.drawn?.destroy();
    });
    observer.observe(this.place);
  }

  /** For new data, another scale or another theme. */
  redraw(): void {
    this.plot = this.make();
    if (this.current !== undefined && this.current >= this.plot.data[0].length) this.current = undefined;
    if (this.drawn) this.draw(this.drawn.width);
    this.describe();
  }

  private resize(): void {
    const width = this.place.clientWidth;
    if (!width) return;
    if (this.drawn) this.drawn.setSize({ width, height: this.height });
    else this.draw(width);
  }

  private draw(width: number): void {
    const { options, data, zooms } = this.plot;
    const { min, max } = this.drawn?.scales.x ?? {};
    this.drawn?.destroy();
    const hooks = { setCursor: [() => this.describe()], draw: [() => queueMicrotask(() => this.point())] };
    this.drawn = new uPlot(
      { ...options, width, height: this.height, legend: { show: false }, hooks },
      data,
      this.place,
    );
    if (zooms && typeof min === "number" && typeof max === "number") this.drawn.setScale("x", { min, max });
  }

  private describe(): void {
    fill(this.readout, this.plot.describe(this.current ?? this.drawn?.cursor.idxs?.[1] ?? undefined));
  }

  private point(): void {
    if (this.current === undefined) return;
    this.drawn?.setCursor({ left: this.drawn.valToPos(this.plot.data[0][this.current], "x"), top: 0 });
  }

  /** Shows `span` of the horizontal axis, with `centre` as near to the middle as the data allow. */
  private show(centre: number, span: number): void {
    const [xs] = this.plot.data;
    const [first, last] = [xs[0], xs[xs.length - 1]];
    if (!this.plot.zooms || first === last) return;
    const width = Math.min(Math.max(span, 2), last - first);
    const min = clamp(centre - width / 2, first, last - width);
    this.drawn?.setScale("x", { min, max: min + width });
  }

  private press(event: KeyboardEvent): void {
    const [xs] = this.plot.data;
    const { min, max } = { min: 0, max: 0, ...this.drawn?.scales.x };
    const [first, last] = this.drawn?.series[0].idxs ?? [0, xs.length - 1];
    const at = this.current ?? last;
    const stride = Math.ceil((last - first) / 10);
    const move = (index: number) => () => {
      this.current = clamp(index, 0, xs.length - 1);
      const x = xs[this.current];
      if (x < min || x > max) this.show(x, max - min);
      this.point();
    };
    const actions: Record<string, () => void> = {
      ArrowLeft: move(at - 1),
      ArrowRight: move(at + 1),
      PageUp: move(at - stride),
      PageDown: move(at + stride),
      Home: move(0),
      End: move(xs.length - 1),
      "+": () => this.show(xs[at], (max - min) / 2),
      "=": () => this.show(xs[at], (max - min) / 2),
      "-": () => this.show(xs[at], (max - min) * 2),
      "0": () => this.show(xs[at], Number.POSITIVE_INFINITY),
    };
    if (!(event.key in actions) || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    actions[event.key]();
  }
}
