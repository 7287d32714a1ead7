package snowgun;

import java.time.Duration;
import java.util.UUID;
import java.util.regex.Pattern;

/**
 * The ids of one stream, or of one tenant's counter. Any number of threads may share it.
 *
 * <p>A call that gets no ids throws {@link SnowgunException}. An interrupt ends a wait in the same
 * way, and stays set. Ids are unsigned, which matters only in the "compact" layout.
 */
public class IdStream {
  private static final Pattern PREFIX = Pattern.compile("[a-z]([a-z_]{0,61}[a-z])?");

  final Engine engine;
  private final long deadline;
  private volatile Supply supply; // replaced if the engine has let it go

  IdStream(Engine engine, String name, long tenant) {
    this(engine, engine.supply(name, tenant), engine.settings.deadline());
  }

  private IdStream(Engine engine, Supply supply, long deadline) {
    this.engine = engine;
    this.supply = supply;
    this.deadline = deadline;
  }

  /** The same ids, for calls that may wait that long. */
  public final IdStream withDeadline(Duration longest) {
    return new IdStream(engine, supply, Options.checkDeadline(longest));
  }

  /** One id. */
  public final long next() {
    return nextFor(false);
  }

  /** One Snowflake id above that one, which may come from another process. */
  public final long nextAfter(long id) {
    return call(new Call(Call.Kind.AFTER, 1, id)).first();
  }

  /** Waits until minHeld ids are held, or one if that is 0. From then on, minHeld applies here. */
  public final void warmUp() {
    call(new Call(Call.Kind.WARM_UP, 1, 0));
  }

  /** From 1 to that many ids. */
  public final Run take(int count) {
    return call(new Call(Call.Kind.PLAIN, count, 0));
  }

  /** Exactly that many values of a counter, with no gap among them. */
  public final Run takeBlock(int count) {
    return call(new Call(Call.Kind.BLOCK, count, 0));
  }

  /** A code in its alphabet, or any other id in decimal. */
  public final String nextText() {
    return nextText(Format.PLAIN, "");
  }

  /** One id in that format. */
  public final String nextText(Format format) {
    return nextText(format, "");
  }

  /** The same, where the prefix "ord" puts "ord_" before it. */
  public final String nextText(Format format, String prefix) {
    if (!prefix.isEmpty() && !PREFIX.matcher(prefix).matches()) {
      throw new IllegalArgumentException('"' + prefix
          + "\" cannot be a prefix; use up to 63 of a-z and \"_\", with a letter at each end");
    }
    long id = nextFor(format.isWide());
    String text = supply.record.shape.spell(id, format, IdStream::randomBytes);
    return prefix.isEmpty() ? text : prefix + '_' + text;
  }

  /** A UUIDv7, made from a Snowflake id. */
  public final UUID nextUuid() {
    long id = nextFor(true);
    return supply.record.shape.uuid7(id, randomBytes());
  }

  /** It uses up no counter value on a format that cannot hold one. */
  private long nextFor(boolean wide) {
    Supply from = supply;
    Window window = from.cache.published;
    if (window != null && (!wide || from.record.shape.isSnowflake())) {
      long now = Clock.now();
      // Before taking a turn, which would use up a counter value that a check may yet confirm.
      while (window != null && window.origin.isTrusted(now)) {
        long state = now < window.expiry ? window.takeTurn() : 0;
        long left = Window.leftIn(state);
        if (left == 1 && window.next == null) {
          engine.onEmptied(from);
        }
        if (left > 0) {
          return window.idIn(state);
        }
        // Not in a method: it runs so seldom that the JVM would leave it to the interpreter.
        window = window.next;
        from.cache.published = window;
      }
    }
    return call(new Call(wide ? Call.Kind.WIDE : Call.Kind.PLAIN, 1, 0)).first();
  }

  private Run call(Call call) {
    Supply from = engine.begin(supply, call);
    if (from != supply) {
      supply = from;
    }
    return engine.await(from, call, deadline);
  }

  private static byte[] randomBytes() {
    byte[] bytes = new byte[16];
    Link.RANDOM.nextBytes(bytes);
    return bytes;
  }
}
