// The head of the side panel: a field for each symbol, what the model costs at those sizes, and what they break.
import { type Child, fill, html } from "../dom";
import { peakMemory } from "../model/memory";
import type { Session } from "../session";
import { grouped, scaled } from "../text";
import { rows } from "./widgets";

const LARGEST_SIZE = 2 ** 31 - 1;

function symbolFields(session: Session): Child {
  const update = () => {
    const typed = new Map<string, number>();
    for (const field of fields) {
      const text = field.value.trim();
      const valid = /^\d+$/.test(text) && Number(text) <= LARGEST_SIZE;
      field.ariaInvalid = String(text !== "" && !valid);
      if (valid) typed.set(session.page.symbols[fields.indexOf(field)].name, Number(text));
    }
    session.setSizes(typed);
  };
  const title = `A whole number up to ${grouped(LARGEST_SIZE)}`;
  const fields = session.page.symbols.map(({ sample }) =>
    html("input", { inputmode: "numeric", autocomplete: "off", placeholder: sample, title, input: update }),
  );
  const labels = session.page.symbols.map(({ name }, index) =>
    html("label", {}, html("bdi", { title: name }, name), fields[index]),
  );
  return labels.length > 0 && html("div", { class: "symbols" }, ...labels);
}

function tiles(session: Session): Child[] {
  const { page, sizes } = session;
  const tile = (name: string, value: string, title?: string) =>
    html(
      "div",
      { class: "tile", title },
      html("output", { "aria-label": name }, value),
      html("small", {}, name),
    );
  const whyUnknown = (amount: number) => {
    if (sizes.areRefused) return "The model cannot run at these sizes";
    return Number.isNaN(amount) ? "It depends on the data" : undefined;
  };
  const known = (amount: number, text: string) => (whyUnknown(amount) ? "–" : text);
  const flops = sizes.amount(page.flops);
  const memory = page.peakMemory ?? (page.run ? peakMemory(session.graphOf("run"), sizes) : Number.NaN);
  const nodes = session.graph.nodes.filter((node) => !node.kind).length;
  return [
    tile(session.mode === "run" ? "Steps" : "Nodes", grouped(nodes), "Without inputs, outputs and constants"),
    page.parameters !== undefined && tile("Parameters", scaled(page.parameters), grouped(page.parameters)),
    page.flops !== undefined &&
      tile("FLOPs", known(flops, scaled(flops)), whyUnknown(flops) ?? sizes.formula(page.flops)),
    page.run &&
      tile(
        "Memory",
        known(memory, scaled(memory, "B")),
        whyUnknown(memory) ?? `${grouped(memory)} bytes at its peak, for intermediate results and outputs`,
      ),
  ];
}

function breaches(session: Session): Child[] {
  return rows(session.sizes.broken.slice(0, 3), ({ formula, cause, node }) =>
    html(
      "button",
      { class: "warning", click: () => node !== undefined && session.goToNode(node, "written") },
      html("code", {}, session.page.formulas[formula].text),
      cause,
    ),
  );
}

export function totals(session: Session): HTMLElement {
  const [costs, broken] = [html("div", { class: "tiles" }), html("div", { role: "alert" })];
  let shown: unknown[] = [];
  session.watch(() => {
    if (shown[0] === session.sizes && shown[1] === session.mode) return;
    shown = [session.sizes, session.mode];
    fill(costs, ...tiles(session));
    fill(broken, ...breaches(session));
  });
  return html("div", { class: "totals" }, costs, symbolFields(session), broken);
}
