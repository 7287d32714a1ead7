import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.DriverManager;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import snowgun.Client;
import snowgun.Options;

/** Inserts rows until its input ends. Each line of input is the path of a new key. */
final class Service {
  public static void main(String[] arguments) throws Exception {
    Options options = new Options().stream("orders").keyFile(Path.of(arguments[1]));
    String url = "jdbc:postgresql://127.0.0.1:" + arguments[2] + "/postgres?user=postgres";
    try (Client client = new Client(List.of(arguments[0].split(",")), options);
         Connection database = DriverManager.getConnection(url)) {
      var lines = new BufferedReader(new InputStreamReader(System.in)).lines();
      var keys = CompletableFuture.runAsync(() -> lines.map(Path::of).forEach(client::setKeyFile));
      var insert = database.prepareStatement("INSERT INTO orders VALUES (?, 'java')");
      int count = 0;
      while (!keys.isDone()) {
        insert.setLong(1, client.next());
        count += insert.executeUpdate();
        Thread.sleep(2);
      }
      keys.join();
      System.out.println(count);
    }
  }
}
