package axil;

import java.util.Arrays;

/** Every refusal. The message names the file, node or input, what came and what was expected. */
public final class AxilException extends RuntimeException {
  private static final long serialVersionUID = 1;

  /** What is at fault. */
  public enum Kind {
    /** None of the others, as when a file cannot be written. */
    OTHER(0),
    /** The inputs or the options do not fit the model. */
    INPUT(1),
    /** The model's files are missing, damaged or inconsistent. */
    MODEL(2),
    /** The model needs something that Axil cannot run. */
    UNSUPPORTED(3),
    /** The work needs more memory than its limit allows, or than there is. */
    MEMORY_LIMIT(4);

    private final int code; // As in axil/c/base.h.

    Kind(int code) {
      this.code = code;
    }

    static Kind withCode(int code) {
      return Arrays.stream(values()).filter(kind -> kind.code == code).findFirst().orElse(OTHER);
    }
  }

  private final Kind kind;

  AxilException(Kind kind, String message) {
    super(message);
    this.kind = kind;
  }

  /** For an argument that does not fit. */
  AxilException(String message) {
    this(Kind.INPUT, message);
  }

  AxilException(String message, Throwable cause) {
    this(message);
    initCause(cause);
  }

  /** What is at fault. */
  public Kind kind() {
    return kind;
  }
}
