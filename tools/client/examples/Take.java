// Takes ids over UDP with the standard library alone. Usage: java Take.java HOST PORT
// The JVM does not fork without exec, so rule 3 needs nothing.
import java.io.IOException;
import java.net.DatagramPacket;
import java.net.DatagramSocket;
import java.net.InetSocketAddress;
import java.net.SocketTimeoutException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.charset.StandardCharsets;
import java.security.SecureRandom;
import java.util.concurrent.TimeUnit;
import java.util.zip.CRC32C;

public class Take {
  /** The ids first + i * step, for i below count. */
  public record Run(long first, int count, long step) {}

  private final DatagramSocket socket = new DatagramSocket();
  private long tag = new SecureRandom().nextLong(); // rule 1: tags start at random

  public Take(String host, int port) throws IOException {
    socket.connect(new InetSocketAddress(host, port)); // rule 2: hear only this server
    socket.setSoTimeout(100);
  }

  /** 1 to count ids. */
  public synchronized Run take(String stream, int count) throws IOException, InterruptedException {
    byte[] name = stream.getBytes(StandardCharsets.UTF_8);
    for (int attempt = 0; attempt < 50; attempt++) {
      ByteBuffer request = ByteBuffer.allocate(32).order(ByteOrder.LITTLE_ENDIAN);
      request.put(new byte[] {'S', 'G', 1, 1}).putInt(count);
      request.putLong(++tag).putLong(0); // rule 1: a retry has a new tag too
      request.putInt(crc(name, name.length)).putInt(crc(request.array(), 28));
      socket.send(new DatagramPacket(request.array(), 32));
      ByteBuffer reply;
      try {
        reply = receive();
      } catch (SocketTimeoutException lost) {
        continue;
      }
      int status = reply.get(3) & 0x7F;
      if (status == 0) {
        return new Run(reply.getLong(16), reply.getInt(4), reply.getInt(24) & 0xFFFFFFFFL);
      }
      if (status > 4) throw new IOException("the server refuses with status " + status);
      TimeUnit.MICROSECONDS.sleep(status == 1 ? reply.getLong(16) : 100_000);
    }
    throw new IOException("no ids after 50 attempts");
  }

  /** Rule 2: only an undamaged reply to the latest tag counts. */
  private ByteBuffer receive() throws IOException {
    while (true) {
      DatagramPacket packet = new DatagramPacket(new byte[64], 64);
      socket.receive(packet);
      ByteBuffer reply = ByteBuffer.wrap(packet.getData()).order(ByteOrder.LITTLE_ENDIAN);
      boolean whole = packet.getLength() == 32 && reply.getInt(28) == crc(reply.array(), 28);
      if (whole && reply.getLong(8) == tag && (reply.get(3) & 0x80) != 0) return reply;
    }
  }

  private static int crc(byte[] data, int length) {
    CRC32C crc = new CRC32C();
    crc.update(data, 0, length);
    return (int) crc.getValue();
  }

  public static void main(String[] arguments) throws Exception {
    Take client = new Take(arguments[0], Integer.parseInt(arguments[1]));
    for (int i = 0; i < 10; i++) {
      System.out.println(Long.toUnsignedString(client.take("default", 1).first()));
    }
  }
}
