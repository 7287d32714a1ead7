package snowgun;

import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;

/**
 * Asks servers for what a supply wants, and reads their replies. A call for a high id has an asker
 * of its own, so that what it is told changes nothing for other calls.
 */
final class Asker {
  private static final int MOST_AWAITED = 16;
  // A reload can raise max_batch or max, and no reply says that it has.
  private static final long LIMITS_LAST = 5 * Clock.SECOND;

  private final Supply supply;
  private final Call high; // null in the supply's own asker
  private final Calls calls;
  private final StreamRecord record;
  private final Link link;
  private final Options.Settings settings;
  private final Answers answers;
  private final ArrayDeque<Flight> awaited = new ArrayDeque<>();
  private long coming;
  private long limitedUntil = Clock.LONG_AGO;
  private int silences;

  Asker(Supply supply, Call high) {
    this.supply = supply;
    this.high = high;
    calls = supply.calls;
    record = supply.record;
    link = supply.link;
    settings = link.settings;
    answers = new Answers(link);
  }

  /** The first call that waits for this asker, or null. */
  private Call firstCall() {
    if (high != null) {
      return high.isDone() ? null : high;
    }
    return calls.line.isEmpty() ? calls.warming.peekFirst() : calls.line.getFirst();
  }

  private long block() {
    return high == null ? calls.block() : 0;
  }

  /** Sends what is wanted. Returns when it is next due. */
  long ask(long now) {
    while (true) {
      if (!awaited.isEmpty() && now >= awaited.getFirst().lateAt) {
        writeOff(now);
      }
      long due = awaited.isEmpty() ? Clock.NEVER : awaited.getFirst().lateAt;
      boolean urgent = firstCall() != null;
      Server server = answers.nextServer(urgent, now);
      Shape shape = record.shapeAt(server);
      long count = wanted(shape != null ? shape : record.shape, answers.of(server), now);
      boolean many = shape != null && silences == 0 && !answers.of(server).isRefusal();
      if (count == 0 || awaited.size() >= (many ? MOST_AWAITED : 1)) {
        return due;
      }
      if (answers.readyAt(server, urgent) > now) {
        return Math.min(due, answers.readyAt(server, urgent));
      }
      if (shape == null) {
        send(server, null, record.questionsFor(server), now);
      } else if (calls.misuse(shape) != null) {
        calls.refuseMisuse(shape);
        supply.minHeld = 0;
        return due;
      } else if (!calls.refuseMisuse(shape) && !supply.target.sample(shape, link.roundTrip())) {
        send(server, shape, takes(shape, count, answers.of(server), now), now);
      }
    }
  }

  private void writeOff(long now) {
    Flight late = awaited.getFirst();
    late.server.onSilence(late.sentAt, now);
    answers.of(late.server).status = "";
    // Slow questions have used up nothing, so they do not shrink the first take.
    if (coming > 0 || supply.cache.hasHadIds) {
      silences = Math.min(silences + 1, 32);
    }
    awaited.clear();
    coming = 0;
  }

  private static long mostForCall(Shape shape, Answers.Last last) {
    return shape != null && shape.kind() == Shape.CODE ? 1 : Identity.ROOM * last.maxBatch;
  }

  private long wanted(Shape shape, Answers.Last last, long now) {
    if (high != null) {
      return high.isDone() || coming > 0 ? 0 : supply.wantedAbove(shape, now);
    }
    return supply.wanted(shape, coming, mostForCall(shape, last), now);
  }

  boolean wantsMore(long now) {
    return supply.wanted(record.shape, coming, 0, now) > 0;
  }

  private long argument() {
    long least = high == null ? supply.tenant : high.after;
    return Long.compareUnsigned(least, record.highest) > 0 ? least : record.highest;
  }

  private List<Wire.Question> takes(Shape shape, long count, Answers.Last last, long now) {
    if (block() > 0 && !supply.cache.isHeldBack(now)) {
      return List.of(new Wire.Question(Wire.TAKE, argument(), block()));
    }
    long left = count;
    if (silences > 0 && !shape.isSnowflake()) {
      // A slow server grants every attempt. Together, the retries take half of what the first did.
      long most = Math.max(supply.target.base(shape), calls.lack(mostForCall(shape, last)));
      left = Math.max(Math.min(count, most) >> silences + 1, 1);
    }
    long size = shape.kind() == Shape.CODE ? 1 : last.maxBatch;
    List<Wire.Question> questions = new ArrayList<>();
    for (; left > 0 && questions.size() < Identity.ROOM; left -= size) {
      questions.add(new Wire.Question(Wire.TAKE, argument(), Math.min(size, left)));
    }
    return questions;
  }

  private void send(Server server, Shape shape, List<Wire.Question> questions, long now) {
    Flight flight =
        new Flight(server, record.headFor(server, shape), questions, supply, this::onReply);
    // Each retry to a lone server that was only slow leaves a gap, which a counter shows.
    boolean wary = link.servers.size() == 1 && shape != null && !shape.isSnowflake();
    long least = wary ? Math.min(200 * Clock.MILLI, settings.deadline() / 4) : 0;
    flight.lateAt = flight.sentAt + Math.max(server.patience(), least);
    answers.of(server).triedAt = now;
    server.triedAt = now;
    awaited.add(flight);
    coming += flight.wanted;
    server.send(record.crc, flight);
  }

