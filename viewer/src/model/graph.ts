import { sum, unique } from "../collections";
import type { Body, Drawing, Node, Tensor } from "../data";

/** Fewer elements than this are settings rather than a layer's weights. */
const MIN_WEIGHT = 100;

/** A drawing, with the answers to who makes and who reads what. */
export class Graph {
  readonly nodes: Node[];
  readonly tensors: Tensor[];
  readonly bodies: Body[];
  /** By tensor. Weights and constants have none: they are drawn within the nodes that read them. */
  readonly producer: (number | undefined)[];
  readonly consumers: number[][];
  /** By node: the nodes that it must wait for. */
  readonly sources: number[][];
  /** The nodes that only prepare weights, such as by dequantizing them. They belong with their readers. */
  readonly feeders = new Set<number>();
  /** The nodes that are drawn, each after its sources, except where a loop closes. */
  readonly order: number[];

  constructor({ nodes, tensors, bodies }: Drawing) {
    this.nodes = nodes;
    this.tensors = tensors;
    this.bodies = bodies;
    this.producer = tensors.map(() => undefined);
    this.consumers = tensors.map(() => []);
    const reads = nodes.map((node) => node.inputs);
    for (const { holder, results } of bodies) reads[holder] = reads[holder].concat(results);
    nodes.forEach((node, id) => {
      if (!this.isDrawn(id)) return;
      for (const tensor of node.outputs) this.producer[tensor] = id;
      for (const tensor of unique(reads[id])) this.consumers[tensor].push(id);
    });
    this.sources = nodes.map((node, id) =>
      unique([...reads[id].flatMap((tensor) => this.producer[tensor] ?? []), ...this.controls(node)]),
    );
    nodes.forEach((node, id) => {
      const readsOnlyWeights = !node.kind && node.inputs.length > 0 && !this.sources[id].length;
      if (readsOnlyWeights && this.readerOf(id) !== undefined) this.feeders.add(id);
    });
    this.order = this.sorted();
  }

  isDrawn(id: number): boolean {
    return this.nodes[id].kind !== "constant";
  }

  /** The first node that reads a result of this one. */
  readerOf(id: number): number | undefined {
    return this.nodes[id].outputs.flatMap((tensor) => this.consumers[tensor].slice(0, 1)).at(0);
  }

  controls(node: Node): number[] {
    return (node.after ?? []).filter((id) => this.isDrawn(id));
  }

  /** The weights and constants among a node's inputs. */
  stored(node: Node): number[] {
    return node.inputs.filter((tensor) => this.producer[tensor] === undefined);
  }

  /** A weight that several of the nodes read counts once. */
  parametersOf(ids: number[]): number {
    const read = unique(ids.flatMap((id) => this.nodes[id].inputs));
    return sum(read.map((tensor) => this.tensors[tensor].parameters ?? 0));
  }

  /** Also true of scales and of a tied copy, which count as no parameters. */
  readsWeights(id: number): boolean {
    const sizeOf = ({ parameters = 0, statistics }: Tensor) =>
      Math.max(parameters, sum(statistics?.bins ?? []));
    return this.nodes[id].inputs.some((tensor) => sizeOf(this.tensors[tensor]) >= MIN_WEIGHT);
  }

  /** Keeps the file's order where that is possible, but feeders wait until they are needed. */
  private sorted(): number[] {
    const closesLoop = (id: number) => /^next_?iteration$/i.test(this.nodes[id].op);
    const order: number[] = [];
    const seen = new Set<number>();
    const path: { id: number; next: number }[] = [];
    const enter = (id: number) => {
      if (!seen.has(id)) path.push({ id, next: 0 });
      seen.add(id);
    };
    const others = [...this.nodes.keys()].filter((id) => !this.feeders.has(id));
    for (const start of [...others, ...this.feeders]) {
      if (this.isDrawn(start)) enter(start);
      for (let top = path.at(-1); top; top = path.at(-1)) {
        const source = this.sources[top.id].at(top.next++);
        if (source === undefined) {
          order.push(top.id);
          path.pop();
        } else if (!closesLoop(source)) {
          enter(source);
        }
      }
    }
    return order;
  }
}
