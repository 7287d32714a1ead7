package snowgun;

import java.util.ArrayList;
import java.util.List;

/** A cluster at one revision. "snowgun advance" makes it obsolete, and its ids with it. */
final class Origin {
  /** However long maxAge is, a check comes at least this often. */
  static final long LONGEST_UNCHECKED = Clock.SECOND;

  static final int CHECK_STEPS = 3;
  static final long LEAST_PAUSE = 100 * Clock.MILLI;

  final long revision;
  final List<Long> askedAt = new ArrayList<>(); // the steps of a check
  Server server;
  long confirmedAt; // when the request that last confirmed it was sent
  volatile long trustedUntil;

  private final Link link;
  private long checkedAt = Clock.LONG_AGO; // the same, or the last request of a check in vain
  private volatile long wallOffset;
  // Before this time a caller needs only the monotonic clock.
  private volatile long wallDue = Clock.LONG_AGO;

  Origin(long revision, Flight flight, Link link) {
    this.revision = revision;
    this.link = link;
    confirm(flight);
  }

  /** Whether a caller may take its ids without the lock. */
  boolean isTrusted(long now) {
    return now < trustedUntil && (now < wallDue || isWallSteady(now));
  }

  private boolean isWallSteady(long now) {
    if (Clock.isJump(wallOffset, Clock.wallOffset())) {
      return false;
    }
    wallDue = now + Clock.MILLI;
    return true;
  }

  void confirm(Flight flight) {
    server = flight.server;
    confirmedAt = flight.sentAt;
    wallOffset = link.wallOffset;
    endCheck(confirmedAt);
  }

  void endCheck(long lastAskedAt) {
    checkedAt = Math.max(checkedAt, lastAskedAt);
    askedAt.clear();
    // Over a long link a check takes longer, and a longer maxAge must allow for that.
    long unchecked = LONGEST_UNCHECKED + CHECK_STEPS * (pause() - LEAST_PAUSE);
    trustedUntil = Math.min(confirmedAt + link.settings.maxAge(), checkedAt + unchecked);
  }

  private long pause() {
    return Math.max(LEAST_PAUSE, server.patience());
  }

  /** When the next step of a check is. */
  long checkDue() {
    return askedAt.isEmpty() ? checkedAt + Math.min(link.settings.maxAge(), LONGEST_UNCHECKED) / 2
                             : askedAt.get(askedAt.size() - 1) + pause();
  }

  void makeObsolete() {
    trustedUntil = Clock.LONG_AGO;
  }

  boolean isObsolete() {
    return trustedUntil == Clock.LONG_AGO;
  }
}
