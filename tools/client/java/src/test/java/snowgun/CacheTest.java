package snowgun;

import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertFalse;
import static org.junit.Assert.assertNull;
import static org.junit.Assert.assertTrue;

import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicBoolean;
import org.junit.Test;

/** What a cache gives and counts, and how much it should hold. */
public class CacheTest {
  private static final Shape COUNTER = new Shape(Shape.COUNTER, List.of(0, 0, 0), 0, 0);
  private static final Shape SNOWFLAKE = new Shape(1, List.of(41, 10, 12), 0, Clock.MILLI);
  private static final long CUSHION = 250 * Clock.MILLI;

  private final Link link = new Link(new Options().settings(), null);
  private final Flight flight =
      new Flight(new Server("a", null, link), List.of(), List.of(), null, null);
  private final Origin origin = new Origin(0, flight, link);
  private final long now = flight.sentAt;
  private final Cache cache = new Cache(link);
  private final Target target = new Target(cache, CUSHION);

  private void hold(long first, long count, long step) {
    cache.add(new Run(first, count, step), origin, Clock.NEVER);
  }

  private Run take(Call.Kind kind, long count) {
    return cache.take(new Call(kind, count, 0), now);
  }

  private Run after(long id) {
    return cache.take(new Call(Call.Kind.AFTER, 1, id), now);
  }

  @Test
  public void blockSpansRunsThatJoinAndSkipsThoseTooShort() {
    hold(1, 3, 1);
    hold(10, 3, 1);
    hold(13, 3, 1);
    assertNull(take(Call.Kind.BLOCK, 7));
    assertEquals(new Run(10, 6, 1), take(Call.Kind.BLOCK, 6));
    assertEquals(List.of(0L, 6L, 3L), List.of(cache.held, cache.used, cache.skipped));
  }

  @Test
  public void highIdDropsOnlyWhatComesBeforeIt() {
    hold(100, 5, 10);
    hold(-100, 5, 10); // above every signed number
    assertNull(after(-60));
    assertEquals(10, cache.held);
    assertEquals(110, after(109).first());
    assertEquals(130, after(120).first());
    assertEquals(-100, after(140).first());
    assertEquals(-60, after(-61).first());
    assertEquals(List.of(0L, 4L), List.of(cache.held, cache.used));
  }

  @Test
  public void idsExpireRunByRun() {
    cache.add(new Run(100, 5, 1), origin, now + 1);
    cache.add(new Run(105, 7, 1), origin, now + 2);
    assertEquals(12, cache.heldBeyond(now));
    assertEquals(7, cache.heldBeyond(now + 1));
    cache.look(now + 1);
    assertEquals(List.of(7L, 0L), List.of(cache.held, cache.used));
  }

  @Test(timeout = 60_000)
  public void callersAndTheEngineShareNoIdAndLoseNone() {
    Set<Long> seen = ConcurrentHashMap.newKeySet();
    AtomicBoolean stop = new AtomicBoolean();
    final var caller = CompletableFuture.runAsync(() -> {
      while (!stop.get()) {
        for (Window each = cache.published; each != null; each = each.next) {
          long state = each.takeTurn();
          assertTrue(Window.leftIn(state) == 0 || seen.add(each.idIn(state)));
        }
      }
    });
    for (int first = 0; first < 400_000; first += 4) {
      hold(first, 4, 1);
      cache.publish(true);
      for (Run run = take(Call.Kind.PLAIN, 3); run != null;) {
        for (int at = 0; at < run.count(); at++) {
          assertTrue(seen.add(run.get(at)));
        }
        run = first % 40 == 36 ? take(Call.Kind.PLAIN, 3) : null;
      }
    }
    stop.set(true);
    caller.join();
    cache.look(now);
    assertEquals(List.of(400_000L, 400_000L), List.of((long) seen.size(), cache.used));
  }

  /** Uses that many ids by then, and returns the base after a sample. */
  private long baseAfter(Shape shape, long count, long ms) {
    cache.used += count;
    target.setStarved(false, ms * Clock.MILLI);
    assertTrue(target.sample(shape, CUSHION));
    return target.base(shape);
  }

  @Test
  public void baseCoversCushionAndRoundTripAndMovesInSteps() {
    assertEquals(64, baseAfter(SNOWFLAKE, 0, 0));
    assertFalse(target.sample(SNOWFLAKE, 0));
    assertEquals(8 * 64, baseAfter(SNOWFLAKE, 200, 100));
    assertEquals(1000, baseAfter(SNOWFLAKE, 200, 200));
    target.setStarved(true, 250 * Clock.MILLI);
    assertEquals(5000, baseAfter(SNOWFLAKE, 500, 5000));
    assertEquals(2500, baseAfter(SNOWFLAKE, 0, 6000));
  }

  @Test
  public void counterHoldsAtMostHalfOfWhatItHasUsed() {
    assertEquals(0, baseAfter(COUNTER, 0, 0));
    assertEquals(1, baseAfter(COUNTER, 1, 1));
    assertEquals(5, baseAfter(COUNTER, 8, 2));
    cache.skipped = 100;
    assertEquals(1, target.base(COUNTER));
  }
}
