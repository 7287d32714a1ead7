package snowgun;

import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;

/** The calls that wait for one stream or tenant, and how the cache serves them. */
final class Calls {
  /** These are served in order. */
  final ArrayDeque<Call> line = new ArrayDeque<>();

  // These wait for more than the next id, so they hold up nobody.
  final ArrayDeque<Call> forHighIds = new ArrayDeque<>();
  final ArrayDeque<Call> warming = new ArrayDeque<>();

  private final Supply supply;
  private final Cache cache;
  private final Options.Settings settings;

  Calls(Supply supply) {
    this.supply = supply;
    cache = supply.cache;
    settings = supply.link.settings;
  }

  ArrayDeque<Call> queueOf(Call call) {
    return call.kind == Call.Kind.AFTER  ? forHighIds
        : call.kind == Call.Kind.WARM_UP ? warming
                                         : line;
  }

  boolean isEmpty() {
    return line.isEmpty() && forHighIds.isEmpty() && warming.isEmpty();
  }

  List<Call> all() {
    List<Call> all = new ArrayList<>(line);
    all.addAll(warming);
    all.addAll(forHighIds);
    return all;
  }

  /** The size of the block that the first call wants, or 0. */
  long block() {
    return !line.isEmpty() && line.getFirst().kind == Call.Kind.BLOCK ? line.getFirst().count : 0;
  }

  /** What the line waits for, if a call can be given that many at once. */
  long lack(long most) {
    long lack = 0;
    for (Call each : line) {
      // It is asked for whole, in its turn. Its parts would be a gap if it were then refused.
      if (each.kind == Call.Kind.BLOCK) {
        break;
      }
      lack += Math.min(each.count, most);
      if (!settings.prefetch()) {
        break;
      }
    }
    return lack;
  }

  void serve(long now) {
    cache.look(now);
    if (isEmpty()) {
      return;
    }
    refuseMisuse(supply.record.shape);
    for (Call each : all()) {
      if (each == line.peekFirst() || queueOf(each) != line) {
        serve(each, now);
      }
    }
  }

  void serve(Call call, long now) {
    boolean served;
    if (call.kind == Call.Kind.WARM_UP) {
      served = cache.held >= Math.max(supply.minHeld, 1) && !cache.isHeldBack(now);
    } else {
      call.run = cache.take(call, now);
      served = call.run != null;
    }
    if (served) {
      queueOf(call).remove(call);
      call.done.countDown();
      if (!settings.prefetch()) {
        cache.clear();
      }
    }
  }

  /** Why no call could suit a stream of that shape; or null. */
  String misuse(Shape shape) {
    if (supply.tenant != 0 && shape.kind() != Shape.COUNTER) {
      return "only a counter has tenants";
    }
    return settings.ordered() ? whyUnordered(shape) : null;
  }

  String misuse(Shape shape, Call.Kind kind) {
    if (kind == Call.Kind.BLOCK && shape.kind() != Shape.COUNTER) {
      return "only a counter gives whole blocks";
    } else if (kind == Call.Kind.WIDE && !shape.isSnowflake()) {
      return "a 128-bit id is made from a Snowflake id, and this stream has none";
    } else if (kind == Call.Kind.AFTER && whyUnordered(shape) != null) {
      return whyUnordered(shape);
    }
    return misuse(shape);
  }

  private static String whyUnordered(Shape shape) {
    return shape.kind() >= Shape.WORKER_FIRST
        ? "only Snowflake ids that start with their time can be ordered"
        : null;
  }

  /** Fails the calls that do not suit the stream, if its shape is known. True if there were any. */
  boolean refuseMisuse(Shape shape) {
    boolean refused = false;
    for (Call each : all()) {
      String why = shape == null ? null : misuse(shape, each.kind);
      if (why != null) {
        fail(each, SnowgunException.Reason.BAD_REQUEST, why);
        refused = true;
      }
    }
    return refused;
  }

  /** Unless it has its result already. */
  void fail(Call call, SnowgunException.Reason reason, String why) {
    if (!call.isDone()) {
      queueOf(call).remove(call);
      long tenant = supply.tenant;
      String whose = tenant == 0 ? "" : " for tenant " + Long.toUnsignedString(tenant);
      String text = "no ids from stream \"" + supply.record.name + '"' + whose + ": " + why;
      call.error = new SnowgunException(reason, text);
      supply.link.failures++;
      call.done.countDown();
      supply.wake();
    }
  }
}
