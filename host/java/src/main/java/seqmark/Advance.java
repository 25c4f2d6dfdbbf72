package seqmark;

/**
 * Where to move a sequence: to or past an ID, or a number in its format, which moves its own
 * period.
 *
 * @param as {@code id} or {@code number}, if the value could be either
 * @param reason for a ledger, which lists it
 */
public record Advance(String to, String past, String as, String reason) {
  /** The next is to be this or further on. */
  public static Advance to(Object value) {
    return new Advance(value.toString(), null, null, null);
  }

  /** The next is to be further on than this, such as a table's {@code MAX(id)}. */
  public static Advance past(Object value) {
    return new Advance(null, value.toString(), null, null);
  }

  /** The same, with a reason. */
  public Advance because(String reason) {
    return new Advance(to, past, as, reason);
  }
}
