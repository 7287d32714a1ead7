package snowgun;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.channels.SelectionKey;
import java.nio.channels.Selector;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Supplier;

/** The lock over a client's state, and the threads that read replies and resolve names. */
final class Engine {
  private static final int MOST_STREAMS = 4096;
  private static final int MOST_SUPPLIES = 1024;
  private static final int SECONDS_BETWEEN_LOOKUPS = 10;
  private static final System.Logger LOG = System.getLogger("snowgun");

  private record SupplyKey(int stream, long tenant) {}

  final Options.Settings settings;

  private final ReentrantLock lock = new ReentrantLock();
  private final CountDownLatch closing = new CountDownLatch(1);
  private final Selector selector;
  private final Link link;
  // By the name on the wire, as servers know them.
  private final Map<Integer, StreamRecord> records = new HashMap<>();
  private final Map<SupplyKey, Supply> supplies = new LinkedHashMap<>(16, 0.75f, true);
  private final Set<Supply> active = new LinkedHashSet<>();
  private long wakesAt = Clock.NEVER;
  private long waits;

  Engine(List<String> servers, Options options) {
    settings = options.settings();
    Key key = Key.read(options.keyFile);
    final List<Name> names = Name.parseAll(servers);
    try {
      selector = Selector.open();
    } catch (IOException error) {
      throw new UncheckedIOException(error);
    }
    link = new Link(selector);
    link.key = key;
    link.setNames(names);
    start("snowgun", this::run);
    start("snowgun-lookup", this::lookUp);
  }

  private static void start(String name, Runnable work) {
    Thread thread = new Thread(work, name);
    thread.setDaemon(true);
    thread.start();
  }

  private <T> T locked(Supplier<T> work) {
    lock.lock();
    try {
      return work.get();
    } finally {
      lock.unlock();
    }
  }

  /** Has the client's thread look at what the change has made due. */
  private void change(Runnable work) {
    locked(() -> {
      if (!isClosed()) {
        work.run();
      }
      return selector.wakeup();
    });
  }

  private boolean isClosed() {
    return closing.getCount() == 0;
  }

  Supply supply(String stream, long tenant) {
    return locked(() -> {
      SupplyKey key = new SupplyKey(Wire.crc32c(stream), tenant);
      if (records.size() == MOST_STREAMS && !records.containsKey(key.stream())) {
        throw new IllegalStateException("a client serves at most " + MOST_STREAMS + " streams");
      }
      var record = records.computeIfAbsent(
          key.stream(), any -> new StreamRecord(stream, link, settings.maxAge()));
      if (supplies.size() >= MOST_SUPPLIES && !supplies.containsKey(key)) {
        var oldest = supplies.keySet().stream().filter(each -> each.tenant() != 0).findFirst();
        oldest.ifPresent(each -> supplies.remove(each).calls.closeWindow());
      }
      return supplies.computeIfAbsent(key, any -> new Supply(record, tenant, link, settings));
    });
  }

  Run call(Supply supply, Call call, long deadline) {
    boolean served = locked(() -> begin(supply, call));
    try {
      if (!served && !call.done.await(deadline, TimeUnit.NANOSECONDS)) {
        change(() -> supply.fail(call, SnowgunException.Reason.UNAVAILABLE));
      }
    } catch (InterruptedException error) {
      change(() -> supply.calls.fail(call, SnowgunException.Reason.UNAVAILABLE, "interrupted"));
      Thread.currentThread().interrupt();
    }
    if (call.error != null) {
      call.error.fillInStackTrace(); // it may have been made in another thread
      throw call.error;
    }
    return call.run;
  }

  /** Serves the call now if it can. Otherwise the call waits in line. */
  private boolean begin(Supply supply, Call call) {
    call.beganAt = Clock.now();
    supply.calls.waiting.add(call);
    if (isClosed()) {
      supply.calls.failAll(SnowgunException.Reason.CLOSED, "the client is closed");
      return true;
    }
    checkForJump();
    active.add(supply);
    long due = supply.pump(call.beganAt);
    boolean served = call.done.getCount() == 0;
    waits += served ? 0 : 1;
    if (due < wakesAt || !served) {
      wakesAt = Math.min(wakesAt, due);
      selector.wakeup();
    }
    return served;
  }

  private void checkForJump() {
    if (link.checkForJump()) {
      records.values().forEach(StreamRecord::dropIds);
    }
  }

