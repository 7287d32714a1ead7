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

  /** All that is known of a store whose ids were used, whatever its settings were at the time. */
  record Store(long cluster, long fingerprint, Shape shape, Pool pool, Set<Long> links) {}

  final Digest digest;
  final Shape shape;
  final Set<Long> links = new HashSet<>();
  final Set<Long> deniedLinks = new HashSet<>();
  boolean hasGivenIds;

  private final int partCount;
  private final List<Wire.Answer> parts = new ArrayList<>();
  private Pool pool;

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
      pool = null;
    }
  }

  /** What it must still be asked before it can be judged. */
  List<Wire.Question> openQuestions(Iterable<Store> used) {
    List<Wire.Question> questions = askParts(parts.size() + 1, partCount);
    for (Store each : used) {
      long other = each.cluster();
      if (isApartFrom(each) && !deniedLinks.contains(other) && questions.size() < ROOM) {
        questions.add(ask(other));
      }
    }
    return questions;
  }

  private boolean isApartFrom(Store other) {
    long own = digest.cluster();
    return own != other.cluster && !links.contains(other.cluster) && !other.links.contains(own);
  }

  /** Why it does not belong with a store whose ids were used; or null. */
  String mismatch(Store used) {
    // A record's equals() is linked at its first use, which would delay the first refill.
    if (shape != used.shape && !shape.equals(used.shape)) {
      return "it serves " + shape + ", but ids were used from a server of " + used.shape;
    }
    if (digest.fingerprint() != used.fingerprint) {
      return "its fingerprint differs from that of the ids used, as with another code key";
    }
    BigInteger shared = isApartFrom(used) ? pool().sharedWith(used.pool) : null;
    String text =
        "it is of cluster %016x, but ids were used from cluster %016x, and both may use %s %s";
    String what = shape.isSnowflake() ? "worker" : "the value";
    return shared == null ? null : text.formatted(digest.cluster(), used.cluster, what, shared);
  }

  /** Adds itself to what is known of its store, which is null at first. */
  Store mergeInto(Store known) {
    Store store = known != null
        ? known
        : new Store(digest.cluster(), digest.fingerprint(), shape, new Pool(), new HashSet<>());
    if (!hasGivenIds) {
      store.pool.addAll(pool());
    }
    store.links.addAll(links);
    hasGivenIds = true;
    return store;
  }

  /** What the server does not say is taken at its widest. */
  private Pool pool() {
    if (pool != null) {
      return pool;
    }
    pool = new Pool();
    if (parts.size() < (shape.isSnowflake() ? 1 : 2)
        || !parts.stream().allMatch(Wire.Answer::isOk)) {
      pool.add(0, 1, -1);
    } else if (!shape.isSnowflake()) {
      pool.add(parts.get(0).value(), Math.max(parts.get(0).step(), 1), parts.get(1).value());
    } else {
      for (Wire.Answer each : parts) {
        if (each.granted() > 0) {
          pool.add(each.value(), 1, each.value() + each.granted() - 1);
        }
      }
    }
    return pool;
  }

  /** Whether granted ids lie in its pool. A code does not show that. */
  boolean covers(Wire.Answer run) {
    long last = run.value() + (run.granted() - 1) * run.step();
    return shape.isSnowflake() ? pool().covers(shape.workerOf(run.value()), 1, shape.workerOf(last))
                               : pool().covers(run.value(), run.step(), last);
  }
}
