import { type Child, fill, html } from "../dom";
import type { Session } from "../session";
import { blockDetails, familyDetails, nodeDetails, tensorDetails } from "./details";
import { overview } from "./overview";
import { totals } from "./totals";
import { moveFocus } from "./widgets";

function contents(session: Session): Child[] {
  const { selection } = session;
  if (!selection) return overview(session);
  if (selection.kind === "tensors") return tensorDetails(session, selection.tensors);
  if (selection.kind === "family") return familyDetails(session, selection);
  return selection.kind === "node" ? nodeDetails(session, selection) : blockDetails(session, selection);
}

export function panel(session: Session): HTMLElement {
  const stops = () => [...details.querySelectorAll<HTMLElement>(".row, .plot")];
  const keydown = (event: Event) => moveFocus(event as KeyboardEvent, stops());
  const details: HTMLElement = html("div", {
    class: "details",
    tabindex: 0,
    role: "region",
    "aria-label": "Details",
    keydown,
  });
  let shown = session.selection;
  session.watch(() => {
    const top = shown === session.selection ? details.scrollTop : 0;
    const hasFocus = details.contains(document.activeElement);
    const hasKeys = details.matches(":focus-visible, :has(:focus-visible)");
    shown = session.selection;
    fill(details, ...contents(session));
    details.scrollTop = top;
    // After a click the keys go on steering the drawing. After a key they stay here.
    if (hasFocus) (hasKeys ? details : session.canvas).focus();
  });
  return html("aside", {}, totals(session), details);
}
