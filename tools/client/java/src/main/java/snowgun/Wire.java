package snowgun;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.charset.StandardCharsets;
import java.security.MessageDigest;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.zip.CRC32C;

/** The bytes of the protocol's messages. */
final class Wire {
  static final int TAKE = 1;
  static final int DESCRIBE = 2;
  static final int IDENTIFY = 3;
  static final int MESSAGE_SIZE = 32;
  static final int MAX_MESSAGES = 32;

  private static final short MAGIC = 'S' | 'G' << 8;
  private static final List<String> STATUSES =
      List.of("ok", "busy", "no_lease", "clock_fault", "draining", "unknown_stream", "too_many",
          "exhausted", "bad_request", "bad_version", "forbidden");

  record Question(int operation, long argument, long wanted) {}

  record Answer(String status, long granted, long value, long step) {
    boolean isOk() {
      return status.equals("ok");
    }
  }

  private Wire() {}

  static ByteBuffer view(byte[] bytes) {
    return ByteBuffer.wrap(bytes).order(ByteOrder.LITTLE_ENDIAN);
  }

  static int crc32c(byte[] bytes, int from, int length) {
    CRC32C crc = new CRC32C();
    crc.update(bytes, from, length);
    return (int) crc.getValue();
  }

  static int crc32c(String name) {
    byte[] bytes = name.getBytes(StandardCharsets.UTF_8);
    return crc32c(bytes, 0, bytes.length);
  }

  /** The messages' tags count up from the first. The key may be null. */
  static byte[] writeRequest(List<Question> questions, int stream, long firstTag, Key key) {
    ByteBuffer out = view(new byte[questions.size() * MESSAGE_SIZE]);
    long tag = firstTag;
    for (Question each : questions) {
      out.putShort(MAGIC).put((byte) 1).put((byte) each.operation()).putInt((int) each.wanted());
      out.putLong(tag++).putLong(each.argument()).putInt(stream);
      out.putInt(crc32c(out.array(), out.position() - 28, 28));
    }
    return key == null ? out.array() : key.sign(out.array());
  }

  /** Empty unless the datagram is the whole, undamaged reply to those messages. */
  static List<Answer> readReply(byte[] datagram, int messages, long firstTag, Key key) {
    byte[] body = Arrays.copyOf(datagram, messages * MESSAGE_SIZE);
    if (!MessageDigest.isEqual(datagram, key == null ? body : key.sign(body))) {
      return List.of();
    }
    ByteBuffer in = view(body);
    List<Answer> answers = new ArrayList<>();
    for (int at = 0; at < body.length; at += MESSAGE_SIZE) {
      int code = Byte.toUnsignedInt(body[at + 3]) - 0x80;
      if (in.getShort(at) != MAGIC || code < 0 || in.getLong(at + 8) != firstTag + answers.size()
          || in.getInt(at + 28) != crc32c(body, at, 28)) {
        return List.of();
      }
      answers.add(new Answer(code < STATUSES.size() ? STATUSES.get(code) : "unknown_status",
          Integer.toUnsignedLong(in.getInt(at + 4)), in.getLong(at + 16),
          Integer.toUnsignedLong(in.getInt(at + 24))));
    }
    return answers;
  }
}
