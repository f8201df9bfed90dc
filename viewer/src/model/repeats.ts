// Telling from their names which inputs, outputs and blocks come in series.
import { groupBy } from "../collections";

/** Fewer inputs or outputs than this fit side by side. */
const MIN_FAMILY = 4;
export const MIN_STACK = 3;
/** A first layer often holds a little more than the others, such as a table of positions. */
const TOLERANCE = 0.05;

export interface Family<T> {
  /** As in "past_key_values.*". Absent for one that stands alone. */
  pattern?: string;
  members: T[];
}

/** Gathers those whose names agree up to their first number. */
export function families<T>(items: T[], nameOf: (item: T) => string): Family<T>[] {
  const patternOf = (item: T) => nameOf(item).replace(/\d.*/s, "*");
  return [...groupBy(items, patternOf)].flatMap(([pattern, members]): Family<T>[] =>
    members.length >= MIN_FAMILY ? [{ pattern, members }] : members.map((member) => ({ members: [member] })),
  );
}

export interface Sibling {
  name: string;
  parameters: number;
  nodes: number;
}

/** For the names of the scopes that repeat another: their pattern, as in "/model/layers.*". */
export function repeatedScopes(scopes: Sibling[]): [name: string, pattern: string][] {
  const patternOf = ({ name }: Sibling) => name.replace(/\d+(?=[^\d/]*$)/, "*");
  return [...groupBy(scopes, patternOf)].flatMap(([pattern, series]) => {
    const usual = series.toSorted((a, b) => a.parameters - b.parameters)[series.length >> 1];
    const isUsual = ({ parameters, nodes }: Sibling) =>
      Math.abs(parameters - usual.parameters) <= TOLERANCE * usual.parameters &&
      (parameters > 0 || nodes === usual.nodes);
    const numbered = series.filter(({ name }) => name !== pattern);
    return numbered.filter(isUsual).map(({ name }): [string, string] => [name, pattern]);
  });
}
