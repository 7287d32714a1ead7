package snowgun;

import java.util.concurrent.atomic.AtomicLong;

/** A small part of the stock, which threads take from without the lock. */
final class Window {
  static final Window CLOSED = new Window(null, new Run(0, 0, 1), Clock.LONG_AGO, false);

  final Stock.Held lent;
  final long until;

  /**
   * Reading the clock costs several times more than an id does. Where Snowflake ids are in such
   * demand, the client's thread closes the window, and only one call in 64 looks for itself.
   */
  final boolean hot;

  private final long first;
  private final long count;
  private final long step;
  private final AtomicLong taken = new AtomicLong();

  Window(Stock.Held lent, boolean hot) {
    this(lent, lent.run(), lent.usableUntil(), hot);
  }

  private Window(Stock.Held lent, Run run, long until, boolean hot) {
    this.lent = lent;
    this.until = until;
    this.hot = hot;
    first = run.first();
    count = run.count();
    step = run.step();
  }

  /** A place in the run, or -1. */
  long takeTurn() {
    // Before taking a turn, which would use up a counter value that a check may yet confirm.
    if (!hot && Clock.now() >= until) {
      return -1;
    }
    long turn = taken.getAndIncrement();
    return turn >= count || hot && turn % 64 == 0 && Clock.now() >= until ? -1 : turn;
  }

  long get(long turn) {
    return first + turn * step;
  }

  long left() {
    return Math.max(count - taken.get(), 0);
  }

  /** Returns what nobody has taken. */
  Stock.Held close() {
    return lent.with(lent.run().skip(Math.min(taken.getAndSet(count), count)));
  }
}
