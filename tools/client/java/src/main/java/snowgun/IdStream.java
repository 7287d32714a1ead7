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
  private final Supply supply;
  private final Calls calls;
  private final long deadline;

  IdStream(Engine engine, String name, long tenant) {
    this(engine, engine.supply(name, tenant), engine.settings.deadline());
  }

  private IdStream(Engine engine, Supply supply, long deadline) {
    this.engine = engine;
    this.supply = supply;
    this.deadline = deadline;
    calls = supply.calls;
  }

  /** The same ids, for calls that may wait that long. */
  public final IdStream withDeadline(Duration longest) {
    return new IdStream(engine, supply, Options.checkDeadline(longest));
  }

  /** One id. */
  public final long next() {
    return nextFor(false);
  }

  /** From 1 to that many ids. */
  public final Run take(int count) {
    return engine.call(supply, new Call(count, false, false), deadline);
  }

  /** Exactly that many values of a counter, with no gap among them. */
  public final Run takeBlock(int count) {
    return engine.call(supply, new Call(count, true, false), deadline);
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
    String text = calls.record.shape.spell(id, format, IdStream::randomBytes);
    return prefix.isEmpty() ? text : prefix + '_' + text;
  }

  /** A UUIDv7, made from a Snowflake id. */
  public final UUID nextUuid() {
    long id = nextFor(true);
    return calls.record.shape.uuid7(id, randomBytes());
  }

  /** It uses up no counter value on a format that cannot hold one. */
  private long nextFor(boolean wide) {
    Window window = calls.window;
    boolean suits = !wide || window != Window.CLOSED && calls.record.shape.isSnowflake();
    long turn = suits ? window.takeTurn() : -1;
    return turn >= 0 ? window.get(turn)
                     : engine.call(supply, new Call(1, false, wide), deadline).first();
  }

  private static byte[] randomBytes() {
    byte[] bytes = new byte[16];
    Link.RANDOM.nextBytes(bytes);
    return bytes;
  }
}
