package snowgun;

import java.util.ArrayList;
import java.util.List;

/** A cluster at one revision. "snowgun advance" makes it obsolete, and its ids with it. */
final class Origin {
  /** Held ids are good for this long after a request that confirmed them was sent. */
  static final long TRUST = Clock.SECOND;

  final long revision;
  final List<Long> askedAt = new ArrayList<>(); // the steps of a check
  Server server;
  long confirmedAt;
  long excusedAt = Clock.LONG_AGO;
  boolean obsolete;

  Origin(long revision, Link.Flight flight) {
    this.revision = revision;
    confirm(flight);
  }

  void confirm(Link.Flight flight) {
    server = flight.server;
    confirmedAt = flight.sentAt;
    askedAt.clear();
  }

  long trustedUntil() {
    return obsolete ? Clock.LONG_AGO : Math.max(confirmedAt, excusedAt) + TRUST;
  }
}