  void setServers(List<String> servers) {
    List<Name> names = Name.parseAll(servers);
    change(() -> setNames(names));
  }

  private void setNames(List<Name> names) {
    link.setNames(names);
    records.values().forEach(StreamRecord::forgetDeparted);
  }

  void setKey(Key key) {
    change(() -> link.key = key);
  }

  Statistics statistics() {
    return locked(() -> {
      Map<Server, String> aside = new HashMap<>();
      for (StreamRecord each : records.values()) {
        String lead = "set aside for stream \"" + each.name + "\": ";
        each.setAside.forEach((server, why) -> aside.put(server, lead + why));
      }
      long lent = supplies.values().stream().mapToLong(each -> each.calls.window.left()).sum();
      var servers = link.servers.stream().map(each -> each.health(aside.get(each))).toList();
      return new Statistics(link.ids - lent, waits, link.failures, link.failovers, servers);
    });
  }

  void close() {
    change(() -> {
      closing.countDown();
      active.addAll(supplies.values());
      for (Supply each : active) {
        each.calls.closeWindow();
        each.calls.failAll(SnowgunException.Reason.CLOSED, "the client is closed");
      }
      link.servers.forEach(Server::close);
    });
  }

  private void run() {
    List<Event> events = new ArrayList<>();
    try (selector) {
      while (!isClosed()) {
        final long wait = locked(() -> turn(events)) - Clock.now();
        events.forEach(this::tell);
        events.clear();
        Thread.interrupted(); // only close() ends this thread, and the flag would make it spin
        if (wait > 0) {
          selector.select(wait / Clock.MILLI + 1);
        } else {
          selector.selectNow();
        }
      }
    } catch (IOException error) {
      LOG.log(System.Logger.Level.ERROR, "the client cannot go on", error);
    } finally {
      close();
    }
  }

  private void tell(Event event) {
    try {
      settings.onEvent().accept(event);
    } catch (Throwable error) {
      LOG.log(System.Logger.Level.WARNING, "onEvent failed", error);
    }
  }

  /** Does all that is due, and returns when more will be. */
  private long turn(List<Event> events) {
    if (isClosed()) {
      return Clock.LONG_AGO;
    }
    checkForJump();
    for (SelectionKey each : selector.selectedKeys()) {
      if (each.isValid()) {
        link.receive((Server) each.attachment());
      }
    }
    selector.selectedKeys().clear();
    long now = Clock.now();
    boolean needed =
        settings.prefetch() || active.stream().anyMatch(each -> !each.calls.waiting.isEmpty());
    wakesAt = Clock.NEVER;
    for (StreamRecord each : records.values()) {
      // Snowflake ids are usually too old before they need a check.
      if (needed && each.shape != null
          && (!each.shape.isSnowflake() || settings.maxAge() > Origin.LONGEST_UNCHECKED)) {
        wakesAt = Math.min(wakesAt, each.check(now));
      }
    }
    for (Iterator<Supply> each = active.iterator(); each.hasNext();) {
      Supply supply = each.next();
      long due = supply.pump(now);
      wakesAt = Math.min(wakesAt, due);
      // A stream's own supply stays, so that it refills after an advance.
      Calls calls = supply.calls;
      boolean stays = calls.tenant == 0 && calls.cache.hasHadIds && settings.prefetch();
      if (due == Clock.NEVER && calls.waiting.isEmpty() && !stays) {
        each.remove();
      }
    }
    events.addAll(link.events);
    link.events.clear();
    return wakesAt;
  }

  /** Every second while a server is in trouble, since its name may have moved. */
  private void lookUp() {
    for (int second = 1; !restUnlessClosed(); second++) {
      boolean troubled = locked(
          () -> link.servers.stream().anyMatch(at -> at.trouble != null || at.address == null));
      if (troubled || second >= SECONDS_BETWEEN_LOOKUPS) {
        second = 0;
        List<Name> names = locked(() -> link.names);
        List<Name> resolved = Name.resolveAll(names);
        change(() -> setNames(link.names == names ? resolved : link.names));
      }
    }
  }

  /** True once the client is closed. */
  private boolean restUnlessClosed() {
    try {
      return closing.await(1, TimeUnit.SECONDS);
    } catch (InterruptedException error) {
      return isClosed();
    }
  }
}
