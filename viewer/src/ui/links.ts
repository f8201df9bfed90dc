// Lines of the side panel that lead to a node or a tensor, and the wording of costs.
import { groupBy } from "../collections";
import type { Size, Tensor } from "../data";
import { type Child, html } from "../dom";
import { census } from "../model/costs";
import type { Mode, Session } from "../session";
import { counted, duration, grouped, listed, operatorName, percent, scaled } from "../text";
import { row, rows, stackedRow, tail } from "./widgets";

/** Fewer members of a family than this are listed one by one, and so are its kinds of tensor. */
const FEW = 4;

export function typeText(session: Session, tensor: Tensor): string {
  return [tensor.type, session.sizes.shape(tensor), tensor.layout].filter(Boolean).join(" ");
}

export function nodeRows(session: Session, ids: number[], mode: Mode = session.mode): Child[] {
  return rows(ids, (id) => {
    const { name, op, kind } = session.graphOf(mode).nodes[id];
    return row(name || op, kind ?? operatorName(op), () => session.goToNode(id, mode));
  });
}

export function tensorRow(session: Session, id: number, name = session.graph.tensors[id].name): HTMLElement {
  const tensor = session.graph.tensors[id];
  const remark = listed(typeText(session, tensor), !tensor.parameters && tensor.elements);
  return stackedRow(name || "unnamed", remark, () => session.goTo({ kind: "tensors", tensors: [id] }));
}

export interface NamedTensor {
  tensor: number;
  name: string;
}

/** The tensors of input or output nodes. */
export function endsOf({ graph }: Session, ids: number[]): NamedTensor[] {
  return ids
    .map((id) => graph.nodes[id])
    .map(({ name, inputs, outputs }) => ({ tensor: [...inputs, ...outputs][0], name }));
}

/** A family of inputs or outputs, such as a cache, has one row that leads to its members. */
export function foldedRows(session: Session, list: NamedTensor[]): Child[] {
  const { graph } = session;
  const endOf = (tensor: number) =>
    [graph.producer[tensor] ?? [], graph.consumers[tensor]].flat().find((id) => graph.nodes[id].kind);
  const familyOf = (named: NamedTensor) => {
    const block = session.tree.leaves[endOf(named.tensor) ?? -1]?.parent;
    return block?.kind === "family" ? block : named;
  };
  return rows([...groupBy(list, familyOf)], ([family, members]) => {
    if (!("kind" in family) || members.length < FEW) {
      return html("div", {}, ...members.map(({ tensor, name }) => tensorRow(session, tensor, name)));
    }
    const byType = groupBy(members, ({ tensor }) => typeText(session, graph.tensors[tensor]));
    const types = [...byType].map(([type, alike]) => `${grouped(alike.length)} × ${type}`);
    const remark = types.length >= FEW ? counted(members.length, "tensor") : types.join("\n");
    return stackedRow(family.name, remark, () => session.goTo(family));
  });
}

/** The amount at the assumed sizes, with its formula if it has one. */
export function flopsText(session: Session, flops: Size = 0): Child {
  const amount = session.sizes.amount(flops);
  if (typeof flops === "number") return amount > 0 && scaled(amount);
  const formula = html("code", {}, session.sizes.formula(flops));
  return html("span", {}, !Number.isNaN(amount) && scaled(amount), formula);
}

export function timeText(session: Session, seconds = 0): Child {
  return seconds > 0 && `${duration(seconds)} (${percent(seconds / session.totalSeconds)})`;
}

export function censusBars(session: Session, ids: number[]): Child[] {
  const counts = census(ids, session.graph);
  return rows(counts, ([op, count]) => {
    const bar = html("i", { style: `width:${(100 * count) / counts[0][1]}%` });
    return html(
      "div",
      { class: "tally" },
      tail(operatorName(op), op),
      html("span", {}, bar),
      html("small", {}, grouped(count)),
    );
  });
}
