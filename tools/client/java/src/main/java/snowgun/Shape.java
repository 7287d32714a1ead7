package snowgun;

import java.math.BigInteger;
import java.nio.ByteBuffer;
import java.util.HexFormat;
import java.util.List;
import java.util.Locale;
import java.util.UUID;
import java.util.function.Supplier;

/** The answer to "describe", and how such ids are written. A code's bits are length and radix. */
record Shape(int kind, List<Integer> bits, long epochMs, long tickNs) {
  static final int WORKER_FIRST = 3;
  static final int COUNTER = 4;
  static final int CODE = 5;

  private static final long KSUID_EPOCH = 1_400_000_000;
  private static final String BASE32 = "0123456789abcdefghjkmnpqrstvwxyz";
  private static final String BASE62 =
      "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";

  /** Null if this client cannot use the stream. */
  static Shape read(Wire.Answer answer) {
    int packed = (int) answer.step();
    int kind = packed & 255;
    List<Integer> bits = List.of(packed >> 8 & 255, packed >> 16 & 255, packed >>> 24);
    if (!answer.isOk() || kind < 1 || kind > CODE) {
      return null;
    }
    if (kind >= COUNTER) {
      boolean sound = kind == COUNTER || bits.get(1) == 32 || bits.get(1) == 62;
      return sound ? new Shape(kind, bits, 0, 0) : null;
    }
    boolean sound = bits.get(0) + bits.get(1) + bits.get(2) <= 64
        && Math.max(bits.get(1), bits.get(2)) <= 24 && answer.granted() > 0;
    return sound ? new Shape(kind, bits, answer.value(), answer.granted()) : null;
  }

  boolean isSnowflake() {
    return kind < COUNTER;
  }

  @Override
  public String toString() {
    if (isSnowflake()) {
      return "Snowflake ids of kind " + kind + ", with " + bits + " bits, a tick of " + tickNs
          + " ns and the epoch " + epochMs;
    }
    return kind == COUNTER ? "a counter"
                           : "codes of " + bits.get(0) + " characters in base " + bits.get(1);
  }

  private static long low(long value, int width) {
    return value & (1L << width) - 1;
  }

  long workerOf(long id) {
    int[] below = {bits.get(2), 0, bits.get(0) + bits.get(2)};
    return low(id >>> below[kind - 1], bits.get(1));
  }

  /** The id's time in units, and a tail: the rest of its time, its other bits, and random ones. */
  private BigInteger widen(long id, long unitNs, int tailBits, byte[] random) {
    int sequenceBits = bits.get(2);
    int ownBits = bits.get(1) + sequenceBits;
    long tick = id >>> ownBits;
    long own = low(id, ownBits);
    if (kind == WORKER_FIRST) {
      tick = low(id >>> sequenceBits, bits.get(0));
      own = id >>> bits.get(0) + sequenceBits << sequenceBits | low(id, sequenceBits);
    }
    long ns = epochMs * Clock.MILLI + tick * tickNs;
    int restBits = 64 - Long.numberOfLeadingZeros((unitNs - 1) / tickNs);
    int randomBits = tailBits - restBits - ownBits;
    BigInteger time = BigInteger.valueOf(ns / unitNs << restBits | ns % unitNs / tickNs);
    return time.shiftLeft(ownBits)
        .or(BigInteger.valueOf(own))
        .shiftLeft(randomBits)
        .or(new BigInteger(1, random).mod(BigInteger.ONE.shiftLeft(randomBits)));
  }

  UUID uuid7(long id, byte[] random) {
    BigInteger packed = widen(id, Clock.MILLI, 74, random);
    long high = packed.shiftRight(62).longValue();
    return new UUID(
        high >>> 12 << 16 | 7 << 12 | low(high, 12), 1L << 63 | low(packed.longValue(), 62));
  }

  String spell(long id, Format format, Supplier<byte[]> random) {
    switch (format) {
      case UUID7:
        return uuid7(id, random.get()).toString();
      case TYPEID:
        return typeId(uuid7(id, random.get()));
      case ULID:
        return digits(
            widen(id, Clock.MILLI, 80, random.get()), BASE32.toUpperCase(Locale.ROOT), 26);
      case KSUID:
        return ksuid(widen(id, Clock.SECOND, 128, random.get()));
      case BASE62:
        return digits(unsigned(id), BASE62, 11);
      case HEX:
        return HexFormat.of().toHexDigits(id);
      default:
        return format == Format.PLAIN && kind == CODE
            ? digits(unsigned(id), bits.get(1) == 62 ? BASE62 : BASE32, bits.get(0))
            : Long.toUnsignedString(id);
    }
  }

  private static String typeId(UUID uuid) {
    BigInteger high = unsigned(uuid.getMostSignificantBits()).shiftLeft(64);
    return digits(high.or(unsigned(uuid.getLeastSignificantBits())), BASE32, 26);
  }

  private static String ksuid(BigInteger sinceUnixEpoch) {
    BigInteger value = sinceUnixEpoch.subtract(BigInteger.valueOf(KSUID_EPOCH).shiftLeft(128));
    if (value.signum() < 0 || value.bitLength() > 160) {
      throw new IllegalArgumentException("a KSUID holds only times from 2014 to 2150");
    }
    return digits(value, BASE62, 27);
  }

  static BigInteger unsigned(long value) {
    return new BigInteger(1, ByteBuffer.allocate(8).putLong(value).array());
  }

  private static String digits(BigInteger number, String alphabet, int length) {
    char[] text = new char[length];
    BigInteger[] rest = {number};
    for (int at = length - 1; at >= 0; at--) {
      rest = rest[0].divideAndRemainder(BigInteger.valueOf(alphabet.length()));
      text[at] = alphabet.charAt(rest[1].intValue());
    }
    return new String(text);
  }
}
