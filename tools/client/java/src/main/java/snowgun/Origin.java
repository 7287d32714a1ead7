package snowgun;

import java.util.ArrayList;
import java.util.List;

/** A cluster at one revision. "snowgun advance" makes it obsolete, and its ids with it. */
final class Origin {
  /** However long maxAge is, a check comes at least this often. */
  static final long LONGEST_UNCHECKED = Clock.SECOND;

  final long revision;
  final List<Long> askedAt = new ArrayList<>(); // the steps of a check
  Server server;
  long confirmedAt; // when the request that last confirmed it was sent
  long unansweredAt = Clock.LONG_AGO; // and the last one of a check in vain
  boolean obsolete;

  private final long maxAge;

  Origin(long revision, Link.Flight flight, long maxAge) {
    this.revision = revision;
    this.maxAge = maxAge;
    confirm(flight);
  }

  void confirm(Link.Flight flight) {
    server = flight.server;
    confirmedAt = flight.sentAt;
    askedAt.clear();
  }

  private long checkedAt() {
    return Math.max(confirmedAt, unansweredAt);
  }

  long checkDue() {
    return checkedAt() + Math.min(maxAge, LONGEST_UNCHECKED) / 2;
  }

  long trustedUntil() {
    return obsolete ? Clock.LONG_AGO
                    : Math.min(confirmedAt + maxAge, checkedAt() + LONGEST_UNCHECKED);
  }
}
