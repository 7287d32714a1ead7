package snowgun;

import java.io.IOException;
import java.net.UnknownHostException;
import java.nio.ByteBuffer;
import java.nio.channels.DatagramChannel;
import java.nio.channels.SelectionKey;
import java.util.Arrays;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.Map;

/**
 * The socket to one server, and the datagrams that await a reply on it. Invariant: a reply is
 * passed on once, and only if it is from the server that was asked.
 */
final class Port {
  // A late reply is still worth its ids.
  private static final long AWAITED_FOR = 5 * Clock.SECOND;

  private final Server server;
  private final Link link;
  private final Map<Long, Flight> flights = new LinkedHashMap<>();
  private DatagramChannel channel;
  private long unansweredSince = Clock.NEVER;

  Port(Server server, Link link) {
    this.server = server;
    this.link = link;
  }

  void send(int stream, Flight flight) {
    // Its source address may be gone, or a NAT may hold it to an old destination. By now, any reply
    // would be too old to use.
    long limit = Math.max(link.settings.maxAge(), Clock.SECOND) + Clock.SECOND / 2;
    if (flight.sentAt - Math.min(limit, AWAITED_FOR) >= unansweredSince) {
      close();
    }
    unansweredSince = Math.min(unansweredSince, flight.sentAt);
    Iterator<Flight> oldest = flights.values().iterator();
    while (oldest.hasNext() && oldest.next().sentAt < flight.sentAt - AWAITED_FOR) {
      oldest.remove();
    }
    final long tag = link.nextTag;
    link.nextTag += flight.questions.size();
    flights.put(tag, flight);
    try {
      if (channel == null) {
        open();
      }
      channel.write(ByteBuffer.wrap(Wire.writeRequest(flight.questions, stream, tag, flight.key)));
    } catch (IOException error) {
      // A full buffer is only a lost datagram. Java has no other name for ENOBUFS.
      if (!String.valueOf(error.getMessage()).startsWith("No buffer space")) {
        fail(error);
      }
    }
  }

  private void open() throws IOException {
    if (server.address == null) {
      throw new UnknownHostException("its name does not resolve");
    }
    channel = DatagramChannel.open();
    // Being connected, it hears only that server.
    channel.configureBlocking(false).register(link.selector, SelectionKey.OP_READ, this);
    channel.connect(server.address);
    link.selector.wakeup();
  }

  /** Reads a bounded amount. Whatever is left keeps the channel ready. */
  void receive() {
    ByteBuffer buffer = Wire.view(link.buffer);
    try {
      for (int count = 0; count < 64 && channel.receive(buffer.clear()) != null; count++) {
        long tag = buffer.getLong(8);
        Flight flight = flights.get(tag);
        if (flight == null) {
          continue;
        }
        byte[] datagram = Arrays.copyOf(buffer.array(), buffer.position());
        var answers = Wire.readReply(datagram, flight.questions.size(), tag, flight.key);
        if (!answers.isEmpty()) {
          final long now = Clock.now();
          flights.remove(tag);
          unansweredSince = Clock.NEVER;
          server.onReply(flight, now);
          flight.reader.onReply(flight, answers, now);
        }
      }
    } catch (IOException error) {
      fail(error);
    }
  }

  private void fail(IOException error) {
    close();
    server.onError(error, Clock.now());
  }

  /** The next send opens a new socket, with a new source address and port. */
  void close() {
    long now = Clock.now();
    for (Flight each : flights.values()) {
      each.lateAt = Clock.LONG_AGO;
      link.schedule.runBy(each.sender, now);
    }
    flights.clear();
    unansweredSince = Clock.NEVER;
    try {
      if (channel != null) {
        channel.close();
      }
    } catch (IOException error) {
      server.onError(error, now);
    }
    channel = null;
  }
}
