package seqmark;

import java.util.List;

/**
 * A sequence as its store has it.
 *
 * @param format null if it has none
 * @param tidemark the last ID reserved, or null if none has been
 * @param next the first ID of the next block, or null if the sequence is exhausted
 * @param notes sentences that the operator should read
 */
public record Sequence(
    String name,
    String kind,
    long start,
    long step,
    long min,
    long max,
    String format,
    boolean ledger,
    boolean paused,
    Long tidemark,
    Long next,
    List<String> notes) {
  /** A reply with no notes leaves them out. */
  public Sequence {
    notes = notes == null ? List.of() : List.copyOf(notes);
  }
}
