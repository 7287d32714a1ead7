import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.io.UncheckedIOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Consumer;
import java.util.stream.Collectors;
import snowgun.Client;
import snowgun.Format;
import snowgun.IdStream;
import snowgun.Options;
import snowgun.Run;
import snowgun.SnowgunException;
import snowgun.Statistics;

/** The Java client, steered as tests/clients/driver.py describes. */
final class Driver {
  private final List<Object> events = new CopyOnWriteArrayList<>();
  private Client client;
  private IdStream current;

  private static String lower(Enum<?> value) {
    return value.name().toLowerCase(Locale.ROOT);
  }

  private List<Object> open(String[] arguments) {
    Options options =
        new Options().onEvent(each -> events.add(lower(each.kind()) + "=" + each.server()));
    Map<String, Consumer<String>> setters = new HashMap<>();
    setters.put("stream", options::stream);
    setters.put("tenant", options::tenant);
    setters.put("key_file", text -> options.keyFile(Path.of(text)));
    setters.put("deadline_ms", text -> options.deadline(Duration.ofMillis(Long.parseLong(text))));
    setters.put("max_age_ms", text -> options.maxAge(Duration.ofMillis(Long.parseLong(text))));
    setters.put("cushion_ms", text -> options.cushion(Duration.ofMillis(Long.parseLong(text))));
    setters.put("min_held", text -> options.minHeld(Integer.parseInt(text)));
    setters.put("prefetch", text -> options.prefetch(text.equals("1")));
    setters.put("ordered", text -> options.ordered(text.equals("1")));
    for (int at = 1; at < arguments.length; at++) {
      String[] pair = arguments[at].split("=", 2);
      setters.get(pair[0]).accept(pair[1]);
    }
    client = new Client(List.of(arguments[0]), options);
    current = client;
    return List.of();
  }

  private List<Object> next(int count, int threads, int gapMs) throws Exception {
    Callable<List<Object>> taker = () -> {
      List<Object> ids = new ArrayList<>();
      while (ids.size() < count) {
        if (gapMs > 0 && !ids.isEmpty()) {
          Thread.sleep(gapMs);
        }
        ids.add(Long.toUnsignedString(current.next()));
      }
      return ids;
    };
    ExecutorService pool = Executors.newFixedThreadPool(threads);
    try {
      List<Object> all = new ArrayList<>();
      for (Future<List<Object>> each : pool.invokeAll(Collections.nCopies(threads, taker))) {
        all.addAll(each.get());
      }
      return all;
    } catch (ExecutionException error) {
      throw(Exception) error.getCause();
    } finally {
      pool.shutdown();
    }
  }

  private List<Object> paced(int count, long perSecond) {
    long[] ids = new long[count];
    long[] times = new long[count];
    long start = System.nanoTime();
    for (int at = 0; at < count; at++) {
      long due = start + at * 1_000_000_000L / perSecond;
      while (System.nanoTime() - due < 0) {
        LockSupport.parkNanos(due - System.nanoTime());
      }
      ids[at] = current.next();
      times[at] = (System.nanoTime() - start) / 1_000_000;
    }
    List<Object> results = new ArrayList<>();
    for (int at = 0; at < count; at++) {
      results.add(Long.toUnsignedString(ids[at]) + "@" + times[at]);
    }
    return results;
  }

  private String text(String name, String prefix) {
    for (Format each : Format.values()) {
      if (lower(each).equals(name.replace("-", "plain"))) {
        return current.nextText(each, prefix.replace("-", ""));
      }
    }
    throw new IllegalArgumentException(Arrays.toString(Format.values()).toLowerCase(Locale.ROOT));
  }

  private List<Object> obey(String[] words) throws Exception {
    List<Object> results = new ArrayList<>();
    String command = words[0];
    if (command.equals("stream")) {
      current = client.stream(words[1], words[2]);
    } else if (command.equals("oldest")) {
      long oldest = 0;
      long end = System.currentTimeMillis() + Long.parseLong(words[1]);
      for (long now = 0; now < end;) {
        now = System.currentTimeMillis();
        oldest = Math.max(oldest, now - (current.next() >> 22));
      }
      results.add(oldest);
    } else if (command.equals("next")) {
      return next(
          Integer.parseInt(words[1]), Integer.parseInt(words[2]), Integer.parseInt(words[3]));
    } else if (command.equals("paced")) {
      return paced(Integer.parseInt(words[1]), Long.parseLong(words[2]));
    } else if (command.equals("warm")) {
      current.warmUp();
    } else if (command.equals("after")) {
      results.add(Long.toUnsignedString(current.nextAfter(Long.parseUnsignedLong(words[1]))));
    } else if (command.equals("streams")) {
      for (int at = 0; at < Integer.parseInt(words[1]); at++) {
        client.stream(words[2] + at).next();
      }
    } else if (command.equals("tenants")) {
      for (int tenant = 1; tenant <= Integer.parseInt(words[1]); tenant++) {
        client.stream(words[2], tenant).next();
      }
    } else if (command.equals("take") || command.equals("block")) {
      int count = Integer.parseInt(words[1]);
      Run run = command.equals("take") ? current.take(count) : current.takeBlock(count);
      return List.of(run.first(), run.count(), run.step());
    } else if (command.equals("text")) {
      results.add(text(words[1], words[2]));
    } else if (command.equals("servers")) {
      client.setServers(List.of(words[1]));
    } else if (command.equals("key")) {
      client.setKeyFile(Path.of(words[1]));
    } else if (command.equals("statistics")) {
      Statistics now = client.statistics();
      results.addAll(List.of(now.ids(), now.waits(), now.failures(), now.failovers()));
      now.servers().forEach(each -> results.add(each.server() + "=" + each.healthy()));
    } else {
      results.addAll(events);
    }
    return results;
  }

  private static void answer(Callable<List<Object>> work) throws Exception {
    try {
      System.out.println(
          work.call().stream().map(each -> " " + each).collect(Collectors.joining("", "ok", "")));
    } catch (SnowgunException error) {
      System.out.println("error " + lower(error.reason()) + " " + error.getMessage());
    } catch (IllegalArgumentException | UncheckedIOException error) {
      System.out.println("error misuse " + error.getMessage());
    }
  }

  public static void main(String[] arguments) throws Exception {
    Driver driver = new Driver();
    answer(() -> driver.open(arguments));
    var in = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
    for (String line = in.readLine(); line != null; line = in.readLine()) {
      String[] words = line.split(" ");
      answer(() -> driver.obey(words));
    }
  }
}
