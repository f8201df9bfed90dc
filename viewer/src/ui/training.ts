// A UI log's scalars and histograms.
import type { Curve, HistogramSeries, Page } from "../data";
import { type Child, fill, html } from "../dom";
import { counted, grouped } from "../text";
import { Chart } from "./chart";
import { curvePlot, histogramPlot } from "./plots";
import { note, segmented } from "./widgets";

interface Figure {
  element: HTMLElement;
  redraw(): void;
}

function figure(name: string, ...contents: Child[]): HTMLElement {
  return html("figure", { "data-name": name }, html("figcaption", {}, html("bdi", {}, name)), ...contents);
}

/** What a logarithmic scale cannot show of a curve. */
function unshown({ values }: Curve): string {
  const count = values.filter((value) => value !== null && value <= 0).length;
  if (!count) return "";
  if (!values.some((value) => value !== null && value > 0))
    return "No value is above zero, so this scale stays linear.";
  return `The logarithmic scale leaves out ${counted(count, "value")} of zero or less.`;
}

function curveFigure(curve: Curve, isLogarithmic: () => boolean): Figure {
  const { name, values, omitted } = curve;
  const chart = new Chart(name, 200, () => curvePlot(curve, isLogarithmic()));
  const remark = html("div");
  const thinned = omitted
    ? `Thinned to ${grouped(values.length)} of ${counted(values.length + omitted, "point")}.`
    : "";
  const redraw = () => {
    chart.redraw();
    fill(remark, isLogarithmic() && note(unshown(curve)));
  };
  return { element: figure(name, chart.element, remark, note(thinned)), redraw };
}

function histogramFigure({ name, histograms }: HistogramSeries): Figure {
  const last = histograms.length - 1;
  const caption = html("span");
  const slider = html("input", { type: "range", max: last, value: last, input: () => redraw() });
  const chart = new Chart(name, 176, () => histogramPlot(histograms[slider.valueAsNumber]));
  const redraw = () => {
    chart.redraw();
    fill(caption, `Iteration ${grouped(histograms[slider.valueAsNumber].iteration)}`);
  };
  redraw();
  return {
    element: figure(name, chart.element, html("label", { class: "slider" }, caption, last > 0 && slider)),
    redraw,
  };
}

export class Training {
  readonly element: HTMLElement;
  private readonly figures: Figure[];
  private logarithmic = false;

  constructor(page: Page) {
    const curves = page.curves.map((curve) => curveFigure(curve, () => this.logarithmic));
    const histograms = page.histograms.map(histogramFigure);
    this.figures = [...curves, ...histograms];
    const scales: [boolean, string][] = [
      [false, "Linear"],
      [true, "Logarithmic"],
    ];
    const scale = segmented(scales, (logarithmic) => {
      this.logarithmic = logarithmic;
      scale.choose(logarithmic);
      for (const curve of curves) curve.redraw();
    });
    scale.choose(this.logarithmic);
    const grid = (figures: Figure[]) =>
      html("div", { class: "figures" }, ...figures.map(({ element }) => element));
    const hint = html("small", {}, "Drag or + − to zoom, double-click or 0 for all, ← → to read");
    this.element = html(
      "div",
      { class: "training" },
      curves.length > 0 && html("header", {}, html("h2", {}, "Scalars"), hint, scale.element),
      grid(curves),
      histograms.length > 0 && html("header", {}, html("h2", {}, "Histograms")),
      grid(histograms),
    );
  }

  redraw(): void {
    for (const figure of this.figures) figure.redraw();
  }
}
