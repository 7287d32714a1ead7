package snowgun;

import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.PortUnreachableException;
import java.time.Duration;
import java.util.Objects;

/** One address and its health; or a name that has none, which fails like a server that is down. */
final class Server {
  private static final long DOWN_AFTER = 200 * Clock.MILLI;
  // Until its first answer, it may only be far away.
  private static final long DOWN_AT_FIRST_AFTER = 500 * Clock.MILLI;
  // So that a server which fails one stream and serves another is not reported at every reply.
  private static final long UP_AFTER = Clock.SECOND;
  // ICMP is rate-limited, so the system does not say it again for every datagram.
  private static final long ERROR_LASTS = 3 * Clock.SECOND;
  private static final long OLD_KEY_LASTS = 10 * Clock.SECOND;

  final String name;
  final InetSocketAddress address;
  final Port port;
  final Backoff backoff = new Backoff();
  String trouble; // null while it is healthy
  long roundTrip;
  long drainingUntil = Clock.LONG_AGO;
  long triedAt = Clock.LONG_AGO; // by any supply
  long lastSentAt = Clock.LONG_AGO; // by a check too

  private final Link link;
  private long requests;
  private long replies;
  private long deviation = 2 * Clock.MILLI;
  private long unansweredSince = Clock.NEVER;
  private long failedAt;
  private String error;
  private long errorUntil = Clock.LONG_AGO;
  private Key oldKey; // it is given this in place of the key
  private long oldKeyUntil;

  Server(String name, InetSocketAddress address, Link link) {
    this.name = name;
    this.address = address;
    this.link = link;
    port = new Port(this, link);
  }

  void send(int stream, Flight flight) {
    long now = flight.sentAt;
    lastSentAt = now;
    if (isSilent(now)) {
      backoff.fail(now); // so that all streams together send it one datagram for each pause
      useOldKey(!hasOldKey(now), now);
    }
    flight.key = hasOldKey(now) ? oldKey : link.keys.key;
    requests++;
    unansweredSince = Math.min(unansweredSince, now);
    port.send(stream, flight);
  }

  private boolean hasOldKey(long now) {
    return oldKey != null && oldKey == link.keys.old && now < oldKeyUntil;
  }

  private void useOldKey(boolean old, long now) {
    oldKey = old ? link.keys.old : null;
    oldKeyUntil = now + OLD_KEY_LASTS;
  }

  /** How long to wait for its answer before also asking elsewhere. */
  long patience() {
    long most = Math.min(500 * Clock.MILLI, link.settings.deadline() / 4);
    long least = Math.max(5 * Clock.MILLI, roundTrip / 4);
    return roundTrip + Math.max(Math.min(4 * deviation, most), least);
  }

  private boolean isSilent(long now) {
    return now - patience() >= unansweredSince;
  }

  boolean isAnswering(long now) {
    return replies > 0 && !isSilent(now) && now >= errorUntil;
  }

  /** What can be said of it when it does not answer. */
  String silence(long now) {
    Key key = link.keys.key;
    if (now < errorUntil) {
      return error;
    } else if (key == null) {
      return replies == 0 ? "no answer (it is down, wants a key, or refuses this address)"
                          : "no answer any more (it is down, cut off, or now wants a key)";
    }
    return replies == 0
        ? "no answer to key " + key.number + " (it is down, or refuses that key or this address)"
        : "no answer any more to key " + key.number
            + " (it is down, cut off, or has retired that key)";
  }

  void onReply(Flight flight, long now) {
    // TCP's estimator (RFC 6298), kept from counting a pause of this process in full.
    long elapsed = now - flight.sentAt;
    long sample = replies == 0 ? elapsed : Math.min(elapsed, 4 * patience());
    roundTrip = replies == 0 ? sample : roundTrip;
    deviation += (Math.abs(sample - roundTrip) - deviation) / 4;
    roundTrip += (sample - roundTrip) / 8;
    replies++;
    unansweredSince = Clock.NEVER;
    errorUntil = Clock.LONG_AGO;
    backoff.pause(Clock.LONG_AGO);
    boolean old = flight.key == link.keys.old && flight.sentAt > link.keys.since;
    if (old != hasOldKey(now)) {
      useOldKey(old, now);
    }
  }

  void onError(IOException cause, long now) {
    error = cause instanceof PortUnreachableException
        ? "Connection refused (no daemon is listening there)"
        : Objects.toString(cause.getMessage(), cause.toString());
    errorUntil = now + ERROR_LASTS;
    backoff.fail(now);
  }

  void onSilence(long sentAt, long now) {
    backoff.fail(now);
    long downAfter = replies == 0 ? DOWN_AT_FIRST_AFTER : DOWN_AFTER;
    if (now < errorUntil || sentAt - downAfter >= unansweredSince) {
      onFailure(silence(now), now);
    }
  }

  void onFailure(String why, long now) {
    if (trouble == null) {
      report(Event.Kind.SERVER_DOWN, name + " is down: " + why);
    }
    if (why.equals("draining")) { // long enough for "snowgun drain --wait" to see us gone
      drainingUntil = now + Clock.jitter(10 * Clock.SECOND);
    }
    trouble = why;
    failedAt = now;
  }

  void onIds(long now) {
    drainingUntil = Clock.LONG_AGO;
    if (trouble != null && now >= failedAt + UP_AFTER) {
      trouble = null;
      report(Event.Kind.SERVER_UP, name + " is up again");
    }
  }

  void report(Event.Kind kind, String text) {
    link.events.add(new Event(kind, name, text));
  }

  Statistics.Health health(String setAside) {
    String why = setAside != null ? setAside : Objects.toString(trouble, "");
    return new Statistics.Health(
        name, why.isEmpty(), why, Duration.ofNanos(roundTrip), requests, replies);
  }
}
