package seqmark;

import java.util.stream.LongStream;

/** {@code count} IDs: {@code first}, {@code first + step}, and so on. */
public record Block(long first, long step, long count) {
  /** Its IDs, in order. */
  public LongStream ids() {
    return LongStream.range(0, count).map(place -> first + place * step);
  }
}
