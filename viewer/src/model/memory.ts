// The planner's figure for memory, at sizes that are typed after the page was written. This follows
// src/runtime/plan.cc, and a test holds the two to the same bytes.
import { best, sum } from "../collections";
import type { Node, Tensor } from "../data";
import { dense, elementsOf, type Geometry, isDense, viewOf } from "./geometry";
import type { Graph } from "./graph";
import type { Sizes } from "./sizes";

const CACHE_LINE = 64;

interface Allocation {
  /** An output of the model has memory of its own. Inputs and weights are given, and do not count. */
  home: "arena" | "output" | "given";
  elements: number;
  bytes: number;
  offset: number;
  lastStep: number;
}

interface Placed extends Geometry {
  allocation: Allocation;
}

interface Step {
  inputs: Placed[];
  outputs: Placed[];
  /** Places among the inputs. */
  overwrites: number[];
}

/** Hands out ranges of a buffer: from the smallest gap that fits, or else at the end. */
class Arena {
  size = 0;
  private gaps: { begin: number; end: number }[] = [];

  take(wanted: number): number {
    const bytes = Arena.padded(wanted);
    const fitting = this.gaps.filter(({ begin, end }) => end - begin >= bytes);
    let gap = best(fitting, ({ begin, end }) => end - begin);
    if (!gap) {
      if (this.gaps.at(-1)?.end !== this.size) this.gaps.push({ begin: this.size, end: this.size });
      gap = this.gaps[this.gaps.length - 1];
      gap.end = gap.begin + bytes;
      this.size = gap.end;
    }
    gap.begin += bytes;
    this.gaps = this.gaps.filter(({ begin, end }) => begin < end);
    return gap.begin - bytes;
  }

  giveBack({ offset, bytes }: Allocation): void {
    if (!bytes) return;
    const end = offset + Arena.padded(bytes);
    const before = this.gaps.filter((gap) => gap.end <= offset);
    const after = this.gaps.slice(before.length);
    const joined = { begin: offset, end };
    if (before.at(-1)?.end === offset) joined.begin = before.splice(-1)[0].begin;
    if (after.at(0)?.begin === end) joined.end = after.splice(0, 1)[0].end;
    this.gaps = [...before, joined, ...after];
  }

  private static padded(bytes: number): number {
    return Math.ceil(bytes / CACHE_LINE) * CACHE_LINE;
  }
}

function suitsReaders({ access }: Tensor, geometry: Geometry): boolean {
  if (!access || isDense(geometry)) return true;
  return access === "rows" && (geometry.strides.at(-1) === 1 || geometry.shape.at(-1) === 1);
}

/** The input whose memory the step's first output takes over. */
function donorOf({ inputs, outputs: [output], overwrites }: Step, index: number): Allocation | undefined {
  const target = output.allocation;
  if (target.home !== "arena") return undefined;
  const keepsPace = (input: Placed, place: number) =>
    overwrites.includes(place) && isDense(input) && elementsOf(input.shape) === target.elements;
  const isSpent = (candidate: Allocation) =>
    candidate.home === "arena" &&
    candidate.lastStep === index &&
    candidate.bytes === target.bytes &&
    candidate.elements === target.elements &&
    inputs.every((input, place) => input.allocation !== candidate || keepsPace(input, place));
  return inputs.map((input) => input.allocation).find(isSpent);
}

class Plan {
  private readonly allocations: Allocation[] = [];
  private readonly steps: Step[] = [];
  private readonly placed = new Map<number, Placed>();

  constructor(
    private readonly graph: Graph,
    private readonly sizes: Sizes,
  ) {
    const results = new Set(graph.nodes.flatMap((node) => (node.kind === "output" ? node.inputs : [])));
    for (const node of graph.nodes.filter((node) => !node.kind)) {
      if (node.view) this.addView(node);
      else this.addKernel(node);
      for (const tensor of node.outputs.filter((tensor) => results.has(tensor))) this.handOut(tensor);
    }
  }

  totalBytes(): number {
    const arena = new Arena();
    this.steps.forEach((step, index) => {
      const donor = donorOf(step, index);
      for (const { allocation } of step.outputs.filter(({ allocation }) => allocation.home === "arena")) {
        const inherits = donor && allocation === step.outputs[0].allocation;
        allocation.offset = inherits ? donor.offset : arena.take(allocation.bytes);
      }
      if (donor) donor.lastStep = -1;
      for (const { allocation } of [...step.inputs, ...step.outputs]) {
        if (allocation.home !== "arena" || allocation.lastStep !== index) continue;
        arena.giveBack(allocation);
        allocation.lastStep = -1;
      }
    });
    return arena.size + sum(this.allocations.map(({ home, bytes }) => (home === "output" ? bytes : 0)));
  }

  private shapeOf(tensor: number): number[] {
    return (this.graph.tensors[tensor].shape ?? []).map((size) => this.sizes.amount(size));
  }

  private allocate(tensor: number, home: Allocation["home"] = "arena"): Placed {
    const shape = this.shapeOf(tensor);
    const bytes = this.sizes.bytes(this.graph.tensors[tensor]);
    const allocation = { home, elements: elementsOf(shape), bytes, offset: 0, lastStep: -1 };
    this.allocations.push(allocation);
    return { ...dense(shape), allocation };
  }

  private find(tensor: number): Placed {
    return this.placed.get(tensor) ?? this.allocate(tensor, "given");
  }

  private addStep(step: Step): void {
    if (step.outputs.every(({ allocation }) => !allocation.elements)) return;
    for (const { allocation } of [...step.inputs, ...step.outputs]) allocation.lastStep = this.steps.length;
    this.steps.push(step);
  }

  private denseCopy(tensor: number, source: Placed): Placed {
    const copy = this.allocate(tensor);
    this.addStep({ inputs: [source], outputs: [copy], overwrites: [] });
    return copy;
  }

  private addKernel(node: Node): void {
    const outputs = node.outputs.map((tensor) => this.allocate(tensor));
    for (const [place, tensor] of node.outputs.entries()) this.placed.set(tensor, outputs[place]);
    const inputs = node.inputs.map((tensor) => this.find(tensor));
    this.addStep({ inputs, outputs, overwrites: node.overwrites ?? [] });
  }

  private addView(node: Node): void {
    const [tensor] = node.outputs;
    const source = this.find(node.inputs[0]);
    const geometry = viewOf(node, source, this.shapeOf(tensor));
    const suits = geometry && suitsReaders(this.graph.tensors[tensor], geometry);
    const view = suits ? { ...geometry, allocation: source.allocation } : this.denseCopy(tensor, source);
    this.placed.set(tensor, view);
  }

  /** An output takes over the allocation that it is in, if it fills that. */
  private handOut(tensor: number): void {
    const placed = this.find(tensor);
    const { home, elements } = placed.allocation;
    const fills = home === "arena" && isDense(placed) && elementsOf(placed.shape) === elements;
    const result = fills ? placed : this.denseCopy(tensor, placed);
    result.allocation.home = "output";
    this.placed.set(tensor, result);
  }
}

/** The bytes that the graph as run needs for its results, or NaN if that depends on data. */
export function peakMemory(graph: Graph, sizes: Sizes): number {
  const results = graph.nodes.flatMap((node) => (node.kind ? [] : node.outputs));
  const unknown = Number.isNaN(sizes.totalBytes(results.map((tensor) => graph.tensors[tensor])));
  if (unknown || sizes.areRefused || graph.nodes.some((node) => node.dynamic)) return Number.NaN;
  return new Plan(graph, sizes).totalBytes();
}
