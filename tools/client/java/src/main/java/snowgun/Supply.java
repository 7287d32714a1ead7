package snowgun;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * Keeps one stream or tenant supplied: what to ask of which server, and what to make of replies.
 */
final class Supply {
  private static final long MAX_BATCH = 65536;
  private static final int SILENCES_FOR_A_TENANT = 4;
  // A reload can raise max_batch or max, and no reply says that it has.
  private static final long LIMITS_LAST = 5 * Clock.SECOND;
  // The refusals that waiting will not mend.
  private static final Map<String, SnowgunException.Reason> FINAL =
      Map.ofEntries(Map.entry("unknown_stream", SnowgunException.Reason.UNKNOWN_STREAM),
          Map.entry("exhausted", SnowgunException.Reason.EXHAUSTED),
          Map.entry("bad_request", SnowgunException.Reason.BAD_REQUEST),
          Map.entry("bad_version", SnowgunException.Reason.BAD_REQUEST),
          Map.entry("forbidden", SnowgunException.Reason.FORBIDDEN));

  /** How a server last answered this supply. */
  private static final class LastAnswer {
    final Backoff backoff = new Backoff();
    String status = ""; // empty if it has been silent since
    long triedAt = Clock.LONG_AGO;
    long maxBatch = MAX_BATCH;
  }

  final Calls calls;

  private final StreamRecord record;
  private final Link link;
  private final Options.Settings settings;
  private final Map<Server, LastAnswer> lastAnswers = new HashMap<>();
  private Link.Flight awaited;
  private long retryAt;
  private long limitedUntil = Clock.LONG_AGO;
  private boolean onlyForCalls;
  private int silences;
  private long highest;

  Supply(StreamRecord record, long tenant, Link link, Options.Settings settings) {
    this.record = record;
    this.link = link;
    this.settings = settings;
    calls = new Calls(record, tenant, link, settings);
  }

  private LastAnswer lastAnswer(Server server) {
    return lastAnswers.computeIfAbsent(server, any -> new LastAnswer());
  }

  /** Serves calls, and asks for what is lacking. Returns when it is next due. */
  long pump(long now) {
    calls.serve(now);
    return askAsNeeded(now);
  }

  private long askAsNeeded(long now) {
    while (true) {
      if (awaited != null) {
        if (now < retryAt && !awaited.failed) {
          return retryAt;
        }
        awaited.server.onSilence(awaited.sentAt, now);
        lastAnswer(awaited.server).status = "";
        // Slow questions have used up nothing, so they do not shrink the first take.
        if (awaited.hasTakes() || calls.cache.hasHadIds) {
          silences = Math.min(silences + 1, 32);
        }
        awaited = null;
      }
      if (wanted(record.shape, now) == 0) {
        long staleAt = calls.cache.staleAt();
        return staleAt > now && settings.prefetch() ? staleAt : Clock.NEVER;
      }
      Server server = nextServer(now);
      if (readyAt(server) > now) {
        return readyAt(server);
      }
      ask(server, now);
    }
  }

  private long wanted(Shape shape, long now) {
    // Ids that only await their check need no others to be taken. If no server answers it, the call
    // asks for one more: a refusal then says why, and a grant confirms them all.
    boolean heldBack = calls.cache.isHeldBack(now);
    boolean lacking = !calls.waiting.isEmpty() && (!heldBack || record.cutOff);
    long need = !lacking ? 0 : heldBack ? 1 : calls.waiting.getFirst().count;
    // Tenants are many, so they do not all keep asking through an outage.
    if (calls.tenant != 0 && silences >= SILENCES_FOR_A_TENANT) {
      return need;
    }
    // A supply that has never had ids asks only while a call waits.
    if (shape == null || !lacking && !calls.cache.hasHadIds || !settings.prefetch()
        || onlyForCalls) {
      return need;
    }
    long shortfall = calls.cache.shortfall(shape.isSnowflake(), now);
    // A first call for one id fills the cache too, since the first refill is the slowest.
    return need == 1 && !calls.cache.hasHadIds ? need + shortfall : Math.max(need, shortfall);
  }

