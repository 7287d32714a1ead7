package snowgun;

import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * What a client knows of one stream: whose ids it has used, and whether they are still good.
 * Invariant: no server's ids are used unless it belongs with every store that has been used.
 */
final class StreamRecord extends Schedule.Task {
  private static final int PARTS_AT_FIRST = 8;
  private static final int MOST_USED = 256;
  private static final String UNIDENTIFIED = "it cannot identify itself, and must be upgraded";

  final String name;
  final int crc;
  final Map<Server, String> setAside = new HashMap<>();
  Shape shape; // set before any id is held
  boolean cutOff; // a check has run its course, and no cluster has answered since
  long highest; // of the ids granted, if they are ordered

  private final Link link;
  private final Set<Supply> inUse = new HashSet<>();
  private final Map<Long, Identity.Store> used = new LinkedHashMap<>();
  private final Map<Server, Identity> identities = new HashMap<>();
  private final Map<Long, Origin> origins = new HashMap<>();
  private long heardAt = Clock.LONG_AGO;
  private boolean poolsChange; // ids have come from outside the pool that a server had stated

  StreamRecord(String name, Link link) {
    this.name = name;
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
        && identities.get(server).hasGivenIds;
    return brief ? Identity.CHECK : Identity.HEAD;
  }

  /** Notes the cluster and its revision. Returns "ok", or why the server did not tell. */
  private String readOrigin(Flight flight, List<Wire.Answer> answers) {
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
  String read(Flight flight, List<Wire.Answer> answers) {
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
    for (Identity.Store each : used.values()) {
      why = why != null ? why : known.mismatch(each);
    }
    if (used.size() >= MOST_USED && !used.containsKey(known.digest.cluster())) {
      why = "ids were used from " + MOST_USED + " other stores, and no more can be remembered";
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
  Origin use(Flight flight, long revision) {
    Identity known = identities.get(flight.server);
    long cluster = known.digest.cluster();
    Origin origin = origins.computeIfAbsent(cluster, any -> new Origin(revision, flight, link));
    if (origin.revision != revision) {
      return null;
    }
    used.put(cluster, known.mergeInto(used.get(cluster)));
    shape = known.shape;
    plan(origin);
    return origin;
  }

  private void confirm(long cluster, long revision, Flight flight) {
    heardAt = Math.max(heardAt, flight.sentAt);
    cutOff = false;
    Origin origin = origins.get(cluster);
    // Revisions have no order, so only the times of the requests say which is out of date.
    if (origin == null || flight.sentAt < origin.confirmedAt) {
      return;
    }
    if (origin.revision != revision || origin.trustedUntil <= Clock.now()) {
      inUse.forEach(Supply::wake);
    }
    if (origin.revision == revision) {
      origin.confirm(flight);
    } else {
      origin.makeObsolete();
      origins.put(cluster, new Origin(revision, flight, link));
    }
    plan(origins.get(cluster));
  }

  void setInUse(Supply supply, boolean used) {
    if (used && inUse.add(supply) && inUse.size() == 1) {
      origins.values().forEach(this::plan);
    } else if (!used && inUse.remove(supply) && inUse.isEmpty()) {
      // A check that is broken off shows nothing.
      origins.values().forEach(each -> each.askedAt.clear());
      cutOff = false;
      link.schedule.cancel(this);
    }
  }

  /** Snowflake ids are usually too old before they need a check. */
  private boolean needsChecks() {
    return !inUse.isEmpty() && shape != null
        && (!shape.isSnowflake() || link.settings.maxAge() > Origin.LONGEST_UNCHECKED);
  }

  private void plan(Origin origin) {
    // Without prefetching, it has nothing to confirm but a reply that came too slowly.
    if (needsChecks() && (link.settings.prefetch() || origin.trustedUntil <= Clock.now())) {
      link.schedule.runBy(this, origin.checkDue());
    }
  }

  /** Confirms the origins. */
  @Override
  long run(long now) {
    if (!needsChecks()) {
      return Clock.NEVER;
    }
    long due = Clock.NEVER;
    for (Origin each : origins.values()) {
      if (now >= each.checkDue()) {
        check(each, now);
      }
      due = Math.min(due, each.checkDue());
    }
    origins.values().removeIf(Origin::isObsolete);
    return due;
  }

  private void check(Origin origin, long now) {
    List<Long> askedAt = origin.askedAt;
    if (askedAt.size() < Origin.CHECK_STEPS) {
      // Silence lengthens the trust up to maxAge, so until then it must be recent.
      boolean lasts = now < origin.confirmedAt + link.settings.maxAge();
      for (Server each : link.servers) {
        boolean isUrgent = lasts && now >= each.lastSentAt + Origin.LEAST_PAUSE / 2;
        if ((!askedAt.isEmpty() || each == origin.server)
            && (isUrgent || each.backoff.until <= now)) {
          Flight.Reader reader = (sent, got, at) -> readOrigin(sent, got);
          each.send(crc, new Flight(each, Identity.CHECK, List.of(), this, reader));
        }
      }
      askedAt.add(now);
      return;
    }
    if (heardAt >= askedAt.get(0)) {
      origin.makeObsolete(); // another cluster has answered, so nothing can confirm these ids
    } else {
      origin.endCheck(askedAt.get(askedAt.size() - 1));
      cutOff = true;
    }
    inUse.forEach(Supply::wake);
  }

  /** Makes every origin obsolete. */
  void dropIds() {
    origins.values().forEach(Origin::makeObsolete);
    origins.clear();
    inUse.forEach(Supply::wake);
  }

  /** Drops what it knows of servers that have left the list. */
  void forgetDeparted() {
    identities.keySet().retainAll(link.servers);
    setAside.keySet().retainAll(link.servers);
  }
}
