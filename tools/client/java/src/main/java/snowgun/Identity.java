package snowgun;

import java.math.BigInteger;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;

/** What a server says of itself, and whether its ids can be used beside another's. */
final class Identity {
  /** Every datagram begins with this, since the server behind an address can be replaced. */
  static final List<Wire.Question> CHECK = List.of(ask(0));

  /** These tell whether all of an identity still holds. */
  static final List<Wire.Question> HEAD =
      List.of(ask(0), ask(1L << 32), new Wire.Question(Wire.DESCRIBE, 0, 0));

  static final int ROOM = Wire.MAX_MESSAGES - HEAD.size();
  private static final int MOST_PARTS = 4096;

  /** While this stays the same, so does the identity. */
  record Digest(long cluster, long fingerprint, Wire.Answer summary, Wire.Answer described) {}

  private record Progression(BigInteger start, BigInteger step, BigInteger max) {
    Progression(long start, long step, long max) {
      this(Shape.unsigned(start), BigInteger.valueOf(Math.max(step, 1)), Shape.unsigned(max));
    }
  }

  final Digest digest;
  final Shape shape;
  final Set<Long> links = new HashSet<>();
  final Set<Long> deniedLinks = new HashSet<>();
  private final int partCount;
  private final List<Wire.Answer> parts = new ArrayList<>();

  Identity(Digest digest, Shape shape) {
    this.digest = digest;
    this.shape = shape;
    partCount = digest.summary().granted() > MOST_PARTS ? 0 : (int) digest.summary().granted();
  }

  private static Wire.Question ask(long part) {
    return new Wire.Question(Wire.IDENTIFY, part, 0);
  }

  static boolean isClusterId(long number) {
    return number >>> 33 != 0;
  }

  static List<Wire.Question> askParts(int first, int last) {
    List<Wire.Question> questions = new ArrayList<>();
    for (int part = first; part <= last && questions.size() < ROOM; part++) {
      questions.add(ask(part));
    }
    return questions;
  }

  void learn(Wire.Question question, Wire.Answer answer) {
    if (question.operation() != Wire.IDENTIFY) {
      return;
    }
    if (isClusterId(question.argument())) {
      (answer.granted() > 0 ? links : deniedLinks).add(question.argument());
    } else if (question.argument() == parts.size() + 1 && parts.size() < partCount) {
      parts.add(answer);
    }
  }

  /** What it must still be asked before it can be judged. */
  List<Wire.Question> openQuestions(Iterable<Identity> used) {
    List<Wire.Question> questions = askParts(parts.size() + 1, partCount);
    for (Identity each : used) {
      long other = each.digest.cluster();
      if (isApartFrom(each) && !deniedLinks.contains(other) && questions.size() < ROOM) {
        questions.add(ask(other));
      }
    }
    return questions;
  }

  private boolean isApartFrom(Identity other) {
    long own = digest.cluster();
    long others = other.digest.cluster();
    return own != others && !links.contains(others) && !other.links.contains(own);
  }

  /** Why it does not belong with a server whose ids were used; or null. */
  String mismatch(Identity used) {
    if (!shape.equals(used.shape)) {
      return "it serves " + shape + ", but ids were used from a server of " + used.shape;
    }
    if (digest.fingerprint() != used.digest.fingerprint()) {
      return "its fingerprint differs from that of the ids used, as with another code key";
    }
    if (!isApartFrom(used)) {
      return null;
    }
    String shared = shape.isSnowflake() ? sharedWorker(used) : sharedValue(values(), used.values());
    String text =
        "it is of cluster %016x, but ids were used from cluster %016x, and both may use %s";
    return shared == null ? null : text.formatted(digest.cluster(), used.digest.cluster(), shared);
  }

  private boolean hasPool() {
    return !parts.isEmpty() && parts.stream().allMatch(Wire.Answer::isOk);
  }

  /** What the server does not say is taken at its widest, here and for values. */
  private List<Wire.Answer> workers() {
    return hasPool() ? parts : List.of(new Wire.Answer("ok", Long.MAX_VALUE, 0, 0));
  }

  private Progression values() {
    if (hasPool() && parts.size() > 1) {
      return new Progression(parts.get(0).value(), parts.get(0).step(), parts.get(1).value());
    }
    return new Progression(0, 1, -1);
  }

  /** Whether granted ids lie in its pool. A code does not show that. */
  boolean covers(Wire.Answer run) {
    long last = run.value() + (run.granted() - 1) * run.step();
    if (!shape.isSnowflake()) {
      Progression pool = values();
      long start = pool.start().longValue();
      long step = pool.step().longValue();
      return Long.remainderUnsigned(run.value() - start, step) == 0 && run.step() % step == 0
          && Long.compareUnsigned(start, run.value()) <= 0
          && Long.compareUnsigned(last, pool.max().longValue()) <= 0;
    }
    long low = shape.workerOf(run.value());
    long high = shape.workerOf(last);
    for (Wire.Answer each : workers()) {
      if (each.value() <= low && low <= high && high - each.value() < each.granted()) {
        return true;
      }
    }
    return false;
  }

  private String sharedWorker(Identity other) {
    List<Wire.Answer> others = other.workers();
    for (Wire.Answer own : workers()) {
      for (Wire.Answer each : others) {
        long first = Math.max(own.value(), each.value());
        if (first < Math.min(own.value() + own.granted(), each.value() + each.granted())) {
          return "worker " + first;
        }
      }
    }
    return null;
  }

  private static String sharedValue(Progression low, Progression high) {
    if (low.start().compareTo(high.start()) > 0) {
      return sharedValue(high, low);
    }
    // The least k for which high.start + k * high.step is also low.start, modulo low.step.
    BigInteger divisor = high.step().gcd(low.step());
    BigInteger[] shortBy = low.start().subtract(high.start()).divideAndRemainder(divisor);
    BigInteger period = low.step().divide(divisor);
    BigInteger steps =
        shortBy[0].multiply(high.step().divide(divisor).modInverse(period)).mod(period);
    BigInteger value = high.start().add(steps.multiply(high.step()));
    boolean shared = shortBy[1].signum() == 0 && value.compareTo(low.max().min(high.max())) <= 0;
    return shared ? "the value " + value : null;
  }
}
