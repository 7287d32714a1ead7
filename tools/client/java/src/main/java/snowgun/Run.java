package snowgun;

import java.util.Objects;

/** The ids first, first + step, and so on: count of them in all. */
public record Run(long first, long count, long step) {
  /** The id at that place, from 0. */
  public long get(long index) {
    return first + Objects.checkIndex(index, count) * step;
  }
}
