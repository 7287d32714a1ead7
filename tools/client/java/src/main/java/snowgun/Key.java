package snowgun;

import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFileAttributeView;
import java.nio.file.attribute.PosixFilePermission;
import java.util.Arrays;
import java.util.Collections;
import java.util.HexFormat;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** A numbered secret, and the trailer that it puts on a datagram. */
final class Key {
  private static final Pattern LINE = Pattern.compile("\\s*0*(\\d{1,10})\\s+(\\p{XDigit}{32})\\s*");

  final long number;
  private final byte[] secret;

  Key(long number, byte[] secret) {
    this.number = number;
    this.secret = secret;
  }

  /** Null for a null path. */
  static Key read(Path path) {
    if (path == null) {
      return null;
    }
    try (InputStream in = Files.newInputStream(path)) {
      var view = Files.getFileAttributeView(path, PosixFileAttributeView.class);
      var open = Set.of(PosixFilePermission.OTHERS_READ, PosixFilePermission.OTHERS_WRITE);
      if (view != null && !Collections.disjoint(view.readAttributes().permissions(), open)) {
        throw new IllegalArgumentException(
            "the key " + path + " is open to every user; run: chmod o-rw " + path);
      }
      // Without these bytes, UTF-16 and a byte order mark leave plain ASCII.
      String text = new String(in.readNBytes(256), StandardCharsets.ISO_8859_1);
      Matcher found = LINE.matcher(text.replaceAll("[\\x00\\xef\\xbb\\xbf\\xfe\\xff]", ""));
      if (!found.matches() || Long.parseLong(found.group(1)) >> 32 != 0) {
        throw new IllegalArgumentException(
            path + ": a key is one line: its number, a space and 32 hexadecimal digits");
      }
      return new Key(Long.parseLong(found.group(1)), HexFormat.of().parseHex(found.group(2)));
    } catch (IOException error) {
      throw new UncheckedIOException("cannot read the key " + path, error);
    }
  }

  boolean isSameAs(Key other) {
    return number == other.number && Arrays.equals(secret, other.secret);
  }

  byte[] sign(byte[] messages) {
    ByteBuffer out = Wire.view(new byte[messages.length + 16]).put(messages).putLong(number);
    return out.putLong(siphash(out, out.position())).array();
  }

  /** SipHash-2-4 of whole 8-byte words, which is all that a datagram has. */
  private long siphash(ByteBuffer data, int length) {
    long low = Wire.view(secret).getLong(0);
    long high = Wire.view(secret).getLong(8);
    long[] state = {low ^ 0x736f6d6570736575L, high ^ 0x646f72616e646f6dL,
        low ^ 0x6c7967656e657261L, high ^ 0x7465646279746573L};
    for (int at = 0; at <= length; at += 8) {
      long word = at < length ? data.getLong(at) : (long) length << 56;
      state[3] ^= word;
      rounds(state, 2);
      state[0] ^= word;
    }
    state[2] ^= 255;
    rounds(state, 4);
    return state[0] ^ state[1] ^ state[2] ^ state[3];
  }

  private static void rounds(long[] state, int count) {
    for (int round = 0; round < count; round++) {
      mix(state, 0, 1, 13);
      mix(state, 2, 3, 16);
      state[0] = Long.rotateLeft(state[0], 32);
      mix(state, 2, 1, 17);
      mix(state, 0, 3, 21);
      state[2] = Long.rotateLeft(state[2], 32);
    }
  }

  private static void mix(long[] state, int sum, int turned, int bits) {
    state[sum] += state[turned];
    state[turned] = Long.rotateLeft(state[turned], bits) ^ state[sum];
  }
}
