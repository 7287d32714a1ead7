package snowgun;

/** A call got no ids. The message names the stream, and how each server last answered. */
public final class SnowgunException extends RuntimeException {
  private static final long serialVersionUID = 1;

  /** Only UNAVAILABLE is worth trying again at once. */
  public enum Reason {
    UNAVAILABLE,
    UNKNOWN_STREAM,
    TOO_MANY,
    EXHAUSTED,
    BAD_REQUEST,
    FORBIDDEN,
    CLOSED
  }

  private final Reason reason;

  SnowgunException(Reason reason, String message) {
    super(message);
    this.reason = reason;
  }

  /** Why there were no ids. */
  public Reason reason() {
    return reason;
  }
}
