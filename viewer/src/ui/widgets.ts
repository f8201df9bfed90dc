// The small parts that the side panel and the bars are made of.
import { clamp } from "../collections";
import { type Child, html, svg } from "../dom";
import { grouped } from "../text";

/** Longer lists end in a button for the next ones. */
const MAX_ROWS = 200;

const ICONS = {
  fold: "M5 2.5l3 3 3-3M5 13.5l3-3 3 3",
  unfold: "M5 5.5l3-3 3 3M5 10.5l3 3 3-3",
  fit: "M2.5 6V2.5H6M10 2.5h3.5V6M13.5 10v3.5H10M6 13.5H2.5V10",
  plus: "M8 3v10M3 8h10",
  minus: "M3 8h10",
  close: "M4 4l8 8M12 4l-8 8",
  download: "M8 2v8M5 7l3 3 3-3M2.5 11v2.5h11V11",
  theme: "M13.5 9.3A5.7 5.7 0 016.7 2.5a5.7 5.7 0 106.8 6.8z",
  search: "M11 11l3 3M7 2.5a4.5 4.5 0 100 9 4.5 4.5 0 000-9z",
};

export function icon(name: keyof typeof ICONS): SVGElement {
  return svg(
    "svg",
    { class: "icon", viewBox: "0 0 16 16", "aria-hidden": true },
    svg("path", { d: ICONS[name] }),
  );
}

export function iconButton(name: keyof typeof ICONS, title: string, click: () => void): HTMLElement {
  return html("button", { class: "tool", title, "aria-label": title, click }, icon(name));
}

/** Buttons of which one is pressed. `choose` sets which, without calling back. */
export function segmented<T>(options: [value: T, label: string][], chosen: (value: T) => void) {
  const buttons = options.map(([value, label]) => html("button", { click: () => chosen(value) }, label));
  const choose = (current: T) => {
    for (const [index, [value]] of options.entries()) buttons[index].ariaPressed = String(value === current);
  };
  return { element: html("div", { class: "segmented", role: "group" }, ...buttons), choose };
}

/** Nothing if it would be empty. */
export function section(title: string, ...children: Child[]): Child {
  return children.some(Boolean) && html("section", {}, html("h3", {}, title), ...children);
}

/** Leaves out the facts that have no value. */
export function facts(...entries: [name: string, value: Child | 0][]): Child {
  const known = entries.flatMap(([name, value]) =>
    value ? [html("dt", {}, html("bdi", {}, name)), html("dd", {}, html("bdi", {}, value))] : [],
  );
  return known.length > 0 && html("dl", {}, ...known);
}

/** A long name wraps after its slashes and dots rather than within a word. */
export function breakable(name: string): HTMLElement {
  return html("bdi", {}, ...name.split(/(?<=[/.])(?=\D)/).flatMap((part) => [part, html("wbr")]));
}

/** A line that leads somewhere. */
export function row(name: string, remark: string, click: () => void): HTMLElement {
  return html("button", { class: "row", title: name, click }, breakable(name), html("small", {}, remark));
}

/** With its remark under its name. */
export function stackedRow(name: string, remark: string, click: () => void): HTMLElement {
  const line = row(name, remark, click);
  line.classList.add("stacked");
  return line;
}

export function rows<T>(items: T[], make: (item: T) => Child): Child[] {
  const rest = items.slice(MAX_ROWS);
  const more = row(`${grouped(rest.length)} more…`, "", () => {
    const next = html("div", {}, ...rows(rest, make));
    more.replaceWith(next);
    next.querySelector("button")?.focus();
  });
  return [...items.slice(0, MAX_ROWS).map(make), rest.length > 0 && more];
}

/** One line that loses its start if it is too long, since a name's end tells the most. */
export function tail(text: string, title = text): HTMLElement {
  return html("span", { class: "tail", title }, html("bdi", {}, text));
}

/** Lets the arrow keys, Home and End move the focus among `stops`. */
export function moveFocus(event: KeyboardEvent, stops: HTMLElement[]): void {
  const at = stops.indexOf(event.target as HTMLElement);
  const next = { ArrowDown: at + 1, ArrowUp: at - 1, Home: 0, End: stops.length - 1 }[event.key];
  if (next === undefined || event.defaultPrevented || !stops.length) return;
  event.preventDefault();
  stops[clamp(next, 0, stops.length - 1)].focus();
}

export function note(text?: string): Child {
  return Boolean(text) && html("p", { class: "note", dir: "auto" }, text);
}

export function warning(text?: string): Child {
  return Boolean(text) && html("p", { class: "warning" }, text);
}
