package snowgun;

import java.util.concurrent.CountDownLatch;

/** A caller's wish, and then its result. */
final class Call {
  final long count;
  final boolean whole;
  final boolean wide; // the id is for a 128-bit format
  final CountDownLatch done = new CountDownLatch(1);
  long beganAt;
  Run run;
  SnowgunException error;

  Call(long count, boolean whole, boolean wide) {
    if (count < 1) {
      throw new IllegalArgumentException("the count must be at least 1");
    }
    this.count = count;
    this.whole = whole;
    this.wide = wide;
  }
}
