package snowgun;

import java.util.ArrayDeque;

/** The ids that are held for one stream or tenant, oldest first, and how many should be. */
final class Cache {
  private static final int MOST_RUNS = 512;
  private static final long MOST_IDS = 1 << 24;
  private static final long LEAST_SNOWFLAKE_IDS = 64;

  /** Counter values and codes never expire. */
  record Held(Run run, Origin origin, long expiry) {
    long usableUntil() {
      return Math.min(expiry, origin.trustedUntil());
    }

    Held with(Run other) {
      return new Held(other, origin, expiry);
    }

    /** Null unless the later run goes on where this one ends. */
    Held joinedTo(Held later) {
      // Not by equals(): a record's is linked at its first use, which takes milliseconds.
      boolean joins = later.origin == origin && later.expiry == expiry
          && later.run.step() == run.step() && later.run.first() == run.skip(run.count()).first();
      return joins ? with(run.withCount(run.count() + later.run.count())) : null;
    }
  }

  boolean hasHadIds;

  private final Options.Settings settings;
  private final ArrayDeque<Held> runs = new ArrayDeque<>();
  private long held;
  private long used;
  private long skipped;
  private long newestExpiry = Clock.NEVER;
  private long byRate = 1;
  private long usedThen;
  private long sampledAt = Clock.LONG_AGO;

  Cache(Options.Settings settings) {
    this.settings = settings;
  }

  void add(Held added) {
    held += added.run().count();
    hasHadIds = true;
    newestExpiry = added.expiry();
    Held joined = runs.isEmpty() ? null : runs.getLast().joinedTo(added);
    if (joined != null) {
      runs.removeLast();
    }
    runs.addLast(joined != null ? joined : added);
  }

  void putBack(Held rest) {
    held += rest.run().count();
    used -= rest.run().count();
    usedThen = Math.min(usedThen, used);
    Held joined = runs.isEmpty() ? null : rest.joinedTo(runs.getFirst());
    if (joined != null) {
      runs.removeFirst();
    }
    runs.addFirst(joined != null ? joined : rest);
  }

  void clear() {
    runs.clear();
    held = 0;
  }

  private long dropFirst() {
    long count = runs.removeFirst().run().count();
    held -= count;
    return count;
  }

  void age(long now) {
    while (
        !runs.isEmpty() && (runs.getFirst().origin().obsolete || runs.getFirst().expiry() <= now)) {
      dropFirst();
    }
  }

  /** Whether the next run awaits a check. */
  boolean isHeldBack(long now) {
    return !runs.isEmpty() && runs.getFirst().usableUntil() <= now;
  }

  /** Or null. Short runs before a whole block are skipped: used later, they would go back. */
  Held take(long count, boolean whole, long now) {
    if (whole && runs.stream().anyMatch(each -> each.run().count() >= count)) {
      while (runs.getFirst().run().count() < count) {
        skipped += dropFirst();
      }
    }
    age(now);
    if (runs.isEmpty() || isHeldBack(now) || whole && runs.getFirst().run().count() < count) {
      return null;
    }
    Held first = runs.removeFirst();
    long taken = Math.min(count, first.run().count());
    if (taken < first.run().count()) {
      runs.addFirst(first.with(first.run().skip(taken)));
    }
    held -= taken;
    used += taken;
    return first.with(first.run().withCount(taken));
  }

  /** An unused counter value is a gap, so at most half as many are held as have been used. */
  long target(boolean snowflake) {
    return snowflake ? Math.max(byRate, LEAST_SNOWFLAKE_IDS)
                     : Math.max(Math.min(byRate, used / 2 - skipped), 1);
  }

  /** Ids in the last quarter of their life do not count, so that others arrive in time. */
  long staleAt() {
    return newestExpiry == Clock.NEVER ? Clock.NEVER : newestExpiry - settings.maxAge() / 4;
  }

  /** 0 until a quarter of the target is missing. */
  long shortfall(boolean snowflake, long now) {
    long fresh = now < staleAt() ? held : 0;
    long target = target(snowflake);
    return fresh * 4 < target * 3 && runs.size() < MOST_RUNS ? target - fresh : 0;
  }

  /** A burst says little of the rate, so one sample raises the target at most eightfold. */
  void retarget(boolean snowflake, long now) {
    long elapsed = Math.max(now - sampledAt, 1);
    long before = snowflake ? target(true) : byRate;
    long lately = used - usedThen;
    if (lately >= before / 4 || elapsed >= settings.cushion() / 4) {
      long wanted = (long) Math.min((double) lately * settings.cushion() / elapsed, before * 8);
      byRate = Math.min(Math.max(wanted, Math.max(before / 2, 1)), MOST_IDS);
      sampledAt = now;
      usedThen = used;
    }
  }
}
