package snowgun;

import java.net.InetSocketAddress;
import java.nio.channels.Selector;
import java.security.SecureRandom;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** What all of a client's streams share: its servers, its keys and its schedule. */
final class Link {
  static final SecureRandom RANDOM = new SecureRandom();

  final Options.Settings settings;
  final Selector selector;
  final Schedule schedule = new Schedule();
  final List<Event> events = new ArrayList<>();
  final byte[] buffer = new byte[2048];
  Keys keys;
  List<Name> names;
  List<Server> servers = List.of();
  long ids;
  long failures;
  long failovers;
  long nextTag = RANDOM.nextLong();
  long wallOffset = Clock.wallOffset(); // as last read

  private Server inUse;

  Link(Options.Settings settings, Selector selector) {
    this.settings = settings;
    this.selector = selector;
  }

  /** True if a server has left the list. */
  boolean setNames(List<Name> replacement) {
    Map<String, Server> before = new HashMap<>();
    servers.forEach(each -> before.put(each.name, each));
    Map<String, Server> after = new LinkedHashMap<>();
    for (Name name : replacement) {
      boolean resolved = !name.addresses().isEmpty();
      for (var at : resolved ? name.addresses() : Arrays.asList((InetSocketAddress) null)) {
        String text = name.textOf(at);
        after.putIfAbsent(text, before.getOrDefault(text, new Server(text, at, this)));
      }
    }
    before.keySet().removeAll(after.keySet());
    before.values().forEach(each -> each.port.close());
    names = replacement;
    servers = new ArrayList<>(after.values());
    return !before.isEmpty();
  }

  /** True if the wall clock has jumped. The replies on their way are then no longer awaited. */
  boolean checkForJump() {
    long before = wallOffset;
    wallOffset = Clock.wallOffset();
    boolean jumped = Clock.isJump(before, wallOffset);
    if (jumped) {
      servers.forEach(each -> each.port.close());
    }
    return jumped;
  }

  /** Of the server in use. */
  long roundTrip() {
    return inUse == null ? 0 : inUse.roundTrip;
  }

  /** A server that was merely overtaken stays the one in use. */
  void onIds(Server from, long now) {
    from.onIds(now);
    Server before = inUse;
    if (!servers.contains(before)) {
      inUse = from;
    } else if (from.trouble == null && before.trouble != null) {
      inUse = from;
      failovers++;
      String text = "ids now come from %s, in place of %s: %s";
      from.report(Event.Kind.FAILOVER, text.formatted(from.name, before.name, before.trouble));
    } else if (from.trouble == null && servers.indexOf(from) < servers.indexOf(before)) {
      inUse = from;
    }
  }
}