  private long avoidUntil(Server server) {
    return Math.max(server.backoff.until, lastAnswer(server).backoff.until);
  }

  private long readyAt(Server server) {
    long longestPause = calls.waiting.isEmpty() ? Clock.SECOND : 50 * Clock.MILLI;
    return Math.min(avoidUntil(server), lastAnswer(server).triedAt + longestPause);
  }

  /** The first that is not being avoided; or else the one that can be tried soonest. */
  private Server nextServer(long now) {
    Server best = link.servers.get(0);
    for (Server each : link.servers) {
      if (avoidUntil(each) <= now) {
        return each;
      }
      best = readyAt(each) < readyAt(best) ? each : best;
    }
    return best;
  }

  private void ask(Server server, long now) {
    Shape shape = record.shapeAt(server);
    if (!calls.waiting.isEmpty() && calls.refuseMisuse(shape)) {
      return;
    }
    // Each retry to a lone server that was only slow leaves a gap, which a counter shows.
    boolean wary = link.servers.size() == 1 && shape != null && !shape.isSnowflake();
    long patience = Math.max(server.patience(), wary ? 200 * Clock.MILLI : 0);
    retryAt = now + Math.min(patience, settings.deadline() / 4);
    lastAnswer(server).triedAt = now;
    var questions =
        shape == null ? record.questionsFor(server) : takes(shape, lastAnswer(server), now);
    awaited = new Link.Flight(server, record.headFor(server, shape), questions, now);
    link.send(record.crc, awaited, this::onReply);
  }

  private List<Wire.Question> takes(Shape shape, LastAnswer last, long now) {
    long argument = settings.ordered() ? highest : calls.tenant;
    if (calls.block() > 0 && !calls.cache.isHeldBack(now)) {
      return List.of(new Wire.Question(Wire.TAKE, argument, calls.block()));
    }
    calls.cache.retarget(shape.isSnowflake(), now);
    // A slow server grants every attempt. Halved, all the retries take less than the first did.
    long left = Math.max(wanted(shape, now) >> (shape.isSnowflake() ? 0 : silences), 1);
    long size = shape.kind() == Shape.CODE ? 1 : last.maxBatch;
    List<Wire.Question> questions = new ArrayList<>();
    for (; left > 0 && questions.size() < Identity.ROOM; left -= size) {
      questions.add(new Wire.Question(Wire.TAKE, argument, Math.min(size, left)));
    }
    return questions;
  }

  private void onReply(Link.Flight flight, List<Wire.Answer> answers, long now) {
    awaited = flight == awaited ? null : awaited;
    int first = flight.headSize;
    boolean hasTakes = flight.hasTakes();
    List<Run> runs = new ArrayList<>();
    for (int at = first; hasTakes && at < answers.size(); at++) {
      silences = 0;
      Wire.Answer got = answers.get(at);
      Run run = new Run(got.value(), got.granted(), got.step());
      if (got.isOk() && run.count() > 0 && run.count() <= flight.questions.get(at).wanted()
          && run.step() > 0 && Long.compareUnsigned(run.get(run.count() - 1), run.first()) >= 0) {
        runs.add(run);
      }
    }
    LastAnswer last = lastAnswer(flight.server);
    String verdict = record.read(flight, answers);
    if (verdict.equals("set_aside")) {
      last.status = "";
      last.backoff.pause(now + Clock.SECOND);
    } else if (verdict.equals("ok") && !runs.isEmpty()) {
      last.status = "ok";
      last.backoff.pause(Clock.LONG_AGO);
      hold(flight, answers.get(0).granted(), runs, now);
    } else if (verdict.equals("ok") && hasTakes) {
      onRefusal(flight.server, answers.get(first), flight.questions.get(first).wanted(), now);
    } else if (!verdict.equals("ok") && !verdict.equals("undecided")) {
      onRefusal(flight.server, new Wire.Answer(verdict, 0, 0, 0), 0, now);
    }
  }

