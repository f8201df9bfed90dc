// How a view's elements lie in memory, as in src/tensor/geometry.cc. That decides whether it needs a copy.
import type { Node } from "../data";

export interface Geometry {
  shape: number[];
  strides: number[];
}

export function elementsOf(shape: number[]): number {
  return shape.reduce((count, size) => count * size, 1);
}

export function dense(shape: number[]): Geometry {
  const filled = shape.map((size) => Math.max(size, 1));
  return { shape, strides: shape.map((_, axis) => elementsOf(filled.slice(axis + 1))) };
}

export function isDense({ shape, strides }: Geometry): boolean {
  const expected = dense(shape).strides;
  return shape.includes(0) || shape.every((size, axis) => size === 1 || strides[axis] === expected[axis]);
}

/** From the last axis on, each new axis takes its elements from a run of old axes with no gaps in it. */
function reshaped(input: Geometry, shape: number[]): Geometry | undefined {
  if (isDense(input)) return dense(shape);
  const strides = shape.map(() => 0);
  const oldAxes = [...input.shape.keys()].filter((axis) => input.shape[axis] !== 1);
  let [run, stride] = [1, 1];
  for (let axis = shape.length - 1; axis >= 0; axis--) {
    while (run % shape[axis] !== 0) {
      const old = oldAxes.pop();
      if (old === undefined || (run > 1 && input.strides[old] !== stride * run)) return undefined;
      if (run === 1) stride = input.strides[old];
      run *= input.shape[old];
    }
    strides[axis] = stride;
    stride *= shape[axis];
    run /= shape[axis];
  }
  return { shape, strides };
}

/** Nothing if strides cannot express the result. */
export function viewOf(node: Node, input: Geometry, shape: number[]): Geometry | undefined {
  const { op, order = [], axis = 0, step = 1 } = node;
  const added = shape.length - input.shape.length;
  switch (op) {
    case "Transpose":
      return { shape, strides: order.map((old) => input.strides[old]) };
    case "Slice":
      return { shape, strides: input.strides.with(axis, input.strides[axis] * (shape[axis] > 1 ? step : 1)) };
    case "Expand":
      return {
        shape,
        strides: shape.map((_, at) =>
          at < added || input.shape[at - added] === 1 ? 0 : input.strides[at - added],
        ),
      };
    default:
      return reshaped(input, shape);
  }
}
