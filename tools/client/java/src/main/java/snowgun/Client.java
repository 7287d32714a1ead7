package snowgun;

import java.math.BigInteger;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.util.List;
import java.util.Locale;
import java.util.UUID;
import java.util.regex.Pattern;

/**
 * The client of the Snowgun ID service. It takes ids ahead of need from the first healthy server of
 * its list, so that a call costs nanoseconds and a dead server goes unnoticed.
 */
public final class Client extends IdStream implements AutoCloseable {
  private static final Pattern NUMBER = Pattern.compile("[0-9]+");
  private static final Pattern UUID_TEXT =
      Pattern.compile("\\p{XDigit}{8}(-\\p{XDigit}{4}){3}-\\p{XDigit}{12}");

  /** With the default options. */
  public Client(List<String> servers) {
    this(servers, new Options());
  }

  /**
   * Resolves the servers' names and reads the key. Each server is "host:port". Nothing is sent
   * until the first call for ids, unless minHeld is set. A name that does not resolve is tried
   * again in the background.
   */
  public Client(List<String> servers, Options options) {
    super(new Engine(servers, options), options.stream, options.tenant);
  }

  /**
   * The number by which servers know a tenant. It is the same in every client. Decimal digits are
   * that number, and any other name is hashed.
   */
  public static long tenantNumber(String name) {
    if (name.isEmpty()) {
      throw new IllegalArgumentException("a tenant's name cannot be empty");
    }
    if (NUMBER.matcher(name).matches() && new BigInteger(name).bitLength() <= 64) {
      return new BigInteger(name).longValue();
    }
    String text = UUID_TEXT.matcher(name).matches() ? name.toLowerCase(Locale.ROOT) : name;
    try {
      byte[] digest =
          MessageDigest.getInstance("SHA-256").digest(text.getBytes(StandardCharsets.UTF_8));
      return ByteBuffer.wrap(digest).getLong() | 1L << 63;
    } catch (NoSuchAlgorithmException error) {
      throw new IllegalStateException("every Java platform has SHA-256", error);
    }
  }

  /** Another stream, with the same sockets and options. It is cheap to call. */
  public IdStream stream(String name) {
    return stream(name, 0);
  }

  /** A tenant's counter, by its unsigned number. Give a negative key as a name. */
  public IdStream stream(String name, long tenant) {
    return new IdStream(engine, name, tenant);
  }

  /** The same by name. */
  public IdStream stream(String name, String tenant) {
    return stream(name, tenantNumber(tenant));
  }

  /** The same for a tenant that is known by a UUID. */
  public IdStream stream(String name, UUID tenant) {
    return stream(name, tenant.toString());
  }

  /** Replaces the list of servers. The ids held are kept. */
  public void setServers(List<String> servers) {
    engine.setServers(servers);
  }

  /** Reads the key now, and follows that file from then on. If that fails, nothing changes. */
  public void setKeyFile(Path path) {
    engine.setKeyFile(path);
  }

  /** The totals so far, and each server's health. */
  public Statistics statistics() {
    return engine.statistics();
  }

  /** Ends the threads. Calls that are waiting fail, and the ids held are lost. */
  @Override
  public void close() {
    engine.close();
  }
}
