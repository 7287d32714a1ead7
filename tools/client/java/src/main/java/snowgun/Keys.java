package snowgun;

import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;

/** The key that a file holds, and the one that it held before. Servers may know either. */
final class Keys {
  final Key key; // null without a file
  final Key old;
  final long since;
  final String failure; // of the last look at the file, or null

  private final Path path; // null unless it can be read again, as a pipe cannot

  private Keys(Path path, Key key, Key old, long since, String failure) {
    this.path = path;
    this.key = key;
    this.old = old;
    this.since = since;
    this.failure = failure;
  }

  /** The path may be null. */
  static Keys read(Path path) {
    Path regular = path != null && Files.isRegularFile(path) ? path.toAbsolutePath() : null;
    return new Keys(regular, Key.read(path), null, Clock.now(), null);
  }

  /** It may block. */
  Keys lookAgain() {
    if (path == null || Files.exists(path) && !Files.isRegularFile(path)) {
      return this;
    }
    try {
      Key found = Key.read(path);
      return found.isSameAs(key) ? new Keys(path, key, old, since, null)
                                 : new Keys(path, found, key, Clock.now(), null);
    } catch (IllegalArgumentException | UncheckedIOException error) {
      return new Keys(path, key, old, since, error.getMessage());
    }
  }
}