  private void hold(Link.Flight flight, long revision, List<Run> runs, long now) {
    if (now >= limitedUntil) {
      onlyForCalls = false;
      lastAnswer(flight.server).maxBatch = MAX_BATCH;
    }
    // Without prefetching, a call gets only ids that were asked for after it began.
    Call call = calls.waiting.peekFirst();
    boolean welcome = settings.prefetch() || call != null && flight.sentAt >= call.beganAt;
    Origin origin = welcome ? record.use(flight, revision) : null;
    if (origin == null) {
      return;
    }
    link.onIds(flight.server, now);
    long expiry = record.shape.isSnowflake() ? flight.sentAt + settings.maxAge() : Clock.NEVER;
    for (Run run : runs) {
      // A reply can be overtaken by a later one.
      if (!settings.ordered() || Long.compareUnsigned(run.first(), highest) > 0) {
        highest = settings.ordered() ? run.get(run.count() - 1) : 0;
        calls.cache.add(new Cache.Held(run, origin, expiry));
      }
    }
    calls.serve(now);
  }

  private void onRefusal(Server server, Wire.Answer answer, long asked, long now) {
    LastAnswer last = lastAnswer(server);
    String status = answer.status();
    last.status = status;
    if (status.equals("busy")) {
      last.backoff.pause(now + Math.min(Math.max(answer.value(), 0), 1_000_000) * 1000);
    } else if (status.equals("too_many") && answer.value() > 0 && answer.value() < asked) {
      last.maxBatch = answer.value();
      limitedUntil = now + LIMITS_LAST;
      if (calls.block() > answer.value()) {
        fail(calls.waiting.getFirst(), SnowgunException.Reason.TOO_MANY);
      }
    } else if (status.equals("exhausted") && asked > Math.max(calls.block(), 1)) {
      // A counter's last values can still be had, a few at a time.
      last.maxBatch = asked / 2;
      limitedUntil = now + LIMITS_LAST;
      onlyForCalls = true;
    } else if (FINAL.containsKey(status)) {
      last.backoff.fail(now);
      onFinalRefusal(FINAL.get(status));
    } else {
      last.backoff.fail(now);
      server.onFailure(status, now);
      if (status.equals("draining")) { // long enough for "snowgun drain --wait" to see us gone
        last.backoff.pause(now + Clock.jitter(10 * Clock.SECOND));
      }
    }
  }

  private void onFinalRefusal(SnowgunException.Reason reason) {
    // One server may lack a stream that the others have, as while it is being rolled out.
    long since = calls.waiting.isEmpty() ? Clock.LONG_AGO : calls.waiting.getFirst().beganAt;
    for (Server each : link.servers) {
      LastAnswer vote = lastAnswer(each);
      if (each.address != null && (vote.triedAt < since || !FINAL.containsKey(vote.status))) {
        return;
      }
    }
    onlyForCalls = true;
    if (calls.block() > 0) {
      fail(calls.waiting.getFirst(), reason);
    } else {
      calls.failAll(reason, troubles(reason));
    }
  }

  void fail(Call call, SnowgunException.Reason reason) {
    calls.fail(call, reason, troubles(reason));
  }

  /** How each server last answered. */
  private String troubles(SnowgunException.Reason reason) {
    List<String> all = new ArrayList<>();
    for (Server each : link.servers) {
      String trouble = lastAnswer(each).status.isEmpty() ? each.silence() : lastAnswer(each).status;
      if (record.setAside.containsKey(each)) {
        trouble = "set aside: " + record.setAside.get(each);
      } else if (trouble.equals("too_many")) {
        trouble += ": it grants at most " + lastAnswer(each).maxBatch + " at once";
      } else if (trouble.equals("ok") && reason == SnowgunException.Reason.UNAVAILABLE) {
        trouble = "no answer in time";
      }
      all.add(each.name + ": " + trouble);
    }
    if (reason == SnowgunException.Reason.BAD_REQUEST && calls.tenant != 0) {
      all.add("the stream's max_tenants may leave no room for it");
    } else if (reason == SnowgunException.Reason.BAD_REQUEST && highest != 0) {
      all.add("the servers' clocks are behind the last id, as after `snowgun clock accept`");
      all.add("wait until they pass it, or open a new client to start a new order");
    }
    return String.join("; ", all);
  }
}
