// What the library tells the page. src/report/view/json.cc writes it, and leaves out whatever is empty.

export type Operator = "+" | "*" | "//" | "min" | "max" | "broadcast" | "==" | "<=" | "or";

export interface Formula {
  text: string;
  postfix: (number | { symbol: string } | Operator)[];
}

/** A number, or an index into `Page.formulas`. */
export type Size = number | { formula: number };

export interface Statistics {
  /** These are of the finite elements. */
  min: number;
  max: number;
  mean: number;
  deviation: number;
  zeros: number;
  notFinite: number;
  /** Counts in equal bins from `min` to `max`. */
  bins: number[];
}

export interface Tensor {
  name: string;
  type?: string;
  shape?: Size[];
  layout?: string;
  elementBytes?: number;
  label?: string;
  /** Its elements, if they are few and known ahead of time. */
  elements?: string;
  parameters?: number;
  statistics?: Statistics;
  /** It holds codes, and its statistics are of the values that they stand for. */
  quantized?: boolean;
  /** In the graph as run: what must have no gaps for its readers, if anything. */
  access?: "dense" | "rows";
}

export interface Node {
  /** An operator, unless it says otherwise. A constant only holds a tensor. */
  kind?: "input" | "output" | "constant";
  op: string;
  name: string;
  /** Indices of tensors. */
  inputs: number[];
  outputs: number[];
  /** Nodes that must run first, although it reads nothing of theirs. */
  after?: number[];
  /** The subgraph that it is in. */
  body?: number;
  attributes?: [name: string, value: string][];
  doc?: string;
  label?: string;
  problem?: string;
  flops?: Size;
  seconds?: number;
  /** Its results are known before the model runs. */
  precomputed?: boolean;
  /** In the graph as run: the written nodes that it stands for, the costliest first. */
  origins?: number[];
  /** Its result is a view of its first input. */
  view?: boolean;
  /** Of a Transpose. */
  order?: number[];
  /** Of a Slice. */
  axis?: number;
  step?: number;
  /** It makes its own results, so the planner cannot see past it. */
  dynamic?: boolean;
  /** The places of the inputs whose memory its result may take over. */
  overwrites?: number[];
}

export interface Body {
  name: string;
  holder: number;
  results: number[];
}

export interface Drawing {
  nodes: Node[];
  tensors: Tensor[];
  bodies: Body[];
}

export interface Constraint {
  /** Comes to 1 where it holds, and to 0 elsewhere. */
  formula: number;
  cause: string;
  node?: number;
  /** It only matters if a run enters that subgraph. */
  inBranch?: boolean;
}

export interface Curve {
  name: string;
  iterations: number[];
  /** Null where the value is not finite. */
  values: (number | null)[];
  /** How many points were thinned away. */
  omitted?: number;
}

export interface Histogram {
  iteration: number;
  counts: number[];
  /** One of these: the two ends of each bin, or its name. */
  ranges?: [number, number][];
  labels?: string[];
}

export interface HistogramSeries {
  name: string;
  histograms: Histogram[];
}

export interface Page {
  title: string;
  format: string;
  properties: [name: string, value: string][];
  problems: string[];
  formulas: Formula[];
  /** Those of the inputs, each with a size to reckon costs at until the user types one. */
  symbols: { name: string; sample?: number }[];
  constraints: Constraint[];
  /** The symbols that get their values during a run. */
  dataSizes: [symbol: string, source: string][];
  written: Drawing;
  run?: Drawing;
  parameters?: number;
  flops?: Size;
  /** As planned, if no size is open. */
  peakMemory?: number;
  /** How the times were measured, if they were. */
  profile?: string;
  curves: Curve[];
  histograms: HistogramSeries[];
}
