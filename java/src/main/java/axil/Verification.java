package axil;

import java.util.List;
import java.util.Optional;
import java.util.OptionalDouble;

/** Whether two ways to compute a model give the same outputs. docs/convert.md tells what counts as the same. */
public final class Verification {
  /** How far a tensor lies from the one that was expected, on the inputs where it is worst. */
  public static final class Comparison {
    private final String name;
    private final String mismatch;
    private final double difference;
    private final double tolerance;
    private final OptionalDouble cosine;
    private final OptionalDouble top1Agreement;

    private Comparison(StructReader struct) {
      name = struct.text();
      mismatch = struct.text();
      difference = struct.real();
      tolerance = struct.real();
      cosine = struct.realUnlessNaN();
      top1Agreement = struct.realUnlessNaN();
    }

    public String name() {
      return name;
    }

    public boolean agrees() {
      return mismatch.isEmpty();
    }

    /** What is wrong, in words. Empty if they agree. */
    public String mismatch() {
      return mismatch;
    }

    /** The largest difference of two elements, as a share of the largest element. */
    public double difference() {
      return difference;
    }

    public double tolerance() {
      return tolerance;
    }

    /** For floats that are not all zero. */
    public OptionalDouble cosine() {
      return cosine;
    }

    /** The share of rows whose largest element is in the same place, for floats. */
    public OptionalDouble top1Agreement() {
      return top1Agreement;
    }

    @Override
    public String toString() {
      return name + (agrees() ? " agrees" : ": " + mismatch);
    }
  }

  /** Where an optimised run first leaves the plain one. */
  public static final class Culprit {
    private final Comparison tensor;
    private final String node;
    private final String rewrite;

    private Culprit(StructReader struct) {
      tensor = new Comparison(struct);
      node = struct.text();
      rewrite = struct.text();
    }

    /** The first named tensor that differs. */
    public Comparison tensor() {
      return tensor;
    }

    /** The file's node that makes it. */
    public String node() {
      return node;
    }

    /** The rewrite or choice of kernel that changes it. Empty if it differs with none. */
    public String rewrite() {
      return rewrite;
    }
  }

  private final List<Comparison> outputs;
  private final List<Comparison> tensors;
  private final List<String> samples;
  private final List<String> neverRan;
  private final Culprit culprit;
  private final boolean agree;

  private Verification(StructReader struct) {
    outputs = List.copyOf(struct.list(Comparison::new));
    tensors = List.copyOf(struct.list(Comparison::new));
    samples = struct.texts();
    neverRan = struct.texts();
    culprit = struct.pointer(Culprit::new);
    agree = struct.int32() != 0;
  }

  /** Takes over an axil_verification. */
  static Verification adopt(long address) {
    return StructReader.take(address, CApi::axil_verification_free, Verification::new);
  }

  public boolean agree() {
    return agree;
  }

  public List<Comparison> outputs() {
    return outputs;
  }

  /** Of two models: the other tensors that both name, in the order in which they are computed. */
  public List<Comparison> tensors() {
    return tensors;
  }

  /** A line for each set of inputs that was compared. */
  public List<String> samples() {
    return samples;
  }

  /** The branches that none of those reached. Nothing is known of them. */
  public List<String> neverRan() {
    return neverRan;
  }

  /** Of one model, if an output differs. */
  public Optional<Culprit> culprit() {
    return Optional.ofNullable(culprit);
  }

  @Override
  public String toString() {
    return outputs + (neverRan.isEmpty() ? "" : ", but these never ran: " + neverRan);
  }
}
