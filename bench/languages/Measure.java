import java.io.IOException;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Scanner;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.LockSupport;
import java.util.function.LongSupplier;
import snowgun.Client;
import snowgun.Options;

/** The Java client's part of bench/clients.py, steered as client_parts/programs.py describes. */
final class Measure {
  private static long sink;

  /** The usual lock and clock. As in the Go program, it never waits for the next millisecond. */
  private static final class Snowflake {
    private long last;

    synchronized long next() {
      last = Math.max(last + 1, System.currentTimeMillis() << 22);
      return last;
    }
  }

  // Static, so that the compiler cannot prove its lock needless.
  private static final Snowflake PEER = new Snowflake();
  private static final AtomicLong BARE = new AtomicLong();

  private static double nsEach(LongSupplier next) {
    long start = System.nanoTime();
    long count = 0;
    for (; System.nanoTime() - start < 500_000_000; count += 10_000) {
      for (int at = 0; at < 10_000; at++) {
        sink ^= next.getAsLong();
      }
    }
    return (double) (System.nanoTime() - start) / count;
  }

  private static long gaps(Client client, int count, int gapMs) throws InterruptedException {
    for (int left = count; left > 0; left--) {
      client.next();
      Thread.sleep(left > 1 ? gapMs : 0);
    }
    return client.statistics().waits();
  }

  private static String paced(Client client, int seconds, int rate) {
    StringBuilder returns = new StringBuilder();
    long start = System.nanoTime();
    for (long at = 0; System.nanoTime() - start < seconds * 1_000_000_000L; at++) {
      long due = start + at * 1_000_000_000 / rate;
      while (System.nanoTime() < due) {
        LockSupport.parkNanos(due - System.nanoTime());
      }
      client.next();
      returns.append((System.nanoTime() - start) / 1_000_000).append(' ');
    }
    return returns.toString();
  }

  private static String streams(Client client, int count) {
    for (int at = 0; at < count; at++) {
      client.stream("s" + at).next();
    }
    return "";
  }

  private static long timed(long due, LongSupplier next) {
    long start = System.nanoTime();
    while (start < due) {
      start = System.nanoTime();
    }
    sink ^= next.getAsLong();
    return System.nanoTime() - start;
  }

  private static String tail(Client client, int count) {
    long[] ours = new long[count];
    long[] bare = new long[count];
    LongSupplier next = client::next;
    LongSupplier add = BARE::incrementAndGet;
    long origin = System.nanoTime();
    for (int at = 0; at < count; at++) {
      ours[at] = timed(origin + 2 * at * 49_999L, next);
      bare[at] = timed(origin + (2 * at + 1) * 49_999L, add);
    }
    Arrays.sort(ours);
    Arrays.sort(bare);
    return ours[count * 999 / 1000] + " " + bare[count * 999 / 1000];
  }

  private static Object obey(Client client, Scanner words)
      throws InterruptedException, IOException {
    switch (words.next()) {
      case "speed":
        return nsEach(client::next);
      case "peer":
        return nsEach(PEER::next);
      case "gaps":
        return gaps(client, words.nextInt(), words.nextInt());
      case "paced":
        return paced(client, words.nextInt(), words.nextInt());
      case "streams":
        return streams(client, words.nextInt());
      case "thread":
        return Path.of("/proc/thread-self").toRealPath().getFileName();
      default:
        return tail(client, words.nextInt());
    }
  }

  public static void main(String[] arguments) throws InterruptedException, IOException {
    try (Client client = new Client(List.of(arguments[0]), new Options().stream(arguments[1]))) {
      for (Scanner words = new Scanner(System.in); words.hasNext();) {
        System.out.println(obey(client, words));
      }
    }
  }
}
