import { entry, sum } from "../collections";
import type { Constraint, Formula, Operator, Page, Size, Tensor } from "../data";

const operators: Record<Operator, (a: number, b: number) => number> = {
  "+": (a, b) => a + b,
  "*": (a, b) => a * b,
  "//": (a, b) => Math.floor(a / b),
  min: Math.min,
  max: Math.max,
  broadcast: (a, b) => (a === 1 ? b : a),
  "==": (a, b) => Number(a === b),
  "<=": (a, b) => Number(a <= b),
  or: (a, b) => a || b,
};

/** NaN if a symbol has no value, or if the formula divides by zero. */
function evaluate(formula: Formula, values: ReadonlyMap<string, number>): number {
  const stack: number[] = [];
  for (const token of formula.postfix) {
    if (typeof token === "string") {
      const [a, b] = stack.splice(-2);
      stack.push(operators[token](a, b));
    } else {
      stack.push(typeof token === "number" ? token : (values.get(token.symbol) ?? Number.NaN));
    }
    if (!Number.isFinite(stack.at(-1))) return Number.NaN;
  }
  return stack[0];
}

/** The page's formulas under the values that the user has typed. */
export class Sizes {
  /** The typed values, and samples for the other symbols. Costs are reckoned at these. */
  readonly assumed = new Map<string, number>();
  readonly broken: Constraint[];
  private readonly amounts = new Map<number, number>();

  constructor(
    private readonly page: Page,
    readonly typed: ReadonlyMap<string, number> = new Map(),
  ) {
    for (const { name, sample } of page.symbols) this.assumed.set(name, typed.get(name) ?? sample ?? NaN);
    this.broken = page.constraints.filter(({ formula }) => evaluate(page.formulas[formula], typed) === 0);
  }

  /** Whether a constraint is broken that every run needs. */
  get areRefused(): boolean {
    return this.broken.some((constraint) => !constraint.inBranch);
  }

  /** NaN if it depends on data, or makes no sense at these sizes. */
  amount(size: Size = 0): number {
    if (typeof size === "number") return size;
    const formula = this.page.formulas[size.formula];
    const amount = entry(this.amounts, size.formula, () => evaluate(formula, this.assumed));
    return amount >= 0 ? amount : Number.NaN;
  }

  bytes({ shape, elementBytes }: Tensor): number {
    if (!shape || !elementBytes) return Number.NaN;
    return shape.reduce<number>((bytes, size) => bytes * this.amount(size), elementBytes);
  }

  totalBytes(tensors: Tensor[]): number {
    return sum(tensors.map((tensor) => this.bytes(tensor)));
  }

  formula(size: Size): string {
    return typeof size === "number" ? String(size) : this.page.formulas[size.formula].text;
  }

  /** A number once all of its symbols are typed, and the formula until then. */
  text(size: Size): string {
    const value = typeof size === "number" ? size : evaluate(this.page.formulas[size.formula], this.typed);
    return Number.isNaN(value) ? this.formula(size) : String(value);
  }

  shape({ shape }: Tensor): string {
    return shape ? `[${shape.map((size) => this.text(size)).join(", ")}]` : "";
  }
}
