package axil;

import static axil.CApi.*;

import java.util.List;
import java.util.Map;

/** A size as a formula: a number, a symbol such as N, or an integer expression such as (H + 1)//2. */
public final class Dim {
  private final String formula;
  private final List<String> symbols;
  /** Null for a constant. */
  private final Handle handle;

  private Dim(String formula, List<String> symbols, Handle handle) {
    this.formula = formula;
    this.symbols = symbols;
    this.handle = handle;
  }

  static Dim constant(long value) {
    return new Dim(Long.toString(value), List.of(), null);
  }

  /** Takes over an axil_dim. */
  static Dim adopt(long dim) {
    String formula = axil_dim_formula(dim);
    List<String> symbols = Call.untilNull(i -> axil_dim_symbol(dim, i), Call::textAt);
    if (symbols.isEmpty()) {
      axil_dim_free(dim);
      return new Dim(formula, symbols, null);
    }
    return new Dim(formula, symbols, new Handle("formula", dim, CApi::axil_dim_free));
  }

  public boolean isConstant() {
    return handle == null;
  }

  /** The number, if the formula is constant. Throws for any other. */
  public long value() {
    return evaluate(Map.of());
  }

  /** Sorted. */
  public List<String> symbols() {
    return symbols;
  }

  /** Throws if a symbol has no size. */
  public long evaluate(Map<String, ? extends Number> sizes) {
    if (isConstant()) {
      return Long.parseLong(formula);
    }
    try (Call call = new Call()) {
      long[] names = call.texts(sizes.keySet());
      return Call.result(result -> axil_dim_evaluate(call.use(handle), names, numbers(sizes), names.length, result));
    }
  }

  /** Replaces the symbols that have sizes, and keeps the rest. */
  public Dim substitute(Map<String, ? extends Number> sizes) {
    if (isConstant()) {
      return this;
    }
    try (Call call = new Call()) {
      long[] names = call.texts(sizes.keySet());
      return adopt(Call.result(dim -> axil_dim_substitute(call.use(handle), names, numbers(sizes), names.length, dim)));
    }
  }

  /** Compares formulas, not values: H and W differ although they may be given one size. */
  @Override
  public boolean equals(Object other) {
    return other instanceof Dim && formula.equals(((Dim) other).formula) && symbols.equals(((Dim) other).symbols);
  }

  @Override
  public int hashCode() {
    return formula.hashCode();
  }

  /** In Python's notation, where // is a division that rounds down. */
  @Override
  public String toString() {
    return formula;
  }

  static long[] numbers(Map<String, ? extends Number> sizes) {
    return Call.each(sizes.values(), TensorShape::wholeNumber);
  }
}
