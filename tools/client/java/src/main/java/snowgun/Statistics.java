package snowgun;

import java.time.Duration;
import java.util.List;

/** Totals over all of a client's streams. Waits are the calls that waited for a server. */
public record Statistics(
    long ids, long waits, long failures, long failovers, List<Health> servers) {
  /** A server, as the client last saw it. The trouble says why it is not healthy. */
  public record Health(String server, boolean healthy, String trouble, Duration roundTrip,
      long requests, long replies) {}
}
