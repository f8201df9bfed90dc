// Numbers and names, as people read them.

/** Control characters would hide or reorder the text around them, so they are spelled out. */
export function visible(text: string): string {
  return text.replace(
    /(?![\n\t])[\p{Cc}\p{Bidi_Control}\u2028\u2029\ufffe\uffff]/gu,
    (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`,
  );
}

const integers = new Intl.NumberFormat("en");

export function grouped(count: number): string {
  return integers.format(count);
}

export function counted(count: number, noun: string): string {
  return `${grouped(count)} ${noun}${count === 1 ? "" : "s"}`;
}

/** As in "1.25 GFLOPs". */
export function scaled(amount: number, unit = ""): string {
  const prefixes = ["", "k", "M", "G", "T", "P", "E"];
  let step = 0;
  while (step + 1 < prefixes.length && amount / 1000 ** step >= 999.5) step++;
  return `${Number((amount / 1000 ** step).toPrecision(3))} ${prefixes[step]}${unit}`.trim();
}

export function duration(seconds: number): string {
  const [factor, unit] = seconds >= 0.9995 ? [1, "s"] : seconds >= 0.9995e-3 ? [1e3, "ms"] : [1e6, "µs"];
  const amount = seconds * factor;
  return `${amount.toFixed(amount >= 99.95 ? 0 : amount >= 9.995 ? 1 : 2)} ${unit}`;
}

export function percent(share: number): string {
  return `${(share * 100).toFixed(1)}%`;
}

/** With four significant digits. */
export function real(value: number): string {
  const rounded = Number(value.toPrecision(4));
  const extreme = rounded !== 0 && (Math.abs(rounded) < 1e-4 || Math.abs(rounded) >= 1e7);
  return extreme ? rounded.toExponential() : String(rounded);
}

/** Without its domain, as in "com.microsoft.". */
export function operatorName(op: string): string {
  return op.replace(/^([a-z_]\w*\.)+(?=[A-Z])/, "");
}

/** The parts that there are, with a dot between them. */
export function listed(...parts: (string | false | 0 | undefined)[]): string {
  return parts.filter(Boolean).join(" · ");
}
