package snowgun;

import java.util.ArrayDeque;

/**
 * The ids that are held for one stream or tenant: a chain of windows, oldest first. Callers walk it
 * without the lock, so the counts here are as of the last look.
 */
final class Cache {
  /**
   * Where a caller starts, or null. Callers move it on. A slow one may move it back, which does no
   * harm: a spent window leads to the next, or to the engine.
   */
  volatile Window published;

  boolean hasHadIds;
  long held;
  long used;
  long skipped;

  private final Link link;
  private final ArrayDeque<Window> windows = new ArrayDeque<>();

  Cache(Link link) {
    this.link = link;
  }

  /** While it is not open, every call comes to the engine. */
  void publish(boolean open) {
    Window first = open ? windows.peekFirst() : null;
    if (published != first) {
      published = first;
    }
  }

  void add(Run run, Origin origin, long expiry) {
    held += run.count();
    hasHadIds = true;
    Window last = windows.peekLast();
    if (last == null || !last.join(run, origin, expiry)) {
      windows.addLast(new Window(run, origin, expiry));
      if (last != null) {
        last.next = windows.getLast();
      }
    }
  }

  int runs() {
    return windows.size();
  }

  /** Finds out what callers have taken, and drops what is spent or spoilt. */
  void look(long now) {
    while (!windows.isEmpty()
        && (count(windows.getFirst()) == 0 || windows.getFirst().isSpoilt(now))) {
      dropFirst();
    }
  }

  /** Returns how many it has left. */
  private long count(Window window) {
    long gone = window.leftAtLook - window.left();
    held -= gone;
    used += gone - window.droppedSinceLook;
    link.ids += gone - window.droppedSinceLook;
    window.droppedSinceLook = 0;
    window.leftAtLook -= gone;
    return window.leftAtLook;
  }

  private long dropFirst() {
    long dropped = windows.getFirst().close();
    count(windows.removeFirst());
    return dropped;
  }

  void clear() {
    while (!windows.isEmpty()) {
      dropFirst();
    }
  }

  /** Whether the next run awaits a check. */
  boolean isHeldBack(long now) {
    return !windows.isEmpty() && windows.getFirst().origin.trustedUntil <= now;
  }

  /**
   * Or null. Runs before the one that suits the call are skipped: used later, they would go back.
   */
  Run take(Call call, long now) {
    for (Window each : windows) {
      if (each.isSpoilt(now)) {
        continue;
      }
      if (each.origin.trustedUntil <= now) {
        return null;
      }
      Run run = each.take(call);
      if (run != null) {
        while (windows.getFirst() != each) {
          skipped += dropFirst();
        }
        look(now);
        return run;
      }
    }
    return null;
  }

  /** How many ids will outlast that time. */
  long heldBeyond(long time) {
    long lasting = held;
    for (Window each : windows) {
      if (each.expiry > time) {
        break;
      }
      lasting -= each.leftAtLook;
    }
    return lasting;
  }

  /** When the first of those expires. */
  long expiryBeyond(long time) {
    for (Window each : windows) {
      if (each.expiry > time) {
        return each.expiry;
      }
    }
    return Clock.NEVER;
  }
}
