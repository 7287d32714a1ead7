package snowgun;

import java.math.BigInteger;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** Workers, or a counter's values, that a cluster may issue. All numbers are unsigned. */
final class Pool {
  private record Progression(long start, long step, long max) {}

  // By start and step, so that a progression with another max takes no more room.
  private final Map<List<Long>, Progression> parts = new LinkedHashMap<>();

  void add(long start, long step, long max) {
    Progression known = parts.get(List.of(start, step));
    if (known == null || isBelow(known.max(), max)) {
      parts.put(List.of(start, step), new Progression(start, step, max));
    }
  }

  void addAll(Pool other) {
    other.parts.values().forEach(each -> add(each.start(), each.step(), each.max()));
  }

  private static boolean isBelow(long one, long other) {
    return Long.compareUnsigned(one, other) < 0;
  }

  /** Whether it holds the numbers from first to last, at that step. */
  boolean covers(long first, long step, long last) {
    for (Progression each : parts.values()) {
      if (!isBelow(first, each.start()) && !isBelow(last, first) && !isBelow(each.max(), last)
          && Long.remainderUnsigned(first - each.start(), each.step()) == 0
          && step % each.step() == 0) {
        return true;
      }
    }
    return false;
  }

  /** A number that is in both; or null. */
  BigInteger sharedWith(Pool other) {
    for (Progression own : parts.values()) {
      for (Progression each : other.parts.values()) {
        var shared = isBelow(own.start(), each.start()) ? shared(own, each) : shared(each, own);
        if (shared != null) {
          return shared;
        }
      }
    }
    return null;
  }

  private static BigInteger shared(Progression low, Progression high) {
    if (isBelow(low.max(), high.start())) {
      return null;
    }
    // The least k for which high.start + k * high.step is also low.start, modulo low.step.
    BigInteger start = Shape.unsigned(high.start());
    BigInteger step = BigInteger.valueOf(high.step());
    BigInteger divisor = step.gcd(BigInteger.valueOf(low.step()));
    BigInteger[] shortBy = Shape.unsigned(low.start()).subtract(start).divideAndRemainder(divisor);
    BigInteger period = BigInteger.valueOf(low.step()).divide(divisor);
    BigInteger steps = shortBy[0].multiply(step.divide(divisor).modInverse(period)).mod(period);
    BigInteger value = start.add(steps.multiply(step));
    BigInteger max = Shape.unsigned(low.max()).min(Shape.unsigned(high.max()));
    return shortBy[1].signum() == 0 && value.compareTo(max) <= 0 ? value : null;
  }
}
