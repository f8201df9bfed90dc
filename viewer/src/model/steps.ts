// What the graph as run says about a step.
import { unique } from "../collections";
import type { Node } from "../data";
import { operatorName } from "../text";

/** Every step that lowering makes, and the core operators whose names do not tell what they do. */
const STEPS = new Map<string, [family: string, explanation: string]>([
  ["Append", ["shape", "New entries are written into a cache, which a session keeps in place."]],
  ["ArgMaxPool", ["pool", "A max pool that also tells where each result was found."]],
  ["AsWords", ["shape", "Quantized weights are regrouped into 32-bit words."]],
  [
    "Bands",
    ["linear", "Convolutions and pools that run together, a band of rows at a time, within the cache."],
  ],
  ["BlockQuantizedGemm", ["linear", "A matrix product whose weights stay packed in a few bits."]],
  ["Convolve", ["linear", "A convolution with the channels last, and what it does to its sums."]],
  ["ConvolveParts", ["linear", "A 1×1 convolution that reads joined or split channels where they lie."]],
  ["Copy", ["shape", "Elements are moved in runs that were worked out ahead of time."]],
  ["Deferred", ["arithmetic", "Its steps are chosen when it runs, since they depend on data."]],
  ["DepthwiseWeights", ["shape", "Weights are rearranged for a depthwise convolution."]],
  ["ExactIn", ["shape", "Marks weights that lose nothing in 16 bits."]],
  ["Fft", ["arithmetic", "A fast Fourier transform."]],
  ["FlashAttention", ["linear", "Attention, with its scores computed a block at a time within the cache."]],
  ["GatedConvolve", ["linear", "A 1×1 convolution that first scales each channel by its gate."]],
  ["GatedProduct", ["linear", "Two matrix products of the same data, multiplied with each other."]],
  ["GatheredProduct", ["linear", "Chosen elements of a matrix product, as for relative positions."]],
  ["Gemm", ["linear", "A matrix product, and what it does to its sums."]],
  ["GroupNorm", ["norm", "Each channel, or each group of channels, is normalized over the whole image."]],
  ["Int8BlockGemm", ["linear", "A matrix product with weights of a few bits, computed in 8-bit integers."]],
  ["IntegerGemm", ["linear", "A quantized convolution or matrix product, computed in integers."]],
  ["Lookup", ["shape", "Slices of a table are fetched by index."]],
  ["MergeTaps", ["shape", "The taps of a kernel that meet copies of one pixel are added up."]],
  ["MixChannels", ["shape", "Channels of several images are joined, split or shuffled in one pass."]],
  ["NarrowWeights", ["shape", "Weights are stored in 16 bits, which hold them exactly."]],
  ["OnTheFlyWeights", ["shape", "Weights are rearranged for a Winograd convolution."]],
  ["Pack", ["shape", "An operand is rearranged for a matrix product."]],
  ["PackBlocks", ["shape", "Block-quantized weights are rearranged for a product in integers."]],
  ["PackInPairs", ["shape", "Weights are scaled and rearranged for a product in pairs."]],
  ["PackIntegers", ["shape", "Weights are rearranged for a product in integers."]],
  ["Pointwise", ["arithmetic", "Elementwise operators, computed in one pass over memory."]],
  ["PoolBoxPixels", ["pool", "Each box of an image is pooled to a fixed size."]],
  ["PoolChannelsLast", ["pool", "A pool with the channels last."]],
  ["PoolBytes", ["pool", "A max pool of quantized tensors, with the channels last."]],
  ["ProductSoftmax", ["linear", "The weights of attention: a product, and the softmax of its rows."]],
  ["QuantizedAdd", ["arithmetic", "Two quantized tensors are added, and the sum is quantized."]],
  ["QuantizedNorm", ["norm", "Each row is normalized and quantized."]],
  ["Recur", ["linear", "The part of a recurrent layer that must go one time step after another."]],
  ["Resample", ["pool", "One axis is resized."]],
  ["RowNorm", ["norm", "Each row is normalized."]],
  ["RowRotary", ["arithmetic", "Pairs of elements are rotated by the angles of their position."]],
  ["RowSoftmax", ["activation", "A softmax of each row."]],
  ["MinAndMax", ["pool", "The least and the greatest element, in one pass."]],
  ["RunReduce", ["pool", "A reduction over neighbouring axes."]],
  ["SamplePixels", ["pool", "An image is read at the positions that another tensor gives."]],
  ["Scan", ["arithmetic", "A running sum or product along an axis."]],
  ["SelectTop", ["pool", "Finds the positions of the largest or smallest elements."]],
  ["SiblingProducts", ["linear", "Matrix products of the same data, computed in one step."]],
  ["SmallGemms", ["linear", "Many matrix products that are too small to be worth packing."]],
  ["Tokenize", ["arithmetic", "Strings are split into tokens."]],
  ["TypedGemm", ["linear", "A matrix product in float64 or in integers."]],
  ["TypedReduce", ["pool", "A reduction over neighbouring axes, in any element type."]],
  ["Update", ["shape", "Elements are written, or combined with others, at given indices."]],
  ["WinogradWeights", ["shape", "Weights are transformed for a Winograd convolution."]],
  ["WordsOfRows", ["shape", "Quantized weights are packed into 32-bit words."]],
]);

export function familyOfStep(step: Node): string | undefined {
  return STEPS.get(step.op)?.[0];
}

export function explanationOf(step: Node): string | undefined {
  return STEPS.get(step.op)?.[1];
}

/** The written operators that a step stands for, as in "2 Conv + Relu". */
export function fusedText({ origins = [] }: Node, written: Node[]): string {
  const ops = origins.toSorted((a, b) => a - b).map((id) => operatorName(written[id].op));
  const tally = (op: string) => ops.filter((other) => other === op).length;
  return unique(ops)
    .map((op) => (tally(op) > 1 ? `${tally(op)} ${op}` : op))
    .join(" + ");
}
