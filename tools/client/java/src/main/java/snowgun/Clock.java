package snowgun;

import java.util.concurrent.ThreadLocalRandom;

/** Time as nanoseconds since this class was loaded, by the monotonic clock. */
final class Clock {
  static final long MILLI = 1_000_000;
  static final long SECOND = 1000 * MILLI;
  static final long NEVER = 1L << 62;
  static final long LONG_AGO = -NEVER;

  private static final long START = System.nanoTime();

  private Clock() {}

  static long now() {
    return System.nanoTime() - START;
  }

  /** From that long to twice as long. */
  static long jitter(long shortest) {
    return ThreadLocalRandom.current().nextLong(shortest, 2 * shortest);
  }
}
