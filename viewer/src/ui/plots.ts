// What the charts of curves and of histograms show.
import type uPlot from "uplot";
import type { Curve, Histogram } from "../data";
import { colour } from "../dom";
import { grouped, real, scaled } from "../text";
import type { Plot } from "./chart";

const FONT = '11px Inter, system-ui, "Segoe UI", Helvetica, Arial, sans-serif';

function axis(options: uPlot.Axis): uPlot.Axis {
  const grid = { stroke: () => colour("rule"), width: 1 };
  return { stroke: () => colour("faint"), font: FONT, grid, ticks: { show: false }, gap: 4, ...options };
}

/** Logarithmic axes pass null for the marks that have no label. */
function labelled(format: (value: number) => string): uPlot.Axis.Values {
  return (_, marks) => marks.map((mark) => (mark === null ? "" : format(mark)));
}

const WHOLE_STEPS = Array.from({ length: 10 }, (_, power) =>
  [1, 2, 5].map((digit) => digit * 10 ** power),
).flat();

export function curvePlot({ iterations, values }: Curve, wantsLogarithm: boolean): Plot {
  const isPositive = (value: number | null) => value !== null && value > 0;
  const logarithmic = wantsLogarithm && values.some(isPositive);
  const shown = logarithmic ? values.map((value) => (isPositive(value) ? value : null)) : values;
  // Left to itself, the chart would put a curve of zeros on a scale up to 100.
  const y: uPlot.Scale = values.some(Boolean) ? { distr: logarithmic ? 3 : 1 } : { range: [-1, 1] };
  const stroke = () => colour("accent");
  const options = {
    scales: { x: { time: false }, y },
    axes: [
      axis({ size: 24, space: 64, incrs: WHOLE_STEPS, values: labelled(grouped) }),
      axis({ size: 56, values: labelled(real) }),
    ],
    series: [{}, { stroke, width: 1.5, points: { fill: stroke, size: 4, space: 10 } }],
    cursor: { y: false },
    padding: [8, 24, 0, 0] as uPlot.Padding,
  };
  const describe = (index = values.length - 1) => {
    const value = values[index];
    return `${value === null ? "Not finite" : real(value)} at iteration ${grouped(iterations[index])}`;
  };
  return { options, data: [iterations, shown], describe, zooms: true };
}

export function histogramPlot({ counts, ranges, labels }: Omit<Histogram, "iteration">): Plot {
  const bins = ranges ?? counts.map((_, bin) => [bin - 0.5, bin + 0.5]);
  const nameOf = (bin: number) =>
    ranges ? ranges[bin].map(real).join(" to ") : (labels?.[bin] ?? `Bin ${bin}`);
  // The library's own bars are all of one width.
  const bars = (plot: uPlot) => {
    const fill = new Path2D();
    const base = plot.valToPos(0, "y", true);
    bins.forEach((bounds, bin) => {
      const [left, right] = bounds.map((bound) => Math.round(plot.valToPos(bound, "x", true)));
      fill.rect(left, base, Math.max(1, right - left - 1), plot.valToPos(counts[bin], "y", true) - base);
    });
    return { fill };
  };
  const dataIdx = (_: uPlot, __: number, nearest: number, x: number) => {
    const bin = bins.findIndex(([low, high]) => low <= x && x < high);
    return bin < 0 ? nearest : bin;
  };
  const binAxis = labelled((mark) => (Number.isInteger(mark) ? (labels?.[mark] ?? String(mark)) : ""));
  const options: Plot["options"] = {
    scales: {
      x: { time: false, range: () => [bins[0][0], bins[bins.length - 1][1]] },
      y: { range: (_, __, most) => [0, most || 1] },
    },
    axes: [
      axis({ size: 22, space: 64, values: ranges ? labelled(real) : binAxis, grid: { show: false } }),
      axis({ size: 42, space: 26, values: labelled((mark) => scaled(mark)) }),
    ],
    series: [{}, { fill: () => colour("accent"), width: 0, paths: bars, points: { show: false } }],
    cursor: { y: false, points: { show: false }, drag: { x: false }, dataIdx },
  };
  const centres = bins.map(([low, high]) => (low + high) / 2);
  const describe = (bin?: number) => (bin === undefined ? "" : `${nameOf(bin)}: ${grouped(counts[bin])}`);
  return { options, data: [centres, counts], describe };
}
