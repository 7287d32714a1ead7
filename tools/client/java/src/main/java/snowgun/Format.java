package snowgun;

/** A way to write an id. The last four are of 128 bits or more, and made from a Snowflake id. */
public enum Format {
  /** A code in its alphabet, or any other id in decimal. */
  PLAIN,
  DECIMAL,
  HEX,
  BASE62,
  UUID7,
  ULID,
  TYPEID,
  KSUID;

  boolean isWide() {
    return compareTo(UUID7) >= 0;
  }
}
