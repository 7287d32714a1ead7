package snowgun;

import java.util.Collection;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;

/** A client's records, which it keeps for life, and the supplies that it has used last. */
final class Supplies {
  private static final int MOST_STREAMS = 4096;
  private static final int MOST_SUPPLIES = 1024;

  /** A stream goes by its name on the wire, as servers know it. */
  private record Id(int stream, long tenant) {}

  final Map<Integer, StreamRecord> records = new HashMap<>();

  private final Link link;
  private final Map<Id, Supply> byId = new ConcurrentHashMap<>();
  private final Set<Supply> evictable = new LinkedHashSet<>(); // the least recently used first

  Supplies(Link link) {
    this.link = link;
  }

  Collection<Supply> all() {
    return byId.values();
  }

  /** Or null. It needs no lock. */
  Supply find(String stream, long tenant) {
    return byId.get(new Id(Wire.crc32c(stream), tenant));
  }

  Supply findOrMake(String stream, long tenant) {
    Id id = new Id(Wire.crc32c(stream), tenant);
    if (records.size() == MOST_STREAMS && !records.containsKey(id.stream())) {
      throw new IllegalStateException("a client serves at most " + MOST_STREAMS + " streams");
    }
    if (!byId.containsKey(id)) {
      makeRoom();
      var record = records.computeIfAbsent(id.stream(), any -> new StreamRecord(stream, link));
      Supply made = new Supply(this, record, tenant, link);
      byId.put(id, made);
      evictable.add(made);
    }
    return byId.get(id);
  }

  void onUse(Supply supply) {
    evictable.remove(supply);
    if (!supply.isOwn && supply.minHeld == 0) {
      evictable.add(supply);
    }
  }

  private void makeRoom() {
    for (int left = evictable.size(); left > 0 && byId.size() >= MOST_SUPPLIES; left--) {
      Supply oldest = evictable.iterator().next();
      // A look that finds it in use sends it to the back.
      if (oldest.isOwn || oldest.minHeld > 0) {
        evictable.remove(oldest);
      } else if (!oldest.look(Clock.now())) {
        evictable.remove(oldest);
        byId.remove(new Id(oldest.record.crc, oldest.tenant));
        oldest.end();
      }
    }
  }
}
