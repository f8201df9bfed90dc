import { entry } from "../collections";
import { visible } from "../text";

/** These are the fonts of style/graph.css. */
const FAMILY = 'Inter, system-ui, "Segoe UI", Helvetica, Arial, sans-serif';
const FONTS = { title: `600 13px ${FAMILY}`, small: `11px ${FAMILY}` };
/** No line has room for more characters than this. */
export const LONGEST = 120;

export type Font = keyof typeof FONTS;

const ruler = new OffscreenCanvas(1, 1).getContext("2d") as OffscreenCanvasRenderingContext2D;
const widths = { title: new Map<string, number>(), small: new Map<string, number>() };

export function textWidth(text: string, font: Font): number {
  return entry(widths[font], text, () => {
    ruler.font = FONTS[font];
    return Math.ceil(ruler.measureText(text).width);
  });
}

/** The text on one line of at most `room` pixels. If it must be cut, `head` is the share kept of its start. */
export function fitted(text: string, font: Font, room: number, head = 0.5): string {
  const line = visible(text).replace(/\s+/g, " ");
  if (line.length <= LONGEST && textWidth(line, font) <= room) return line;
  const letters = [...line];
  const keeping = (count: number) => {
    const start = Math.ceil(count * head);
    return `${letters.slice(0, start).join("")}…${letters.slice(letters.length - count + start).join("")}`;
  };
  let count = Math.min(LONGEST, letters.length);
  while (count > 0 && textWidth(keeping(count), font) > room) {
    count = Math.min(count - 1, Math.floor((count * room) / textWidth(keeping(count), font)));
  }
  return keeping(count);
}
