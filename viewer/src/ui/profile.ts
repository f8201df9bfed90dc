// The table of measured times, under the drawing.
import { greatest } from "../collections";
import type { Node } from "../data";
import { fill, html } from "../dom";
import { fusedText } from "../model/steps";
import type { Session } from "../session";
import { duration, grouped, percent } from "../text";
import { moveFocus, tail } from "./widgets";

const MAX_ROWS = 1000;

interface Step {
  id: number;
  /** Its place in the run, from 1. */
  place: number;
  node: Node;
  seconds: number;
  /** In GFLOP/s. */
  speed: number;
  /** The operators that were fused into it. */
  operators: string;
}

interface Column {
  title: string;
  key(step: Step): number | string;
  cell(step: Step): string | HTMLElement;
  /** Amounts are sorted with the largest first. */
  amount?: boolean;
}

function stepsOf({ page, sizes }: Session): Step[] {
  const timed = (page.run?.nodes ?? []).flatMap((node, id) =>
    node.seconds ? { id, node, seconds: node.seconds } : [],
  );
  return timed.map(({ id, node, seconds }, index) => ({
    id,
    place: index + 1,
    node,
    seconds,
    // A step in a loop has run many times.
    speed: node.body === undefined ? sizes.amount(node.flops) / seconds / 1e9 || 0 : 0,
    operators: fusedText(node, page.written.nodes),
  }));
}

/** The column that the table is sorted by at first. */
const TIME: Column = {
  title: "Time",
  amount: true,
  key: (step) => step.seconds,
  cell: (step) => duration(step.seconds),
};

function columnsFor(steps: Step[], total: number): Column[] {
  const slowest = greatest(steps.map((step) => step.seconds));
  const text = (title: string, key: (step: Step) => string) => ({
    title,
    key,
    cell: (step: Step) => tail(key(step)),
  });
  const share = ({ seconds }: Step) =>
    html(
      "span",
      { class: "share" },
      html("i", { style: `width:${(64 * seconds) / slowest}px` }),
      percent(seconds / total),
    );
  return [
    { title: "Step", key: (step) => step.place, cell: (step) => grouped(step.place) },
    text("Node", (step) => step.node.name),
    text("Operators", (step) => step.operators),
    text("Kernel", (step) => step.node.op),
    {
      title: "GFLOP/s",
      amount: true,
      key: (step) => step.speed,
      cell: ({ speed }) => (speed ? speed.toFixed(1) : ""),
    },
    TIME,
    { title: "Share", amount: true, key: (step) => step.seconds, cell: share },
  ];
}

export function profileTable(session: Session): HTMLElement {
  const steps = stepsOf(session);
  const columns = columnsFor(steps, session.totalSeconds);
  const body = html("tbody", {
    keydown: (event) => moveFocus(event as KeyboardEvent, [...shown.values()]),
    // Tab stops at one row only: the last that had the focus.
    focusin: (event) => {
      for (const line of shown.values()) line.tabIndex = line === event.target ? 0 : -1;
    },
  });
  const shown = new Map<Step, HTMLElement>();

  const highlight = () => {
    const item = session.selectedItem;
    const chosen = new Set(item?.nodes);
    for (const [step, line] of shown) {
      const ids = session.mode === "run" ? [step.id] : (step.node.origins ?? []);
      line.ariaSelected = String(ids.some((id) => chosen.has(id)));
    }
  };
  const visit = ({ id, node }: Step) => {
    const origin = session.mode === "written" ? node.origins?.[0] : undefined;
    session.goToNode(origin ?? id, origin === undefined ? "run" : "written");
  };
  const sortBy = (index: number) => {
    const { key, amount } = columns[index];
    const before = heads[index].ariaSort;
    const descending = before ? before === "ascending" : amount;
    for (const head of heads) head.ariaSort = null;
    heads[index].ariaSort = descending ? "descending" : "ascending";
    const sorted = steps.toSorted(
      (a, b) => (key(a) < key(b) ? -1 : Number(key(a) > key(b))) * (descending ? -1 : 1),
    );
    shown.clear();
    for (const step of sorted.slice(0, MAX_ROWS)) {
      const cells = columns.map((column) =>
        html("td", { class: column.amount ? "amount" : undefined }, column.cell(step)),
      );
      const keydown = (event: Event) => (event as KeyboardEvent).key === "Enter" && visit(step);
      shown.set(
        step,
        html("tr", { tabindex: shown.size ? -1 : 0, click: () => visit(step), keydown }, ...cells),
      );
    }
    fill(body, ...shown.values());
    highlight();
  };
  const heads = columns.map(({ title, amount }, index) =>
    html(
      "th",
      { class: amount ? "amount" : undefined },
      html("button", { click: () => sortBy(index) }, title),
    ),
  );
  sortBy(columns.indexOf(TIME));
  session.watch(highlight);

  const cut =
    steps.length > MAX_ROWS
      ? ` The first ${grouped(MAX_ROWS)} of ${grouped(steps.length)} steps are listed.`
      : "";
  return html(
    "details",
    { class: "profile", open: "" },
    html(
      "summary",
      {},
      html("b", {}, duration(session.totalSeconds)),
      html("small", {}, `${session.page.profile}.${cut}`),
    ),
    html("div", {}, html("table", {}, html("thead", {}, html("tr", {}, ...heads)), body)),
  );
}
