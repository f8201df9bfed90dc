import { best } from "../collections";
import type { Box } from "../layout/scene";
import type { Item } from "../model/tree";
import type { Session } from "../session";

type Direction = "up" | "down" | "left" | "right";

/** Up and down follow wires, and left and right go to the nearest card on that side. */
function neighbour(session: Session, direction: Direction): Item | undefined {
  const { painter, camera } = session.canvas;
  if (!painter) return undefined;
  const { boxes, wires } = painter.scene;
  const cards = [...boxes.values()].filter((box) => box.kind === "card");
  const middle = (box: Box) => box.x + box.width / 2;
  const here = session.selectedItem && boxes.get(session.selectedItem);
  if (!here) {
    const view = camera.visible;
    return best(cards, (card) => Math.hypot(middle(card) - middle(view), 4 * (card.y - view.y)))?.item;
  }

  const inside = new Set(here.item.nodes);
  const within = (item: Item) => inside.has(item.nodes[0]);
  const wired = new Set(
    direction === "up"
      ? wires.filter((wire) => wire.targets.some(within)).map((wire) => wire.source)
      : wires.filter((wire) => within(wire.source)).flatMap((wire) => wire.targets),
  );
  // An open stack has wires of its own.
  const candidates = [...boxes.values()].filter((card) => {
    if (card.kind === "frame") return direction === "up" && wired.has(card.item) && !within(card.item);
    if (direction === "left") return middle(card) < here.x;
    if (direction === "right") return middle(card) > here.x + here.width;
    // Going down from an open block enters it.
    return direction === "down" && here.kind === "frame"
      ? within(card.item)
      : wired.has(card.item) && !within(card.item);
  });
  return best(candidates, (card) => Math.hypot(middle(card) - middle(here), 4 * (card.y - here.y)))?.item;
}

/** What has keys of its own. Esc leads from there back to the drawing. */
const BESIDE = ".details, .profile";

function takes(focused: HTMLElement, key: string): boolean {
  if (focused instanceof HTMLInputElement) return true;
  if (focused.closest(BESIDE)) return key !== "/" && key !== "Escape";
  return focused instanceof HTMLButtonElement && key === "Enter";
}

export function listenToKeys(session: Session, search: () => void): void {
  const { camera } = session.canvas;
  const move = (direction: Direction) => () => {
    const item = neighbour(session, direction);
    if (item) session.goTo(item);
  };
  const actions: Record<string, () => void> = {
    "/": search,
    ArrowUp: move("up"),
    ArrowDown: move("down"),
    ArrowLeft: move("left"),
    ArrowRight: move("right"),
    PageUp: () => camera.pan(0, 0.8 * camera.screen.height),
    PageDown: () => camera.pan(0, -0.8 * camera.screen.height),
    Enter: () => session.selectedItem && session.toggle(session.selectedItem),
    Backspace: async () => {
      const block = session.selectedItem?.parent;
      if (!block?.parent) return;
      await session.toggle(block);
      await session.goTo(block);
    },
    Escape: () => {
      if (!document.activeElement?.closest(BESIDE)) session.select();
      session.canvas.focus();
    },
    "+": () => camera.zoom(1.25),
    "=": () => camera.zoom(1.25),
    "-": () => camera.zoom(0.8),
    "0": () => camera.fit(),
  };
  document.addEventListener("keydown", (event) => {
    const { target, key } = event;
    const command = event.ctrlKey || event.metaKey;
    // The browser's own search would see only the nodes that are on the screen.
    const action = command ? key === "f" && search : !event.altKey && actions[key];
    const isTaken = event.defaultPrevented || (!command && takes(target as HTMLElement, key));
    if (!action || isTaken || !session.canvas.element.offsetParent) return;
    event.preventDefault();
    action();
  });
}
