package snowgun;

import java.util.concurrent.atomic.AtomicLong;

/**
 * A held run, which threads take from without the lock. Invariant: each place in it goes to the one
 * thread that moves its state past that place.
 */
final class Window {
  private static final long MOST_JOINED = 1L << 30;

  final Origin origin;
  final long expiry; // counter values and codes never expire
  volatile Window next;
  long leftAtLook;
  long droppedSinceLook;

  private final long first;
  private final long step;
  // The count in the high half and the turns taken in the low, so that it can grow while in use.
  private final AtomicLong state;

  Window(Run run, Origin origin, long expiry) {
    this.origin = origin;
    this.expiry = expiry;
    first = run.first();
    step = run.step();
    state = new AtomicLong(run.count() << 32);
    leftAtLook = run.count();
  }

  private static long count(long state) {
    return state >>> 32;
  }

  private static long turn(long state) {
    return state & 0xffffffffL;
  }

  /** Returns the state before, which has an id if any was left in it. */
  long takeTurn() {
    return state.getAndIncrement();
  }

  long idIn(long state) {
    return first + turn(state) * step;
  }

  static long leftIn(long state) {
    return Math.max(count(state) - turn(state), 0);
  }

  long left() {
    return leftIn(state.get());
  }

  boolean isSpoilt(long now) {
    return now >= expiry || origin.isObsolete();
  }

  /** What the call wants, or null. It drops the ids that are too low for the call. */
  Run take(Call call) {
    while (true) {
      long before = state.get();
      long from = Math.max(turn(before), call.kind == Call.Kind.AFTER ? placeAbove(call.after) : 0);
      long taken = Math.min(call.count, count(before) - from);
      if (taken < (call.kind == Call.Kind.BLOCK ? call.count : 1)) {
        return null;
      }
      if (state.compareAndSet(before, count(before) << 32 | from + taken)) {
        droppedSinceLook += from - turn(before);
        return new Run(first + from * step, taken, step);
      }
    }
  }

  private long placeAbove(long id) {
    if (Long.compareUnsigned(id, first) < 0) {
      return 0;
    }
    long place = Long.divideUnsigned(id - first, step);
    return place >>> 32 == 0 ? place + 1 : 1L << 32;
  }

  /** Takes in a later run, if that goes on where this one ends. */
  boolean join(Run run, Origin from, long until) {
    while (true) {
      long before = state.get();
      if (from != origin || until != expiry || run.step() != step || leftIn(before) == 0
          || run.first() != first + count(before) * step || count(before) > MOST_JOINED) {
        return false;
      }
      if (state.compareAndSet(before, before + (run.count() << 32))) {
        leftAtLook += run.count();
        return true;
      }
    }
  }

  /** Drops what nobody has taken, and returns how much that was. */
  long close() {
    long left = leftIn(state.getAndSet(0));
    droppedSinceLook += left;
    return left;
  }
}
