package snowgun;

/** Something that happened to a server. The text is a sentence for a log. */
public record Event(Kind kind, String server, String text) {
  /** A server is set aside when its ids could repeat those that have been used. */
  public enum Kind {
    SERVER_DOWN,
    SERVER_UP,
    FAILOVER,
    SET_ASIDE,
    TAKEN_BACK,
  }
}
