package snowgun;

import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.UnknownHostException;
import java.nio.ByteBuffer;
import java.nio.channels.DatagramChannel;
import java.nio.channels.SelectionKey;
import java.nio.channels.Selector;
import java.time.Duration;
import java.util.Objects;
import java.util.function.Consumer;

/** One address and its health; or a name that has none, which fails like a server that is down. */
final class Server {
  private static final long DOWN_AFTER = 200 * Clock.MILLI;
  // So that a server which fails one stream and serves another is not reported at every reply.
  private static final long UP_AFTER = Clock.SECOND;

  final String name;
  final InetSocketAddress address;
  final Backoff backoff = new Backoff();
  DatagramChannel channel;
  String error; // what the system said of the latest request
  String trouble; // null while it is healthy

  private final Consumer<Event> report;
  private long requests;
  private long replies;
  private long roundTrip;
  private long deviation = 2 * Clock.MILLI;
  private long silentSince = Clock.NEVER;
  private long failedAt;

  Server(String name, InetSocketAddress address, Consumer<Event> report) {
    this.name = name;
    this.address = address;
    this.report = report;
  }

  /** The channel opens at first use, so that a route which appears later is found. */
  void send(byte[] datagram, Selector selector) throws IOException {
    requests++;
    error = null;
    if (address == null) {
      throw new UnknownHostException("its name does not resolve");
    }
    if (channel == null || !channel.isConnected() || !channel.isOpen()) {
      close();
      channel = DatagramChannel.open();
      // Being connected, it hears only that server.
      channel.configureBlocking(false).register(selector, SelectionKey.OP_READ, this);
      channel.connect(address);
      selector.wakeup();
    }
    channel.write(ByteBuffer.wrap(datagram));
  }

  void close() {
    try {
      if (channel != null) {
        channel.close();
      }
    } catch (IOException failure) {
      error = failure.toString();
    }
  }

  /** How long to wait for its answer before also asking elsewhere. */
  long patience() {
    return Math.min(Math.max(roundTrip + 4 * deviation, 5 * Clock.MILLI), 500 * Clock.MILLI);
  }

  String silence() {
    return error != null ? error : "no answer (down, or wanting another key or source address)";
  }

  void onReply(long elapsed) {
    // TCP's estimator (RFC 6298), kept from counting a pause of this process in full.
    long sample = Math.min(elapsed, 4 * patience());
    roundTrip = roundTrip == 0 ? sample : roundTrip;
    deviation += (Math.abs(sample - roundTrip) - deviation) / 4;
    roundTrip += (sample - roundTrip) / 8;
    replies++;
    silentSince = Clock.NEVER;
    backoff.pause(Clock.LONG_AGO);
  }

  void onSilence(long sentAt, long now) {
    backoff.fail(now);
    if (error != null || sentAt - DOWN_AFTER >= silentSince) {
      onFailure(silence(), now);
    }
    silentSince = Math.min(silentSince, sentAt);
  }

  void onFailure(String why, long now) {
    if (trouble == null) {
      report(Event.Kind.SERVER_DOWN, name + " is down: " + why);
    }
    trouble = why;
    failedAt = now;
  }

  void onIds(long now) {
    if (trouble != null && now >= failedAt + UP_AFTER) {
      trouble = null;
      report(Event.Kind.SERVER_UP, name + " is up again");
    }
  }

  void report(Event.Kind kind, String text) {
    report.accept(new Event(kind, name, text));
  }

  Statistics.Health health(String setAside) {
    String why = setAside != null ? setAside : Objects.toString(trouble, "");
    return new Statistics.Health(
        name, why.isEmpty(), why, Duration.ofNanos(roundTrip), requests, replies);
  }
}
