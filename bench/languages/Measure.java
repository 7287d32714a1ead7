import java.util.List;
import java.util.function.LongSupplier;
import snowgun.Client;
import snowgun.Options;

/** The Java client's part of bench/clients.py. */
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

  public static void main(String[] arguments) throws InterruptedException {
    int gapMs = Integer.parseInt(arguments[3]);
    try (Client client = new Client(List.of(arguments[0]), new Options().stream(arguments[1]))) {
      for (int count = Integer.parseInt(arguments[2]); count > 0; count--) {
        if (gapMs == 0) {
          System.out.println(nsEach(client::next) + " " + nsEach(PEER::next));
        } else {
          client.next();
          Thread.sleep(count > 1 ? gapMs : 0);
        }
      }
      System.out.println(client.statistics().waits());
    }
  }
}
