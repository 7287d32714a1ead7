package snowgun;

import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.PortUnreachableException;
import java.nio.ByteBuffer;
import java.nio.channels.Selector;
import java.security.SecureRandom;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;

/**
 * The servers that all of a client's streams share, and the datagrams that await their replies.
 * Invariant: a reply is passed on once, and only if it is from the server that was asked.
 */
final class Link {
  static final SecureRandom RANDOM = new SecureRandom();
  // A late reply is still worth its ids.
  private static final long AWAITED_FOR = 5 * Clock.SECOND;

  interface Reader {
    void onReply(Flight flight, List<Wire.Answer> answers, long now);
  }

  static final class Flight {
    final Server server;
    final List<Wire.Question> questions = new ArrayList<>();
    final int headSize;
    final long sentAt;
    boolean failed; // the system has said that no reply will come
    private Reader reader;
    private Key key;

    Flight(Server server, List<Wire.Question> head, List<Wire.Question> rest, long now) {
      this.server = server;
      questions.addAll(head);
      questions.addAll(rest);
      headSize = head.size();
      sentAt = now;
    }

    boolean hasTakes() {
      return questions.get(questions.size() - 1).operation() == Wire.TAKE;
    }
  }

  final List<Event> events = new ArrayList<>();
  Key key;
  List<Name> names;
  List<Server> servers = List.of();
  long ids;
  long failures;
  long failovers;
  long wallOffset = Clock.wallOffset(); // as last read

  private final Selector selector;
  private final Map<Long, Flight> flights = new LinkedHashMap<>();
  private long nextTag = RANDOM.nextLong();
  private Server inUse;

  Link(Selector selector) {
    this.selector = selector;
  }

  void setNames(List<Name> replacement) {
    Map<String, Server> before = new HashMap<>();
    servers.forEach(each -> before.put(each.name, each));
    Map<String, Server> after = new LinkedHashMap<>();
    for (Name name : replacement) {
      boolean resolved = !name.addresses().isEmpty();
      for (var at : resolved ? name.addresses() : Arrays.asList((InetSocketAddress) null)) {
        String text = name.textOf(at);
        after.putIfAbsent(text, before.getOrDefault(text, new Server(text, at, events::add)));
      }
    }
    before.keySet().removeAll(after.keySet());
    before.values().forEach(Server::close);
    names = replacement;
    servers = new ArrayList<>(after.values());
  }

  void send(int stream, Flight flight, Reader reader) {
    Iterator<Flight> oldest = flights.values().iterator();
    while (oldest.hasNext() && oldest.next().sentAt < flight.sentAt - AWAITED_FOR) {
      oldest.remove();
    }
    final long tag = nextTag;
    nextTag += flight.questions.size();
    flight.reader = reader;
    flight.key = key;
    flights.put(tag, flight);
    try {
      flight.server.send(Wire.writeRequest(flight.questions, stream, tag, key), selector);
    } catch (IOException error) {
      onError(flight.server, error);
    }
  }

  /** True if the wall clock has jumped. The replies on their way are then no longer awaited. */
  boolean checkForJump() {
    long before = wallOffset;
    wallOffset = Clock.wallOffset();
    boolean jumped = Clock.isJump(before, wallOffset);
    if (jumped) {
      flights.clear();
    }
    return jumped;
  }

  /** Reads a bounded amount. Whatever is left keeps the channel ready. */
  void receive(Server from) {
    ByteBuffer buffer = Wire.view(new byte[2048]);
    try {
      for (int count = 0; count < 64 && from.channel.receive(buffer.clear()) != null; count++) {
        long tag = buffer.getLong(8);
        Flight flight = flights.get(tag);
        if (flight == null || flight.server != from) {
          continue;
        }
        byte[] datagram = Arrays.copyOf(buffer.array(), buffer.position());
        var answers = Wire.readReply(datagram, flight.questions.size(), tag, flight.key);
        if (!answers.isEmpty()) {
          long now = Clock.now();
          flights.remove(tag);
          from.onReply(now - flight.sentAt);
          flight.reader.onReply(flight, answers, now);
        }
      }
    } catch (IOException error) {
      onError(from, error);
    }
  }

  private void onError(Server server, IOException error) {
    server.error = error instanceof PortUnreachableException
        ? "Connection refused"
        : Objects.toString(error.getMessage(), error.toString());
    flights.values().forEach(each -> each.failed |= each.server == server);
  }

  /** A server that was merely overtaken stays the one in use. */
  void onIds(Server from, long now) {
    from.onIds(now);
    Server before = inUse;
    if (!servers.contains(before)) {
      inUse = from;
    } else if (from.trouble == null && before.trouble != null) {
      inUse = from;
      failovers++;
      String text = "ids now come from %s, in place of %s: %s";
      from.report(Event.Kind.FAILOVER, text.formatted(from.name, before.name, before.trouble));
    } else if (from.trouble == null && servers.indexOf(from) < servers.indexOf(before)) {
      inUse = from;
    }
  }
}
