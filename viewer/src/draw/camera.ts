import { clamp } from "../collections";
import type { Extent } from "../layout/frame";
import type { Box } from "../layout/scene";

const MAX_SCALE = 3;
/** Text is easy to read down to this scale. */
const LEGIBLE = 0.8;
const MARGIN = 24;
/** The tools float over the left of the screen, and the minimap over its right. */
const COVERED = { left: 60, right: 140 };

/** Which part of the scene is on the screen. A point p of the scene is shown at p * scale + (x, y). */
export class Camera {
  x = 0;
  y = 0;
  scale = 1;
  scene: Extent = { width: 1, height: 1 };
  screen: Extent = { width: 1, height: 1 };

  constructor(private readonly moved: () => void) {}

  get visible(): Box {
    const { x, y, scale, screen } = this;
    return { x: -x / scale, y: -y / scale, width: screen.width / scale, height: screen.height / scale };
  }

  /** The part of the scene that nothing covers. */
  get clear(): Box {
    const { visible, scale, screen } = this;
    const [left, right] = [COVERED.left, COVERED.right].map(
      (side) => Math.min(side, screen.width / 4) / scale,
    );
    const margin = MARGIN / scale;
    return {
      x: visible.x + left,
      y: visible.y + margin,
      width: visible.width - left - right,
      height: visible.height - 2 * margin,
    };
  }

  /** Some of the scene always stays in sight. */
  pan(right: number, down: number): void {
    const { scene, screen, scale } = this;
    this.x = clamp(this.x + right, screen.width / 4 - scene.width * scale, (screen.width * 3) / 4);
    this.y = clamp(this.y + down, screen.height / 4 - scene.height * scale, (screen.height * 3) / 4);
    this.moved();
  }

  /** About a point of the screen. */
  zoom(factor: number, x = this.screen.width / 2, y = this.screen.height / 2): void {
    const before = this.scale;
    this.scale = clamp(before * factor, Math.min(0.25, this.fittingScale()), MAX_SCALE);
    const growth = this.scale / before - 1;
    this.pan((this.x - x) * growth, (this.y - y) * growth);
  }

  centre(x: number, y: number): void {
    const { scale, screen } = this;
    this.pan(screen.width / 2 - x * scale - this.x, screen.height / 2 - y * scale - this.y);
  }

  fit(): void {
    this.scale = this.fittingScale();
    this.centre(this.scene.width / 2, this.scene.height / 2);
  }

  /** Shows all of the scene if that leaves it legible, and otherwise its top. */
  start(): void {
    this.fit();
    if (this.scale >= LEGIBLE) return;
    this.scale = clamp((this.clear.width * this.scale) / this.scene.width, LEGIBLE, 1);
    this.centre(this.scene.width / 2, this.screen.height / 2 / this.scale);
  }

  /** Zooms about a point of the scene, if text is too small to read or `width` too large to show. */
  makeLegible(x: number, y: number, width: number): void {
    const wanted = this.scale < LEGIBLE / 2 ? LEGIBLE : this.scale;
    const scale = Math.min(wanted, Math.max((this.clear.width * this.scale) / width, LEGIBLE));
    this.zoom(scale / this.scale, this.x + x * this.scale, this.y + y * this.scale);
  }

  /** Moves just far enough for the box to be clear. */
  nudge(box: Box): void {
    const [right, down] = this.wayTo(box);
    this.pan(right * this.scale, down * this.scale);
  }

  /** Moves the box to the middle, unless it is clear where it is. */
  reveal(box: Box): void {
    if (this.wayTo(box).some(Boolean)) this.centre(box.x + box.width / 2, box.y + box.height / 2);
    this.nudge(box);
  }

  private wayTo(box: Box): [right: number, down: number] {
    const { x, y, width, height } = this.clear;
    return [clamp(box.x, x, x + width - box.width) - box.x, clamp(box.y, y, y + height - box.height) - box.y];
  }

  private fittingScale(): number {
    const { scene, screen } = this;
    return clamp(Math.min(screen.width / scene.width, (screen.height - MARGIN) / scene.height), 1e-6, 1);
  }
}