  private void onReply(Flight flight, List<Wire.Answer> reply, long now) {
    if (supply.gone) {
      return;
    }
    if (awaited.remove(flight) && flight.wanted > 0) {
      coming -= flight.wanted;
      silences = 0;
    }
    List<Run> runs = flight.runsIn(reply);
    Answers.Last last = answers.of(flight.server);
    String verdict = record.read(flight, reply);
    if (verdict.equals("set_aside")) {
      last.status = "";
      last.backoff.pause(now + Clock.SECOND);
    } else if (verdict.equals("ok") && !runs.isEmpty()) {
      last.status = "ok";
      last.backoff.pause(Clock.LONG_AGO);
      hold(flight, reply.get(0).granted(), runs, now);
    } else if (verdict.equals("ok") && flight.wanted > 0) {
      int first = flight.headSize;
      onRefusal(flight, reply.get(first), flight.questions.get(first).wanted(), now);
    } else if (!verdict.equals("ok") && !verdict.equals("undecided")) {
      onRefusal(flight, new Wire.Answer(verdict, 0, 0, 0), 0, now);
    }
    supply.wake();
  }

  private void hold(Flight flight, long revision, List<Run> runs, long now) {
    if (now >= limitedUntil) {
      supply.onlyForCalls = false;
      answers.of(flight.server).maxBatch = Answers.MAX_BATCH;
    }
    // Without prefetching, a call gets only ids that were asked for after it began.
    Call call = firstCall();
    boolean welcome = settings.prefetch() || call != null && flight.sentAt >= call.beganAt;
    Origin origin = welcome ? record.use(flight, revision) : null;
    if (origin == null) {
      return;
    }
    link.onIds(flight.server, now);
    long expiry = record.shape.isSnowflake() ? flight.sentAt + settings.maxAge() : Clock.NEVER;
    supply.cache.look(now); // in an empty cache, the calls that wait then come before new ones
    for (Run run : runs) {
      // A reply can be overtaken by a later one.
      if (!settings.ordered() || Long.compareUnsigned(run.first(), record.highest) > 0) {
        record.highest = settings.ordered() ? run.get(run.count() - 1) : 0;
        supply.cache.add(run, origin, expiry);
      }
    }
    if (high != null && call != null) {
      calls.serve(high, now);
    }
    supply.serve(now);
  }

  private void onRefusal(Flight flight, Wire.Answer answer, long asked, long now) {
    Answers.Last last = answers.of(flight.server);
    String status = answer.status();
    last.status = status;
    last.askedAt = flight.sentAt;
    if (status.equals("busy")) {
      last.backoff.pause(now + Math.min(Math.max(answer.value(), 0), 1_000_000) * 1000);
    } else if (status.equals("too_many") && answer.value() > 0 && answer.value() < asked) {
      last.maxBatch = answer.value();
      limitedUntil = now + LIMITS_LAST;
      if (block() > answer.value()) {
        fail(firstCall(), SnowgunException.Reason.TOO_MANY);
      }
    } else if (status.equals("exhausted") && asked > Math.max(block(), 1)) {
      // A counter's last values can still be had, a few at a time.
      last.maxBatch = Math.min(last.maxBatch, asked / 2);
      last.askedAt = Clock.LONG_AGO;
      limitedUntil = now + LIMITS_LAST;
      supply.onlyForCalls = true;
    } else if (Answers.FINAL.containsKey(status)) {
      last.backoff.fail(now);
      onFinalRefusal(Answers.FINAL.get(status));
    } else {
      last.backoff.fail(now);
      flight.server.onFailure(status, now);
    }
  }

  private void onFinalRefusal(SnowgunException.Reason reason) {
    Call first = firstCall();
    if (!answers.haveAllRefused(first == null ? Clock.LONG_AGO : first.beganAt)) {
      return;
    }
    supply.onlyForCalls |= high == null;
    for (Call each : block() > 0 ? List.of(first) : calls.all()) {
      if (each.asker == this) {
        fail(each, reason);
      }
    }
  }

  void fail(Call call, SnowgunException.Reason reason) {
    String hint = reason == SnowgunException.Reason.BAD_REQUEST ? whyBad() : null;
    calls.fail(call, reason, answers.troubles(record, hint));
  }

  private String whyBad() {
    if (supply.tenant != 0) {
      return "the stream's max_tenants may leave no room for it";
    } else if (high != null && argument() == high.after) {
      return Long.toUnsignedString(high.after)
          + " is ahead of the servers' clocks, or is not an id of this stream";
    } else if (record.highest != 0) {
      return "the servers' clocks are behind the last id, as after `snowgun clock accept`; "
          + "wait until they pass it, or open a new client to start a new order";
    }
    return null;
  }
}
