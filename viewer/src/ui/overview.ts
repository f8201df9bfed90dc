// What the side panel says about the model as a whole.
import type { Page } from "../data";
import { type Child, html } from "../dom";
import type { Session } from "../session";
import { censusBars, endsOf, foldedRows, nodeRows } from "./links";
import { breakable, facts, rows, section, stackedRow, warning } from "./widgets";

const KEYS = [
  ["/", "Search"],
  ["↑ ↓ ← →", "Move between nodes"],
  ["Enter", "Fold or unfold a block"],
  ["Backspace", "Fold the block around"],
  ["+ − 0", "Zoom in, out, to fit"],
  ["Tab", "On to the table and this panel"],
  ["Ctrl + scroll", "Zoom at the pointer"],
];

const COLOURS = [
  ["linear", "Products"],
  ["activation", "Activations"],
  ["norm", "Normalization"],
  ["pool", "Pools, reductions"],
  ["arithmetic", "Arithmetic"],
  ["shape", "Moving data"],
  ["control", "Control flow"],
  ["precomputed", "Known in advance"],
];

function ends(session: Session, kind: "input" | "output"): Child[] {
  const ids = session.graph.nodes.flatMap((node, id) =>
    node.kind === kind && node.body === undefined ? id : [],
  );
  return foldedRows(session, endsOf(session, ids));
}

/** Those that the outputs' shapes have come first. */
function dataSizesOf({ page, graph, sizes }: Session): Page["dataSizes"] {
  const outputs = graph.nodes.filter((node) => node.kind === "output");
  const shapes = outputs.map(({ inputs }) => sizes.shape(graph.tensors[inputs[0]])).join();
  const words = new Set(shapes.split(/\W+/));
  return page.dataSizes.toSorted(([a], [b]) => Number(words.has(b)) - Number(words.has(a)));
}

export function overview(session: Session): Child[] {
  const { page, graph } = session;
  const constraints = rows(page.constraints, ({ formula, cause, node }) =>
    stackedRow(
      page.formulas[formula].text,
      cause,
      () => node !== undefined && session.goToNode(node, "written"),
    ),
  );
  const dataSizes = rows(dataSizesOf(session), ([symbol, source]) =>
    html("p", { class: "term" }, html("bdi", {}, symbol), html("small", {}, breakable(source))),
  );
  const legend = COLOURS.map(([family, meaning]) =>
    html("span", { style: `--swatch:var(--${family})` }, meaning),
  );
  const keys = KEYS.flatMap(([key, effect]) => [
    html("dt", {}, html("kbd", {}, key)),
    html("dd", {}, effect),
  ]);
  return [
    section(
      "Cannot run",
      ...rows(page.problems, warning),
      ...nodeRows(
        session,
        graph.order.filter((id) => graph.nodes[id].problem),
      ),
    ),
    section("Inputs", ...ends(session, "input")),
    section("Outputs", ...ends(session, "output")),
    section("Constraints", ...constraints),
    section("Sizes that depend on data", ...dataSizes),
    section("File", facts(...page.properties)),
    section("Operators", ...censusBars(session, graph.order)),
    section("Colours", html("div", { class: "legend" }, ...legend)),
    section("Keys", html("dl", {}, ...keys)),
  ];
}
