// What the side panel says about a selected node, block or tensor.
import { sum, unique } from "../collections";
import type { Node, Tensor } from "../data";
import { type Child, html } from "../dom";
import { totalsOf } from "../model/costs";
import { explanationOf } from "../model/steps";
import type { Block, Leaf } from "../model/tree";
import type { Session } from "../session";
import { grouped, operatorName, percent, real, scaled } from "../text";
import { Chart } from "./chart";
import { censusBars, endsOf, flopsText, foldedRows, nodeRows, tensorRow, timeText, typeText } from "./links";
import { histogramPlot } from "./plots";
import { breakable, facts, iconButton, note, rows, section, warning } from "./widgets";

const BLOCK_TITLES = {
  scope: "Scope",
  stack: "Stack",
  body: "Subgraph",
  family: "Family",
  part: "Part",
  rest: "Part",
};

function heading(session: Session, title: string, name: string): Child {
  const close = iconButton("close", "Back to the model (Esc)", () => session.select());
  return html("header", {}, html("h2", {}, html("bdi", {}, title)), close, html("p", {}, breakable(name)));
}

function tensorRows(session: Session, ids: number[]): Child[] {
  return rows(ids, (id) => tensorRow(session, id));
}

function statisticsOf({ name, type, statistics, quantized }: Tensor): Child[] {
  if (!statistics) return [];
  const { min, max, mean, deviation, zeros, notFinite, bins } = statistics;
  const count = sum(bins) + notFinite;
  const edge = (bin: number) => min + (max / bins.length - min / bins.length) * bin;
  const ranges = bins.map((_, bin): [number, number] => [edge(bin), edge(bin + 1)]);
  const finite = notFinite < count;
  return [
    quantized && note(`Of the ${grouped(count)} values that its codes stand for.`),
    !quantized && /^u?int[248]$/.test(type ?? "") && note("Of the integers as they are stored."),
    min < max &&
      new Chart(`Histogram of ${name}`, 104, () => histogramPlot({ counts: bins, ranges })).element,
    facts(
      ["Range", finite && `${real(min)} to ${real(max)}`],
      ["Mean", finite && real(mean)],
      ["Deviation", finite && real(deviation)],
      ["Zeros", zeros && `${grouped(zeros)} (${percent(zeros / count)})`],
    ),
    notFinite > 0 && warning(`${grouped(notFinite)} of its elements are NaN or infinite.`),
  ];
}

function originsOf(session: Session, { origins = [] }: Node): Child {
  const inOrder = origins.toSorted((a, b) => a - b);
  return section("Stands for", ...nodeRows(session, inOrder, "written"));
}

/** How a written node is run. */
function stepsOf(session: Session, id: number): Child {
  const { page, graph } = session;
  const node = graph.nodes[id];
  if (!page.run || node.kind) return undefined;
  const steps = session.stepsOf(id);
  const others = unique(steps.flatMap((step) => page.run?.nodes[step].origins ?? [])).filter(
    (other) => other !== id,
  );
  const absent = node.precomputed
    ? "Worked out ahead of time, from weights or sizes alone."
    : "No step of its own: it is absorbed by others, or the outputs do not need it.";
  return html(
    "div",
    {},
    section("Runs as", ...nodeRows(session, steps, "run"), !steps.length && note(absent)),
    section(
      "Fused with",
      ...nodeRows(
        session,
        others.sort((a, b) => a - b),
      ),
    ),
  );
}

