package snowgun;

import java.util.concurrent.CountDownLatch;

/** A caller's wish, and then its result. */
final class Call {
  enum Kind {
    PLAIN,
    WIDE, // the id is for a 128-bit format
    BLOCK,
    AFTER,
    WARM_UP,
  }

  final Kind kind;
  final long count;
  final long after;
  final CountDownLatch done = new CountDownLatch(1);
  long beganAt;
  Asker asker;
  Run run;
  SnowgunException error;

  Call(Kind kind, long count, long after) {
    if (count < 1) {
      throw new IllegalArgumentException("the count must be at least 1");
    }
    this.kind = kind;
    this.count = count;
    this.after = after;
  }

  boolean isDone() {
    return done.getCount() == 0;
  }
}
