import { clamp } from "../collections";
import { fill, html } from "../dom";
import { blocksIn } from "../model/tree";
import type { Session } from "../session";
import { counted, operatorName } from "../text";
import { breakable, icon, note } from "./widgets";

/** Results are listed this many at a time, as the user nears the end. */
const BATCH = 50;

interface Match {
  name: string;
  remark: string;
  /** With its domain. */
  op?: string;
  go(): void;
}

/** Whatever has all of the words in its name or its kind. A whole name comes first. */
function find(session: Session, query: string): Match[] {
  const { graph, tree } = session;
  const nodeNames = new Set(graph.nodes.map((node) => node.name));
  const everything: Match[] = [
    ...blocksIn(tree.root)
      .filter((block) => block.kind !== "part" && block.kind !== "rest")
      .map((block) => ({ name: block.name, remark: "block", go: () => session.goTo(block) })),
    ...graph.nodes.map(({ name, op, kind }, id) => ({
      name,
      remark: kind ?? operatorName(op),
      op,
      go: () => session.goToNode(id),
    })),
    ...graph.tensors.flatMap(({ name, parameters }, id) => {
      const go = () => session.goTo({ kind: "tensors", tensors: [id] });
      return name && !nodeNames.has(name) ? { name, remark: parameters ? "weights" : "tensor", go } : [];
    }),
  ];
  const words = query.split(/\s+/);
  const matches = everything.filter(({ name, remark, op = "" }) => {
    const text = `${name} ${remark} ${op}`.toLowerCase();
    return words.every((word) => text.includes(word));
  });
  const inexact = (match: Match) => Number(match.name.toLowerCase() !== query);
  return matches.sort((a, b) => inexact(a) - inexact(b));
}

export class Search {
  private readonly field = html("input", {
    type: "search",
    placeholder: "Search nodes and tensors",
    "aria-label": "Search",
    autocomplete: "off",
    spellcheck: false,
    input: () => this.update(),
    focus: () => this.update(),
    keydown: (event) => this.press(event as KeyboardEvent),
  });
  // Pressing a result must not take the focus from the field, which would close the list before the click.
  private readonly list = html("div", {
    role: "listbox",
    tabindex: -1,
    mousedown: (event) => event.preventDefault(),
    scroll: () =>
      this.list.scrollTop + 2 * this.list.clientHeight > this.list.scrollHeight && this.listMore(),
  });
  readonly element = html(
    "div",
    { class: "search" },
    icon("search"),
    this.field,
    html("kbd", {}, "/"),
    this.list,
  );
  private matches: Match[] = [];
  private options: HTMLElement[] = [];
  private current = 0;

  constructor(private readonly session: Session) {}

  focus(): void {
    this.field.focus();
    this.field.select();
  }

  private update(): void {
    const query = this.field.value.trim().toLowerCase();
    this.matches = query ? find(this.session, query) : [];
    this.options = [];
    const count = this.matches.length;
    fill(this.list, !!query && note(count ? counted(count, "result") : "Nothing found"));
    this.highlight(0);
  }

  private listMore(): void {
    const next = this.matches
      .slice(this.options.length, this.options.length + BATCH)
      .map((match) =>
        html(
          "div",
          { class: "row", role: "option", click: () => this.choose(match) },
          breakable(match.name),
          html("small", {}, match.remark),
        ),
      );
    this.options.push(...next);
    this.list.append(...next);
  }

  private highlight(index: number): void {
    this.options[this.current]?.removeAttribute("aria-selected");
    this.current = clamp(index, 0, this.matches.length - 1);
    if (this.current >= this.options.length) this.listMore();
    this.options[this.current]?.setAttribute("aria-selected", "true");
    this.options[this.current]?.scrollIntoView({ block: "nearest" });
  }

  private choose(match?: Match): void {
    match?.go();
    if (match) this.session.canvas.focus();
  }

  private press(event: KeyboardEvent): void {
    const actions: Record<string, () => void> = {
      ArrowDown: () => this.highlight(this.current + 1),
      ArrowUp: () => this.highlight(this.current - 1),
      PageDown: () => this.highlight(this.current + 10),
      PageUp: () => this.highlight(this.current - 10),
      Enter: () => this.choose(this.matches[this.current]),
      Escape: () => this.session.canvas.focus(),
    };
    if (!(event.key in actions)) return;
    event.preventDefault();
    actions[event.key]();
  }
}
