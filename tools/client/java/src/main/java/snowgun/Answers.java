package snowgun;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** How each server last answered an asker: whom to ask next, and what to tell a call that fails. */
final class Answers {
  static final long MAX_BATCH = 65536;

  /** The refusals that waiting will not mend. */
  static final Map<String, SnowgunException.Reason> FINAL =
      Map.ofEntries(Map.entry("unknown_stream", SnowgunException.Reason.UNKNOWN_STREAM),
          Map.entry("exhausted", SnowgunException.Reason.EXHAUSTED),
          Map.entry("bad_request", SnowgunException.Reason.BAD_REQUEST),
          Map.entry("bad_version", SnowgunException.Reason.BAD_REQUEST),
          Map.entry("forbidden", SnowgunException.Reason.FORBIDDEN));

  private static final long PAUSE_IN_NEED = 50 * Clock.MILLI;

  static final class Last {
    final Backoff backoff = new Backoff();
    String status = ""; // empty if it has been silent since
    long askedAt = Clock.LONG_AGO; // for that status
    long triedAt = Clock.LONG_AGO;
    long maxBatch = MAX_BATCH;

    boolean isRefusal() {
      return !status.isEmpty() && !status.equals("ok");
    }
  }

  private final Link link;
  private final Map<Server, Last> byServer = new HashMap<>();

  Answers(Link link) {
    this.link = link;
  }

  Last of(Server server) {
    return byServer.computeIfAbsent(server, any -> new Last());
  }

  private long pausedUntil(Server server) {
    return Math.max(server.backoff.until, of(server).backoff.until);
  }

  /** It is urgent if a call waits. */
  long readyAt(Server server, boolean urgent) {
    long paused = pausedUntil(server);
    return urgent
        ? Math.min(Math.max(paused, server.drainingUntil), of(server).triedAt + PAUSE_IN_NEED)
        : Math.max(paused, Math.min(server.drainingUntil, server.triedAt + Clock.SECOND));
  }

  /** The first that is not being avoided; or else the one that can be tried soonest. */
  Server nextServer(boolean urgent, long now) {
    Server best = link.servers.get(0);
    for (Server each : link.servers) {
      if (pausedUntil(each) <= now && each.drainingUntil <= now) {
        return each;
      }
      best = readyAt(each, urgent) < readyAt(best, urgent) ? each : best;
    }
    return best;
  }

  /** One server may lack a stream that the others have, as while it is being rolled out. */
  boolean haveAllRefused(long since) {
    for (Server each : link.servers) {
      Last vote = of(each);
      if (each.address != null && (vote.askedAt < since || !FINAL.containsKey(vote.status))) {
        return false;
      }
    }
    return true;
  }

  /** Each server's part of a message, and then the hint, which may be null. */
  String troubles(StreamRecord record, String hint) {
    List<String> all = new ArrayList<>();
    boolean anySilent = false;
    for (Server each : link.servers) {
      Last last = of(each);
      String trouble = last.status;
      if (record.setAside.containsKey(each)) {
        trouble = "set aside: " + record.setAside.get(each);
      } else if (trouble.equals("too_many")) {
        trouble += ": it grants at most " + last.maxBatch + " at once";
      } else if (!last.isRefusal() && each.isAnswering(Clock.now())) {
        trouble = "no answer in time";
      } else if (!last.isRefusal()) {
        trouble = each.silence(Clock.now());
        anySilent = true;
      }
      all.add(each.name + ": " + explain(trouble));
    }
    if (hint != null) {
      all.add(hint);
    }
    if (anySilent && link.keys.failure != null) {
      all.add(link.keys.failure);
    }
    return String.join("; ", all);
  }

  private static String explain(String status) {
    return status.equals("no_lease") ? "no_lease (it is up, but not ready: see its /readyz)"
                                     : status;
  }
}
