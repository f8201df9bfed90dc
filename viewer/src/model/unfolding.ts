// Which blocks are open when the page is first shown.
import { type Block, type Item, isFoldable, mainStack, type Tree } from "./tree";

/** About how many cards are shown at first, and how many at the most. */
const FIRST_CARDS = 48;
const MOST_CARDS = 260;
const CROWD = 12;

/** Opens whole levels while the picture stays small, so that blocks of one rank look alike. */
export function unfoldAtFirst({ root, graph }: Tree): void {
  // A small share of the graph should not fill the first screen.
  const crowds = ({ children, nodes }: Block) =>
    children.length >= CROWD && 4 * nodes.length < root.nodes.length;
  const isAside = (block: Block) =>
    (block.alternative && block.nodes.length > FIRST_CARDS) ||
    (mainStack(block.parent?.children ?? []) ?? block) !== block;
  const isWorthOpening = (item: Item): item is Block =>
    isFoldable(item) && item.kind !== "rest" && !crowds(item) && !isAside(item);
  const frames = (item: Item) => item.kind === "rest" || graph.nodes[item.nodes[0]].kind !== undefined;
  const isStack = (item: Item) => item.kind !== "node" && item.repeats !== undefined;

  for (let shown = root.children; ; ) {
    // A stack stays one card, unless there is nothing else to see.
    const onlyStacks = shown.every((item) => isStack(item) || frames(item));
    const opens = (item: Item): item is Block => isWorthOpening(item) && (onlyStacks || !isStack(item));
    const next = shown.flatMap((item) => (opens(item) ? item.children : item));
    const folded = shown.filter(opens);
    if (!folded.length || (next.length > FIRST_CARDS && shown.length > FIRST_CARDS / 8)) break;
    if (next.length > MOST_CARDS) break;
    for (const block of folded) block.open = true;
    shown = next;
  }
  // Parts have no names to go by, so the first shows what it holds.
  const firstPart = (block: Block) => block.children.find((child): child is Block => child.kind === "part");
  for (let part = firstPart(root); part; part = firstPart(part)) part.open = true;
}
