package snowgun;

import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/**
 * What a client knows of one stream: whose ids it has used, and whether they are still good.
 * Invariant: no server's ids are used unless it belongs with every identity that has been used.
 */
final class StreamRecord {
  private static final long CHECK_PAUSE = 100 * Clock.MILLI;
  private static final int CHECK_STEPS = 3;
  private static final int PARTS_AT_FIRST = 8;
  private static final int MOST_USED = 256;
  private static final String UNIDENTIFIED = "it cannot identify itself, and must be upgraded";

  final String name;
  final int crc;
  final Map<Server, String> setAside = new HashMap<>();
  Shape shape; // set before any id is held
  boolean cutOff; // a check has run its course, and no cluster has answered since

  private final Link link;
  private final long maxAge;
  private final Map<Identity.Digest, Identity> used = new LinkedHashMap<>();
  private final Map<Server, Identity> identities = new HashMap<>();
  private final Map<Long, Origin> origins = new HashMap<>();
  private long heardAt = Clock.LONG_AGO;
  private boolean poolsChange; // ids have come from outside the pool that a server had stated

  StreamRecord(String name, Link link, long maxAge) {
    this.name = name;
    this.maxAge = maxAge;
    this.link = link;
    crc = Wire.crc32c(name);
  }

  /** What the server must be asked before it can be asked for ids. */
  List<Wire.Question> questionsFor(Server server) {
    Identity known = identities.get(server);
    return known == null ? Identity.askParts(1, PARTS_AT_FIRST)
                         : known.openQuestions(used.values());
  }

  /** Null until the server may be asked for ids. */
  Shape shapeAt(Server server) {
    boolean ready = questionsFor(server).isEmpty() && !setAside.containsKey(server);
    return ready ? identities.get(server).shape : null;
  }

  /**
   * What stands before takes of that shape, or with null before questions. Once a pool has given
   * ids, those that show their place in it need no question.
   */
  List<Wire.Question> headFor(Server server, Shape taken) {
    boolean brief = taken != null && taken.kind() != Shape.CODE && !poolsChange
        && used.containsKey(identities.get(server).digest);
    return brief ? Identity.CHECK : Identity.HEAD;
  }

  /** Notes the cluster and its revision. Returns "ok", or why the server did not tell. */
  private String readOrigin(Link.Flight flight, List<Wire.Answer> answers) {
    // "bad_request" is how a server says that it has no such part.
    Wire.Answer first = answers.get(0);
    if (first.status().equals("bad_request")) {
      return "unidentified";
    }
    for (int at = 0; at < answers.size(); at++) {
      Wire.Answer each = answers.get(at);
      if (flight.questions.get(at).operation() != Wire.TAKE && !each.isOk()
          && !each.status().equals("bad_request")) {
        return each.status();
      }
    }
    if (!Identity.isClusterId(first.value())) {
      return "no_lease";
    }
    confirm(first.value(), first.granted(), flight);
    return "ok";
  }

  /** Returns "ok", "set_aside", "undecided", or the status that kept the server silent. */
  String read(Link.Flight flight, List<Wire.Answer> answers) {
    String status = readOrigin(flight, answers);
    if (status.equals("unidentified")) {
      identities.remove(flight.server);
      return putAside(flight.server, UNIDENTIFIED);
    }
    if (!status.equals("ok")) {
      // A server that lacks "identify" would not have refused it in this way.
      if (UNIDENTIFIED.equals(setAside.get(flight.server))) {
        takeBack(flight.server);
      }
      return status;
    }
    Identity known = identities.get(flight.server);
    if (flight.headSize == Identity.CHECK.size()) {
      if (known == null || !stillHolds(known, answers)) {
        identities.remove(flight.server);
        return "undecided";
      }
    } else {
      Wire.Answer first = answers.get(0);
      var digest = new Identity.Digest(first.value(), first.step(), answers.get(1), answers.get(2));
      if (known == null || !known.digest.equals(digest)) {
        known = new Identity(digest, Shape.read(digest.described()));
        if (known.shape == null) {
          return "bad_request";
        }
        identities.put(flight.server, known);
      }
    }
    for (int at = 0; at < answers.size(); at++) {
      known.learn(flight.questions.get(at), answers.get(at));
    }
    return questionsFor(flight.server).isEmpty() ? judge(flight.server, known) : "undecided";
  }

