package axil;

/** Something that the sizes of a graph's inputs must satisfy. */
public final class Constraint {
  private final String formula;
  private final String cause;
  private final String text;
  private final String branch;

  /** Copies an axil_constraint. */
  Constraint(long address) {
    StructReader struct = new StructReader(address);
    formula = struct.text();
    cause = struct.text();
    text = struct.text();
    branch = struct.text();
  }

  /** As in "H % 32 == 0". */
  public String formula() {
    return formula;
  }

  /** The node that needs it, and why. */
  public String cause() {
    return cause;
  }

  /** As in "H is a multiple of 32", or the formula where that reads as well. */
  public String text() {
    return text;
  }

  /** As in "if use_cache", for a constraint that holds only there. Empty for most. */
  public String branch() {
    return branch;
  }

  @Override
  public String toString() {
    return text + (branch.isEmpty() ? "" : " " + branch) + ", since " + cause;
  }
}
