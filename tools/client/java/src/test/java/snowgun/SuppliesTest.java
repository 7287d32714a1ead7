package snowgun;

import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertFalse;
import static org.junit.Assert.assertNotSame;
import static org.junit.Assert.assertTrue;

import org.junit.Test;

/** Which supplies a client keeps, and what they ask for. */
public class SuppliesTest {
  private final Supplies supplies = new Supplies(new Link(new Options().settings(), null));

  @Test
  public void leastRecentlyUsedGoesButNeverTheOwnOrOneWithMinHeld() {
    Supply own = supplies.findOrMake("own", 0);
    own.isOwn = true;
    Supply warm = supplies.findOrMake("warm", 0);
    warm.minHeld = 1;
    Supply busy = supplies.findOrMake("busy", 0);
    final Supply idle = supplies.findOrMake("idle", 0);
    for (int tenant = 1; tenant <= 1020; tenant++) {
      supplies.findOrMake("many", tenant);
    }
    assertFalse(idle.gone);
    busy.cache.used++; // as by a caller that took no lock
    supplies.findOrMake("many", 0);
    assertTrue(idle.gone);
    assertFalse(own.gone || warm.gone || busy.gone);
    assertNotSame(idle, supplies.findOrMake("idle", 0));
    assertEquals(1024, supplies.all().size());
  }

  @Test
  public void blockIsNotAskedForUntilItsTurn() {
    Supply supply = supplies.findOrMake("tickets", 0);
    supply.calls.line.add(new Call(Call.Kind.PLAIN, 3, 0));
    supply.calls.line.add(new Call(Call.Kind.BLOCK, 5_000_000, 0));
    supply.serve(Clock.now());
    assertEquals(3, supply.wanted(null, 0, Identity.ROOM * Answers.MAX_BATCH, Clock.now()));
  }
}