  /** Goes by the answers to a check and to takes. */
  private boolean stillHolds(Identity known, List<Wire.Answer> answers) {
    Wire.Answer first = answers.get(0);
    if (first.value() != known.digest.cluster() || first.step() != known.digest.fingerprint()) {
      return false;
    }
    for (Wire.Answer each : answers.subList(1, answers.size())) {
      if (each.isOk() && !known.covers(each)) {
        poolsChange = true;
        return false;
      }
    }
    return true;
  }

  private String judge(Server server, Identity known) {
    String why = null;
    for (Identity each : used.values()) {
      // Comparing it with itself would link a record's equals(), and so delay the first refill.
      if (why == null && each != known) {
        why = known.mismatch(each);
      }
    }
    if (used.size() >= MOST_USED && !used.containsKey(known.digest)) {
      why = "ids were used from " + MOST_USED + " other servers, and no more can be remembered";
    }
    if (why == null) {
      takeBack(server);
      return "ok";
    }
    known.deniedLinks.clear(); // a link can be made later, by "snowgun store adopt"
    return putAside(server, why);
  }

  private String putAside(Server server, String why) {
    if (!why.equals(setAside.put(server, why))) {
      String text = server.name + " is set aside for stream \"" + name + "\": " + why;
      server.report(Event.Kind.SET_ASIDE, text);
    }
    return "set_aside";
  }

  private void takeBack(Server server) {
    if (setAside.remove(server) != null) {
      String text = server.name + " is taken back for stream \"" + name + '"';
      server.report(Event.Kind.TAKEN_BACK, text);
    }
  }

  /** For a reply just found to be ok. Null if a later one has shown another revision. */
  Origin use(Link.Flight flight, long revision) {
    Identity known = identities.get(flight.server);
    Origin origin = origins.computeIfAbsent(
        known.digest.cluster(), any -> new Origin(revision, flight, maxAge));
    if (origin.revision != revision) {
      return null;
    }
    used.computeIfAbsent(known.digest, any -> known).links.addAll(known.links);
    shape = known.shape;
    return origin;
  }

  private void confirm(long cluster, long revision, Link.Flight flight) {
    heardAt = Math.max(heardAt, flight.sentAt);
    cutOff = false;
    Origin origin = origins.get(cluster);
    // Revisions have no order, so only the times of the requests say which is out of date.
    if (origin == null || flight.sentAt < origin.confirmedAt) {
      return;
    }
    if (origin.revision == revision) {
      origin.confirm(flight);
    } else {
      origin.obsolete = true;
      origins.put(cluster, new Origin(revision, flight, maxAge));
    }
  }

  /** Confirms the origins. Returns when it is next due. */
  long check(long now) {
    long due = Clock.NEVER;
    for (Origin each : origins.values()) {
      due = Math.min(due, check(each, now));
    }
    origins.values().removeIf(each -> each.obsolete);
    return due;
  }

  private long check(Origin origin, long now) {
    List<Long> askedAt = origin.askedAt;
    int steps = askedAt.size();
    long due = steps > 0 ? askedAt.get(steps - 1) + CHECK_PAUSE : origin.checkDue();
    if (now < due) {
      return due;
    }
    if (steps < CHECK_STEPS) {
      for (Server each : link.servers) {
        if (steps > 0 || each == origin.server) {
          var check = new Link.Flight(each, Identity.CHECK, List.of(), now);
          link.send(crc, check, (sent, got, at) -> readOrigin(sent, got));
        }
      }
      askedAt.add(now);
      return now + CHECK_PAUSE;
    }
    // If another cluster has answered, nothing can confirm these ids.
    origin.obsolete = heardAt >= askedAt.get(0);
    origin.unansweredAt = askedAt.get(steps - 1);
    cutOff |= !origin.obsolete;
    askedAt.clear();
    return now;
  }

  /** Makes every origin obsolete. */
  void dropIds() {
    origins.values().forEach(each -> each.obsolete = true);
    origins.clear();
  }

  /** Drops what it knows of servers that have left the list. */
  void forgetDeparted() {
    identities.keySet().retainAll(link.servers);
    setAside.keySet().retainAll(link.servers);
  }
}
