// Which part of a block to show, if it is too large for the screen.
import { best, clamp } from "../collections";
import type { Extent } from "../layout/frame";
import { type Box, overlap, type Scene } from "../layout/scene";

/** More cards than this are not weighed against each other. */
const MAX_CARDS = 200;

/** The top of a frame or of the scene, no larger than `room`, with one of its first cards and many of the next. */
export function openingOf(frame: Box, scene: Scene, room: Extent): Box {
  const top = { ...frame, height: Math.min(frame.height, room.height) };
  if (frame.width <= room.width) return top;

  const cards = [...scene.boxes.values()].filter((box) => box.kind === "card" && overlap(box, top));
  const first = cards.sort((a, b) => a.y - b.y || a.x - b.x).slice(0, MAX_CARDS);
  const windowAround = (card: Box): Box => {
    const x = clamp(card.x + card.width / 2 - room.width / 2, frame.x, frame.x + frame.width - room.width);
    return { ...top, x, width: room.width };
  };
  const holds = (window: Box, card: Box) =>
    window.x <= card.x && card.x + card.width <= window.x + window.width;
  const topRow = first.filter((card) => card.y === first[0].y);
  const windows = first.map(windowAround).filter((window) => topRow.some((card) => holds(window, card)));
  const fullest = best(windows, (window) => -first.filter((card) => holds(window, card)).length);
  return fullest ?? windowAround(first.at(0) ?? top);
}
