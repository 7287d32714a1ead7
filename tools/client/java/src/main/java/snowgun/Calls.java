package snowgun;

import java.util.ArrayDeque;
import java.util.List;

/** The calls that wait for one stream or tenant, in order, and the ids that serve them. */
final class Calls {
  final StreamRecord record;
  final long tenant;
  final Cache cache;
  final ArrayDeque<Call> waiting = new ArrayDeque<>();
  volatile Window window = Window.CLOSED;

  private final Link link;
  private final Options.Settings settings;

  Calls(StreamRecord record, long tenant, Link link, Options.Settings settings) {
    this.record = record;
    this.tenant = tenant;
    this.link = link;
    this.settings = settings;
    cache = new Cache(settings);
  }

  /** The size of the block that the first call wants, or 0. */
  long block() {
    return !waiting.isEmpty() && waiting.getFirst().whole ? waiting.getFirst().count : 0;
  }

  void serve(long now) {
    if (!waiting.isEmpty() || now >= window.until || window.lent.origin().obsolete) {
      closeWindow();
    }
    if (waiting.isEmpty() && !settings.prefetch()) {
      cache.clear();
    }
    cache.age(now);
    boolean single = false;
    while (!refuseMisuse(record.shape)) {
      Call call = waiting.getFirst();
      Cache.Held taken = cache.take(call.count, call.whole, now);
      if (taken == null) {
        return;
      }
      link.ids += taken.run().count();
      call.run = taken.run();
      waiting.removeFirst().done.countDown();
      single = call.count == 1;
      if (!settings.prefetch()) {
        cache.clear();
      }
    }
    long size = single ? cache.target(record.shape.isSnowflake()) / 32 : 0;
    Cache.Held lent = size > 0 ? cache.take(size, false, now) : null;
    if (lent != null) {
      link.ids += lent.run().count();
      window = new Window(lent, link.wallOffset);
    }
  }

  void closeWindow() {
    Cache.Held rest = window == Window.CLOSED ? null : window.close();
    window = Window.CLOSED;
    if (rest != null && rest.run().count() > 0) {
      link.ids -= rest.run().count();
      cache.putBack(rest);
    }
  }

  /** Fails the first calls that do not suit the stream. True if that leaves none. */
  boolean refuseMisuse(Shape shape) {
    while (!waiting.isEmpty() && shape != null) {
      Call call = waiting.getFirst();
      String why;
      if (tenant != 0 && shape.kind() != Shape.COUNTER) {
        why = "only a counter has tenants";
      } else if (settings.ordered() && shape.kind() >= Shape.WORKER_FIRST) {
        why = "only Snowflake ids that start with their time can be ordered";
      } else if (call.whole && shape.kind() != Shape.COUNTER) {
        why = "only a counter gives whole blocks";
      } else if (call.wide && !shape.isSnowflake()) {
        why = "a 128-bit id is made from a Snowflake id, and this stream has none";
      } else {
        break;
      }
      fail(call, SnowgunException.Reason.BAD_REQUEST, why);
    }
    return waiting.isEmpty();
  }

  /** Unless it has its result already. */
  void fail(Call call, SnowgunException.Reason reason, String why) {
    if (waiting.remove(call)) {
      String whose = tenant == 0 ? "" : " for tenant " + Long.toUnsignedString(tenant);
      String text = "no ids from stream \"" + record.name + '"' + whose + ": " + why;
      call.error = new SnowgunException(reason, text);
      link.failures++;
      call.done.countDown();
    }
  }

  void failAll(SnowgunException.Reason reason, String why) {
    List.copyOf(waiting).forEach(each -> fail(each, reason, why));
  }
}
