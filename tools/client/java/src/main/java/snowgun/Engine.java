package snowgun;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.channels.SelectionKey;
import java.nio.channels.Selector;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Supplier;

/** The lock over a client's state, and the threads that read replies, names and the key. */
final class Engine {
  private static final int SECONDS_BETWEEN_LOOKUPS = 10;
  private static final System.Logger LOG = System.getLogger("snowgun");

  final Options.Settings settings;

  private final ReentrantLock lock = new ReentrantLock();
  private final CountDownLatch closing = new CountDownLatch(1);
  private final Selector selector;
  private final Link link;
  private final Supplies supplies;
  private final Queue<Supply> emptied = new ConcurrentLinkedQueue<>();
  private long wakesAt = Clock.NEVER;
  private long waits;

  Engine(List<String> servers, Options options) {
    settings = options.settings();
    final Keys keys = Keys.read(options.keyFile);
    final List<Name> names = Name.parseAll(servers);
    try {
      selector = Selector.open();
    } catch (IOException error) {
      throw new UncheckedIOException(error);
    }
    link = new Link(settings, selector);
    link.keys = keys;
    link.setNames(names);
    supplies = new Supplies(link);
    Supply own = supplies.findOrMake(options.stream, options.tenant);
    own.isOwn = true;
    own.minHeld = settings.minHeld();
    own.wake();
    start("snowgun", this::run);
    // Either may block, so each has a thread.
    start("snowgun-lookup", this::lookUp);
    start("snowgun-key", this::followKey);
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
    Supply found = supplies.find(stream, tenant);
    return found != null ? found : locked(() -> supplies.findOrMake(stream, tenant));
  }

  /** For a caller that has taken the very last id. It needs no lock. */
  void onEmptied(Supply supply) {
    emptied.add(supply);
    selector.wakeup();
  }

  /** Returns the supply that has the call: a new one, if that one has gone. */
  Supply begin(Supply known, Call call) {
    return locked(() -> {
      Supply supply = known.gone ? supplies.findOrMake(known.record.name, known.tenant) : known;
      if (isClosed()) {
        supply.calls.fail(call, SnowgunException.Reason.CLOSED, "the client is closed");
      } else if (call.kind == Call.Kind.WARM_UP && !settings.prefetch()) {
        supply.calls.fail(call, SnowgunException.Reason.BAD_REQUEST, "warmUp needs prefetch");
      } else {
        checkForJump();
        supply.begin(call, Clock.now());
        waits += call.isDone() || call.kind == Call.Kind.WARM_UP ? 0 : 1;
      }
      if (link.schedule.due() < wakesAt || !link.events.isEmpty()) {
        wakesAt = Clock.LONG_AGO;
        selector.wakeup();
      }
      return supply;
    });
  }

  Run await(Supply supply, Call call, long deadline) {
    try {
      if (!call.isDone() && !call.done.await(deadline, TimeUnit.NANOSECONDS)) {
        change(() -> call.asker.fail(call, SnowgunException.Reason.UNAVAILABLE));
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

  private void checkForJump() {
    if (link.checkForJump()) {
      supplies.records.values().forEach(StreamRecord::dropIds);
    }
  }

  void setServers(List<String> servers) {
    List<Name> names = Name.parseAll(servers);
    change(() -> setNames(names));
  }

  private void setNames(List<Name> names) {
    if (link.setNames(names)) {
      supplies.records.values().forEach(StreamRecord::forgetDeparted);
    }
  }

  void setKeyFile(Path path) {
    Keys keys = Keys.read(path);
    change(() -> link.keys = keys);
  }

  Statistics statistics() {
    return locked(() -> {
      Map<Server, String> aside = new HashMap<>();
      for (StreamRecord each : supplies.records.values()) {
        String lead = "set aside for stream \"" + each.name + "\": ";
        each.setAside.forEach((server, why) -> aside.put(server, lead + why));
      }
      supplies.all().forEach(each -> each.cache.look(Clock.now()));
      var servers = link.servers.stream().map(each -> each.health(aside.get(each))).toList();
      return new Statistics(link.ids, waits, link.failures, link.failovers, servers);
    });
  }

  void close() {
    change(() -> {
      closing.countDown();
      for (Supply each : supplies.all()) {
        for (Call call : each.calls.all()) {
          each.calls.fail(call, SnowgunException.Reason.CLOSED, "the client is closed");
        }
        each.end();
      }
      link.servers.forEach(each -> each.port.close());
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

  /** Does what is due, and returns when more will be. */
  private long turn(List<Event> events) {
    if (isClosed()) {
      return Clock.LONG_AGO;
    }
    checkForJump();
    for (SelectionKey each : selector.selectedKeys()) {
      if (each.isValid()) {
        ((Port) each.attachment()).receive();
      }
    }
    selector.selectedKeys().clear();
    for (Supply each = emptied.poll(); each != null; each = emptied.poll()) {
      each.wake();
    }
    link.schedule.runDue();
    wakesAt = link.schedule.due();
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

  private void followKey() {
    while (!restUnlessClosed()) {
      Keys before = locked(() -> link.keys);
      Keys after = before.lookAgain();
      locked(() -> link.keys = link.keys == before ? after : link.keys);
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
