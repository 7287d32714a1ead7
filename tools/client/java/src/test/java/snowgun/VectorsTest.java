package snowgun;

import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertTrue;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.stream.Collectors;
import org.junit.Test;

/** The vectors of docs/protocol.md. */
public class VectorsTest {
  private static List<Map<String, String>> vectors(String kind) throws IOException {
    String block =
        Files.readString(Path.of("../../../docs/protocol.md")).split("## Test vectors")[1];
    List<Map<String, String>> all = new ArrayList<>();
    for (String line : block.replace("\n  ", "").split("\n")) {
      if (line.startsWith(kind + " ")) {
        var pairs = Arrays.stream(line.split(" ")).skip(1).map(each -> each.split("="));
        all.add(pairs.collect(Collectors.toMap(each -> each[0], each -> each[1])));
      }
    }
    assertTrue(all.size() >= 2);
    return all;
  }

  private static long[] numbers(String text) {
    return Arrays.stream(text.split(":")).mapToLong(Long::parseUnsignedLong).toArray();
  }

  private static Key keyIn(Map<String, String> vector) {
    String[] key = vector.getOrDefault("key", "").split(":");
    return key.length < 2 ? null : new Key(numbers(key[0])[0], HexFormat.of().parseHex(key[1]));
  }

  @Test
  public void names() throws IOException {
    for (var each : vectors("crc")) {
      assertEquals(each.get("value"), Integer.toUnsignedString(Wire.crc32c(each.get("name"))));
    }
    for (var each : vectors("tenant")) {
      assertEquals(numbers(each.get("number"))[0], Client.tenantNumber(each.get("name")));
    }
  }

  @Test
  public void requests() throws IOException {
    for (var each : vectors("request")) {
      List<Wire.Question> questions = new ArrayList<>();
      for (String message : each.get("messages").split(",")) {
        long[] fields = numbers(message);
        questions.add(new Wire.Question((int) fields[0], fields[2], fields[1]));
      }
      byte[] bytes = Wire.writeRequest(
          questions, Wire.crc32c(each.get("stream")), numbers(each.get("tag"))[0], keyIn(each));
      assertEquals(each.get("bytes"), HexFormat.of().formatHex(bytes));
    }
  }

  @Test
  public void repliesAndEveryDamagedBit() throws IOException {
    for (var each : vectors("reply")) {
      byte[] bytes = HexFormat.of().parseHex(each.get("bytes"));
      long tag = numbers(each.get("tag"))[0];
      List<String> texts = new ArrayList<>();
      for (Wire.Answer got : Wire.readReply(bytes, bytes.length / 32, tag, keyIn(each))) {
        String value = Long.toUnsignedString(got.value());
        texts.add(got.status() + ":" + got.granted() + ":" + value + ":" + got.step());
      }
      assertEquals(each.get("messages"), String.join(",", texts));
      for (int bit = 0; bit < 8 * bytes.length; bit++) {
        byte[] damaged = bytes.clone();
        damaged[bit / 8] ^= (byte) (1 << bit % 8);
        assertEquals(List.of(), Wire.readReply(damaged, bytes.length / 32, tag, keyIn(each)));
      }
    }
  }

  @Test
  public void spellings() throws IOException {
    byte[] ones = HexFormat.of().parseHex("ff".repeat(16));
    for (var each : vectors("id")) {
      long[] fields = numbers(each.get("describe"));
      Shape shape = Shape.read(new Wire.Answer("ok", fields[0], fields[1], fields[2]));
      String name = each.get("format").replace("code", "plain").toUpperCase(Locale.ROOT);
      assertEquals(each.get("text"),
          shape.spell(numbers(each.get("id"))[0], Format.valueOf(name), () -> ones));
    }
  }
}
