package snowgun;

/** A random pause that doubles with each failure in a row, up to a second. */
final class Backoff {
  long until = Clock.LONG_AGO;
  private int failures;

  void fail(long now) {
    until = now + Clock.jitter(Clock.SECOND / 2048 << failures);
    failures = Math.min(failures + 1, 10);
  }

  void pause(long end) {
    until = end;
    failures = 0;
  }
}
