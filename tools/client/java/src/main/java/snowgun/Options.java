package snowgun;

import java.nio.file.Path;
import java.time.Duration;
import java.util.Objects;
import java.util.function.Consumer;

/** A client's settings. A client copies them, so later changes do not reach it. */
public final class Options {
  private static final Duration DAY = Duration.ofDays(1);

  String stream = "default";
  long tenant;
  Path keyFile;
  private Duration deadline = Duration.ofSeconds(5);
  private Duration maxAge = Duration.ofSeconds(1);
  private Duration cushion;
  private int minHeld;
  private boolean prefetch = true;
  private boolean ordered;
  private Consumer<Event> onEvent = event -> {};

  /** Starts with the defaults. */
  public Options() {}

  /** The client's own stream: "default". */
  public Options stream(String name) {
    stream = Objects.requireNonNull(name);
    return this;
  }

  /** A tenant's counter within that stream, by number. */
  public Options tenant(long number) {
    tenant = number;
    return this;
  }

  /** The same by name. See Client.tenantNumber. */
  public Options tenant(String name) {
    return tenant(Client.tenantNumber(name));
  }

  /** The key, for servers that want one. */
  public Options keyFile(Path path) {
    keyFile = path;
    return this;
  }

  /** How long a call may wait: 5 s. */
  public Options deadline(Duration longest) {
    deadline = longest;
    return this;
  }

  /**
   * How long a held id is good after a server last confirmed it: 1 s, which "snowgun advance"
   * outwaits. A Snowflake id is thrown away this long after it was asked for.
   */
  public Options maxAge(Duration age) {
    maxAge = age;
    return this;
  }

  /** How long the ids held should last, at most half of maxAge: a quarter, up to 250 ms. */
  public Options cushion(Duration span) {
    cushion = span;
    return this;
  }

  /**
   * How many ids to keep ready however idle the callers are, up to 1,000,000: 0. It applies to the
   * client's own stream at once, and to another from its first warmUp().
   */
  public Options minHeld(int count) {
    minHeld = count;
    return this;
  }

  /** Whether to hold ids ahead of need: true. Otherwise every call asks a server. */
  public Options prefetch(boolean on) {
    prefetch = on;
    return this;
  }

  /** Whether every Snowflake id exceeds the one before, whichever server it came from: false. */
  public Options ordered(boolean on) {
    ordered = on;
    return this;
  }

  /** It is called from the client's thread, and must not block or take ids. */
  public Options onEvent(Consumer<Event> hook) {
    onEvent = Objects.requireNonNull(hook);
    return this;
  }

  /** Times are in nanoseconds. */
  record Settings(long deadline, long maxAge, long cushion, int minHeld, boolean prefetch,
      boolean ordered, Consumer<Event> onEvent) {}

  static long checkDeadline(Duration deadline) {
    if (deadline.isNegative() || deadline.isZero() || deadline.compareTo(DAY) > 0) {
      throw new IllegalArgumentException("the deadline must be above 0, and at most a day");
    }
    return deadline.toNanos();
  }

  Settings settings() {
    if (maxAge.compareTo(Duration.ofMillis(1)) < 0 || maxAge.compareTo(DAY) > 0) {
      throw new IllegalArgumentException("maxAge must be a millisecond to a day");
    }
    long age = maxAge.toNanos();
    long held = cushion == null ? Math.min(age / 4, 250 * Clock.MILLI) : cushion.toNanos();
    if (held <= 0 || held > age / 2) {
      throw new IllegalArgumentException("the cushion must be above 0, and at most half of maxAge");
    }
    if (minHeld < 0 || minHeld > 1_000_000) {
      throw new IllegalArgumentException("minHeld must be 0 to 1,000,000");
    }
    if (minHeld > 0 && !prefetch) {
      throw new IllegalArgumentException("minHeld needs prefetch");
    }
    return new Settings(checkDeadline(deadline), age, held, minHeld, prefetch, ordered, onEvent);
  }
}
