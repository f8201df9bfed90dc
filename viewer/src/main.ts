import type { Page } from "./data";
import { html } from "./dom";
import { type Mode, Session } from "./session";
import { visible } from "./text";
import { listenToKeys } from "./ui/keys";
import { panel } from "./ui/panel";
import { profileTable } from "./ui/profile";
import { Search } from "./ui/search";
import { applyTheme, switchTheme } from "./ui/theme";
import { Training } from "./ui/training";
import { iconButton, segmented } from "./ui/widgets";

function exportPicture({ canvas, page }: Session): void {
  if (!canvas.painter) return;
  const href = URL.createObjectURL(new Blob([canvas.painter.toFile()], { type: "image/svg+xml" }));
  html("a", { href, download: `${page.title.replace(/\.\w+$/, "")}.svg` }).click();
  URL.revokeObjectURL(href);
}

function tools(session: Session): HTMLElement {
  const { camera } = session.canvas;
  return html(
    "div",
    { class: "tools floating" },
    iconButton("plus", "Zoom in (+)", () => camera.zoom(1.25)),
    iconButton("minus", "Zoom out (−)", () => camera.zoom(0.8)),
    iconButton("fit", "Fit to the window (0)", () => camera.fit()),
    html("hr"),
    iconButton("unfold", "Unfold all", () => session.setAllOpen(true)),
    iconButton("fold", "Fold all", () => session.setAllOpen(false)),
  );
}

function modeSwitch(session: Session): HTMLElement {
  const modes: [Mode, string][] = [
    ["written", "As written"],
    ["run", "As run"],
  ];
  const { element, choose } = segmented(modes, (mode) => session.setMode(mode));
  session.watch(() => choose(session.mode));
  return element;
}

function tabSwitch(graph: HTMLElement, training: Training): HTMLElement {
  const tabs: [HTMLElement, string][] = [
    [graph, "Graph"],
    [training.element, "Training"],
  ];
  const show = (shown: HTMLElement) => {
    for (const [tab] of tabs) tab.hidden = tab !== shown;
    choose(shown);
  };
  const { element, choose } = segmented(tabs, show);
  show(graph);
  return element;
}

/** The browser gets a turn between the long steps that a large graph needs. */
async function prepare(session: Session): Promise<void> {
  const steps = [
    () => session.graphOf("written"),
    () => session.treeOf("written"),
    () => session.page.run && session.graphOf("run"),
  ];
  for (const step of steps) {
    await new Promise((resume) => setTimeout(resume));
    step();
  }
}

async function start(page: Page): Promise<void> {
  applyTheme();
  document.title = `${visible(page.title)} – Axil`;

  const session = new Session(page);
  await prepare(session);
  // The worker lays the graph out while the rest of the page is built.
  session.redraw();
  const [search, training] = [new Search(session), new Training(page)];
  const trained = page.curves.length + page.histograms.length > 0;
  const recolour = () => {
    switchTheme();
    training.redraw();
    session.redraw();
  };
  session.canvas.element.append(tools(session));
  const stage = html(
    "div",
    { class: "stage" },
    session.canvas.element,
    !!page.profile && profileTable(session),
  );
  const graph = html("main", {}, stage, panel(session));
  const bar = html(
    "header",
    { class: "bar" },
    html(
      "div",
      { class: "heading" },
      html("h1", {}, html("bdi", {}, page.title)),
      html("small", {}, page.format),
    ),
    page.run && modeSwitch(session),
    trained && tabSwitch(graph, training),
    search.element,
    iconButton("download", "Export as SVG", () => exportPicture(session)),
    iconButton("theme", "Light or dark", recolour),
  );
  document.body.append(bar, graph, ...(trained ? [training.element] : []));
  listenToKeys(session, () => search.focus());
}

start(JSON.parse(document.getElementById("data")?.textContent ?? ""));
