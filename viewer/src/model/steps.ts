// What the graph as run says about a step.
import { unique } from "../collections";
import type { Node } from "../data";

/** The kernels whose names do not tell what they do. */
const KERNELS = new Map([
  ["Bands", "Convolutions and pools that run together, a band of rows at a time, within the cache."],
  ["BlockQuantizedGemm", "A matrix product whose weights stay packed in a few bits."],
  ["Copy", "Elements are moved in runs that were worked out ahead of time."],
  ["Deferred", "Its steps are chosen when it runs, since they depend on data."],
  ["FlashAttention", "Attention, with its scores computed a block at a time within the cache."],
  ["IntegerGemm", "A quantized convolution or matrix product, computed in integers."],
  ["Lookup", "Slices of a table are fetched by index."],
  ["Pack", "An operand is rearranged for a matrix product."],
  ["Pointwise", "Elementwise operators, computed in one pass over memory."],
  ["Recur", "The part of a recurrent layer that must go one time step after another."],
  ["Select", "Each element comes from one of two tensors, as a mask says."],
]);

export function explanationOf(step: Node): string | undefined {
  return KERNELS.get(step.op);
}

/** The written operators that a step stands for, as in "2 Conv + Relu". */
export function fusedText({ origins = [] }: Node, written: Node[]): string {
  const ops = origins.toSorted((a, b) => a - b).map((id) => written[id].op);
  const tally = (op: string) => ops.filter((other) => other === op).length;
  return unique(ops)
    .map((op) => (tally(op) > 1 ? `${tally(op)} ${op}` : op))
    .join(" + ");
}
