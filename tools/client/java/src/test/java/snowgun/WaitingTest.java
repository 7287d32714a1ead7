package snowgun;

import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertThrows;
import static org.junit.Assert.assertTrue;

import java.io.IOException;
import java.net.DatagramSocket;
import java.net.InetAddress;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import org.junit.Test;

/** Calls to a server that never answers. */
public class WaitingTest {
  private static Client open(DatagramSocket server) {
    return new Client(
        List.of("127.0.0.1:" + server.getLocalPort()), new Options().deadline(Duration.ofHours(1)));
  }

  private static SnowgunException.Reason reasonFrom(IdStream stream) {
    return assertThrows(SnowgunException.class, stream::nextUuid).reason();
  }

  @Test(timeout = 60_000)
  public void interruptOrDeadlineEndsOneWaitOnly() throws IOException {
    try (var server = new DatagramSocket(0, InetAddress.getLoopbackAddress());
         Client client = open(server)) {
      Thread.currentThread().interrupt();
      assertEquals(SnowgunException.Reason.UNAVAILABLE, reasonFrom(client));
      assertTrue(Thread.interrupted());
      IdStream brief = client.withDeadline(Duration.ofMillis(50));
      assertTrue(
          assertThrows(SnowgunException.class, brief::next).getMessage().contains("no answer"));
    }
  }

  @Test(timeout = 60_000)
  public void hookThatThrowsAnErrorEndsNothing() throws IOException {
    Options options = new Options().deadline(Duration.ofSeconds(1)).onEvent(event -> {
      Thread.currentThread().interrupt();
      throw new NoClassDefFoundError("from a test");
    });
    try (var server = new DatagramSocket(0, InetAddress.getLoopbackAddress());
         Client client = new Client(List.of("127.0.0.1:" + server.getLocalPort()), options)) {
      assertEquals(SnowgunException.Reason.UNAVAILABLE, reasonFrom(client));
      assertTrue(client.statistics().servers().get(0).trouble().contains("no answer"));
    }
  }

  @Test(timeout = 60_000)
  public void closeEndsWaitsAndLaterCalls() throws IOException {
    try (var server = new DatagramSocket(0, InetAddress.getLoopbackAddress())) {
      Client client = open(server);
      CompletableFuture.delayedExecutor(50, TimeUnit.MILLISECONDS).execute(client::close);
      assertEquals(SnowgunException.Reason.CLOSED, reasonFrom(client));
      assertEquals(SnowgunException.Reason.CLOSED, reasonFrom(client.stream("orders")));
    }
  }
}
