package snowgun;

import java.util.concurrent.ThreadLocalRandom;

/** Time as nanoseconds since this class was loaded, by the monotonic clock. */
final class Clock {
  static final long MILLI = 1_000_000;
  static final long SECOND = 1000 * MILLI;
  static final long NEVER = 1L << 62;
  static final long LONG_AGO = -NEVER;

  // A shorter sleep fits in what "snowgun advance" waits beyond the default maxAge.
  private static final long LEAST_JUMP = 100 * MILLI;
  private static final int MOST_TRIES = 4;
  private static final long START = System.nanoTime();

  private Clock() {}

  static long now() {
    return System.nanoTime() - START;
  }

  /**
   * How far the wall clock is from the monotonic one. That jumps when a machine wakes, or a
   * snapshot is restored. Held ids may then be of any age, and another copy may hold them too.
   */
  static long wallOffset() {
    for (int tries = 1;; tries++) {
      long before = now();
      long offset = System.currentTimeMillis() * MILLI - before;
      // A process that is paused between the two readings must not take that for a jump.
      if (now() - before < LEAST_JUMP / 4 || tries == MOST_TRIES) {
        return offset;
      }
    }
  }

  static boolean isJump(long offset, long laterOffset) {
    return Math.abs(laterOffset - offset) > LEAST_JUMP;
  }

  /** From that long to twice as long. */
  static long jitter(long shortest) {
    return ThreadLocalRandom.current().nextLong(shortest, 2 * shortest);
  }
}
