package snowgun;

import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.UnknownHostException;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** A server as the user gave it, and the addresses that it had when last asked. */
record Name(String host, int port, List<InetSocketAddress> addresses) {
  private static final Pattern FORM =
      Pattern.compile("(?:\\[(.+)]|([^:\\[\\]]+))(?::(\\d{1,5}))?|([\\w.]*:.*:[\\w.]*)");

  /** It resolves them, and so may block. */
  static List<Name> parseAll(List<String> servers) {
    List<Name> names = new ArrayList<>();
    for (String text : String.join(",", servers).split("[,\\s]+")) {
      if (!text.isEmpty()) {
        names.add(parse(text));
      }
    }
    if (names.isEmpty()) {
      throw new IllegalArgumentException("no server is named");
    }
    return resolveAll(names);
  }

  private static Name parse(String text) {
    Matcher found = FORM.matcher(text);
    int port = found.matches() ? Integer.parseInt(Objects.toString(found.group(3), "7460")) : 0;
    if (port < 1 || port > 65535) {
      throw new IllegalArgumentException(
          '"' + text + "\" is not an address and a port, such as 127.0.0.1:7460");
    }
    String host = Objects.toString(found.group(1), Objects.toString(found.group(2), text));
    return new Name(host, port, List.of());
  }

  static List<Name> resolveAll(List<Name> names) {
    return names.stream().map(Name::resolve).toList();
  }

  private Name resolve() {
    try {
      List<InetSocketAddress> found = new ArrayList<>();
      for (InetAddress each : InetAddress.getAllByName(host)) {
        found.add(new InetSocketAddress(each, port));
      }
      // A name server may rotate its answers, which is no reason to move.
      return Set.copyOf(found).equals(Set.copyOf(addresses)) ? this : new Name(host, port, found);
    } catch (UnknownHostException error) {
      return this; // with the addresses that it had
    }
  }

  /** An IPv6 address is written as in every other client, with its longest zeroes left out. */
  String textOf(InetSocketAddress address) {
    String text = address == null ? host : address.getAddress().getHostAddress();
    if (!text.contains(":")) {
      return text + ":" + port;
    }
    for (int groups = 8; groups > 1 && !text.contains("::"); groups--) {
      text = text.replaceFirst("(^|:)0(:0){" + (groups - 1) + "}(:|$)", "::");
    }
    return "[" + text + "]:" + port;
  }
}