export function nodeDetails(session: Session, leaf: Leaf): Child[] {
  const { graph, sizes, page } = session;
  const node = graph.nodes[leaf.id];
  const { parameters } = totalsOf(leaf, graph, sizes);
  const bytes = sizes.totalBytes(node.outputs.map((id) => graph.tensors[id]));
  const weights = graph.stored(node).filter((id) => graph.tensors[id].statistics);
  const blamed = session.mode === "run" ? (node.origins ?? []) : [leaf.id];
  const broken = sizes.broken.filter((constraint) => blamed.some((id) => id === constraint.node));
  const isData = (id: number) => !node.after?.includes(id);
  return [
    heading(
      session,
      node.kind ? `${node.kind[0].toUpperCase()}${node.kind.slice(1)}` : operatorName(node.op),
      node.name,
    ),
    warning(node.problem),
    ...broken.map(({ formula, cause }) => warning(`${cause}: ${page.formulas[formula].text}`)),
    note(node.label),
    note(session.mode === "run" ? explanationOf(node) : node.doc),
    facts(
      ["Domain", node.op.slice(0, -operatorName(node.op).length - 1)],
      ["Time", timeText(session, node.seconds)],
      ["FLOPs", flopsText(session, node.flops)],
      ["Parameters", parameters && grouped(parameters)],
      ["Result", node.view ? "A view, with no memory of its own" : bytes > 0 && scaled(bytes, "B")],
    ),
    section("Attributes", facts(...(node.attributes ?? []))),
    session.mode === "run" && originsOf(session, node),
    section("Inputs", ...tensorRows(session, node.inputs)),
    section("Outputs", ...tensorRows(session, node.outputs)),
    ...rows(unique(weights), (id) => {
      const title = html("h3", { class: "name" }, html("bdi", {}, graph.tensors[id].name || "Weights"));
      return html("section", {}, title, ...statisticsOf(graph.tensors[id]));
    }),
    section("Producers", ...nodeRows(session, graph.sources[leaf.id].filter(isData))),
    section("Consumers", ...nodeRows(session, unique(node.outputs.flatMap((id) => graph.consumers[id])))),
    section("Runs after", ...nodeRows(session, node.after ?? [])),
    session.mode === "written" && stepsOf(session, leaf.id),
  ];
}

export function blockDetails(session: Session, block: Block): Child[] {
  const { graph, sizes } = session;
  const { operators, parameters, flops, seconds } = totalsOf(block, graph, sizes);
  const inside = new Set(block.nodes);
  const named = (tensor: number) => ({ tensor, name: graph.tensors[tensor].name });
  const isOutside = (id?: number) => id !== undefined && !inside.has(id);
  const nodes = block.nodes.map((id) => graph.nodes[id]);
  const inputs = unique(nodes.flatMap((node) => node.inputs)).filter((id) => isOutside(graph.producer[id]));
  const outputs = nodes.flatMap((node) => node.outputs).filter((id) => graph.consumers[id].some(isOutside));
  return [
    heading(session, BLOCK_TITLES[block.kind], block.name),
    facts(
      ["Time", timeText(session, seconds)],
      ["Repeats", block.repeats && grouped(block.children.length)],
      ["Nodes", grouped(operators)],
      ["FLOPs", flops && scaled(flops)],
      ["Parameters", parameters && grouped(parameters)],
    ),
    section(
      "Cannot run",
      ...nodeRows(
        session,
        block.nodes.filter((id) => graph.nodes[id].problem),
      ),
    ),
    section("Inputs", ...foldedRows(session, inputs.map(named))),
    section("Outputs", ...foldedRows(session, outputs.map(named))),
    section("Operators", ...censusBars(session, block.nodes)),
  ];
}

export function familyDetails(session: Session, family: Block): Child[] {
  const title = session.graph.nodes[family.nodes[0]].kind === "input" ? "Inputs" : "Outputs";
  const members = rows(endsOf(session, family.nodes), ({ tensor, name }) => tensorRow(session, tensor, name));
  return [heading(session, title, family.name), ...members];
}

export function tensorDetails(session: Session, ids: number[]): Child[] {
  if (ids.length > 1) return [heading(session, "Tensors", ""), ...tensorRows(session, ids)];
  const { graph, sizes } = session;
  const [tensor, producer] = [graph.tensors[ids[0]], graph.producer[ids[0]]];
  const formula = `[${tensor.shape?.map((size) => sizes.formula(size)).join(", ")}]`;
  const bytes = sizes.bytes(tensor);
  return [
    heading(
      session,
      tensor.parameters ? "Weights" : producer === undefined ? "Constant" : "Tensor",
      tensor.name,
    ),
    note(tensor.label),
    facts(
      ["Type", typeText(session, tensor) || "Unknown"],
      ["Formula", tensor.shape && formula !== sizes.shape(tensor) && formula],
      ["Size", bytes > 0 && scaled(bytes, "B")],
      ["Value", tensor.elements],
    ),
    section("Statistics", ...statisticsOf(tensor)),
    section("Producer", ...nodeRows(session, producer === undefined ? [] : [producer])),
    section("Consumers", ...nodeRows(session, graph.consumers[ids[0]])),
  ];
}
