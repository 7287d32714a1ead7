package snowgun;

import java.util.concurrent.atomic.AtomicLong;

/** A small part of the cache, which threads take from without the lock. */
final class Window {
  static final Window CLOSED = new Window(null, new Run(0, 0, 1), Clock.LONG_AGO, 0);

  final Cache.Held lent;
  final long until;

  private final long wallOffset;
  private final long first;
  private final long count;
  private final long step;
  private final AtomicLong taken = new AtomicLong();
  // Before this time a call needs only the monotonic clock.
  private volatile long recheckAt = Clock.LONG_AGO;

  Window(Cache.Held lent, long wallOffset) {
    this(lent, lent.run(), lent.usableUntil(), wallOffset);
  }

  private Window(Cache.Held lent, Run run, long until, long wallOffset) {
    this.lent = lent;
    this.until = until;
    this.wallOffset = wallOffset;
    first = run.first();
    count = run.count();
    step = run.step();
  }

  /** A place in the run, or -1. */
  long takeTurn() {
    // Before taking a turn, which would use up a counter value that a check may yet confirm.
    long now = Clock.now();
    if (now >= recheckAt && !isGood(now)) {
      return -1;
    }
    long turn = taken.getAndIncrement();
    return turn < count ? turn : -1;
  }

  private boolean isGood(long now) {
    if (now >= until || Clock.isJump(wallOffset, Clock.wallOffset())) {
      return false;
    }
    recheckAt = Math.min(now + Clock.MILLI, until);
    return true;
  }

  long get(long turn) {
    return first + turn * step;
  }

  long left() {
    return Math.max(count - taken.get(), 0);
  }

  /** Returns what nobody has taken. */
  Cache.Held close() {
    return lent.with(lent.run().skip(Math.min(taken.getAndSet(count), count)));
  }
}
