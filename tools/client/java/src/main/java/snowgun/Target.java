package snowgun;

/** How many ids a cache should hold for its callers' rate, and how often to look at it. */
final class Target {
  /** Beyond minHeld. Each code is a run. */
  static final int MOST_RUNS = 4096;

  private static final long MOST_IDS = 1 << 24;
  private static final long LEAST_SNOWFLAKE_IDS = 64;
  // A selector cannot wait for less.
  private static final long LEAST_INTERVAL = Clock.MILLI;

  private final Cache cache;
  private final long cushion;
  private long byRate = 1;
  private long usedAtSample;
  private long sinceSample; // without the time for which callers were starved
  private long timedAt = Clock.LONG_AGO;
  private boolean starved;
  private long usedAtLook;
  private long lookedAt;
  private long lookDue;
  private long interval = LEAST_INTERVAL;

  Target(Cache cache, long cushion) {
    this.cache = cache;
    this.cushion = cushion;
  }

  /** An unused counter value is a gap, so at most half as many are held as have been used. */
  long base(Shape shape) {
    if (shape != null && shape.isSnowflake()) {
      return Math.max(byRate, LEAST_SNOWFLAKE_IDS);
    }
    long half = (cache.used + 1) / 2;
    return half == 0 ? 0 : Math.max(Math.min(byRate, half - cache.skipped), 1);
  }

  /**
   * Notes whether a call waits for ids from now on. That time says nothing of the callers' rate.
   */
  void setStarved(boolean waiting, long now) {
    sinceSample += starved ? 0 : now - timedAt;
    timedAt = now;
    starved = waiting;
  }

  /**
   * False if it is too soon for a sample. A burst says little of the rate, so one sample raises the
   * base at most eightfold.
   */
  boolean sample(Shape shape, long roundTrip) {
    long before = shape.isSnowflake() ? base(shape) : byRate;
    long lately = cache.used - usedAtSample;
    if (lately * 4 < before && sinceSample <= cushion / 4) {
      return false;
    }
    double wanted = Math.ceil((double) lately * (cushion + roundTrip) / Math.max(sinceSample, 1));
    long moved = Math.max((long) Math.min(wanted, before * 8), Math.max(before / 2, 1));
    byRate = Math.min(moved, shape.kind() == Shape.CODE ? MOST_RUNS : MOST_IDS);
    usedAtSample = cache.used;
    sinceSample = 0;
    return true;
  }

  /** When an eighth of the base will have gone, at the rate just seen. */
  long nextLook(Shape shape, long now) {
    long taken = cache.used - usedAtLook;
    if (taken > 0) {
      double eighth = (double) (now - lookedAt) * base(shape) / 8 / taken;
      interval = Math.max((long) Math.min(eighth, cushion / 8), LEAST_INTERVAL);
      lookDue = now + interval;
    } else if (now >= lookDue) {
      interval = Math.max(Math.min(2 * interval, cushion), LEAST_INTERVAL);
      // On a common beat, so that quiet supplies wake the thread once for all.
      lookDue = now + interval - now % interval;
    } else {
      return lookDue;
    }
    usedAtLook = cache.used;
    lookedAt = now;
    return lookDue;
  }
}
