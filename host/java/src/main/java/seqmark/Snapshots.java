package seqmark;

import java.io.IOException;
import java.io.RandomAccessFile;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;

/** Noticing that this machine has been resumed from a snapshot, where Linux tells of that. */
final class Snapshots {
  // From Linux's vmclock-abi.h, in bytes.
  private static final int DISRUPTION_MARKER = 16;
  private static final int FLAGS = 24;
  private static final int GENERATION = 104;
  private static final int HAS_GENERATION = 1 << 8;

  /** Java cannot map a device, so it is read at each draw. Null if there is none. */
  private static final RandomAccessFile CLOCK = open();

  static final boolean ARE_TOLD_OF = CLOCK != null;
  private static final int WORD =
      ARE_TOLD_OF && (word(FLAGS) & HAS_GENERATION) != 0 ? GENERATION : DISRUPTION_MARKER;

  private Snapshots() {}

  private static RandomAccessFile open() {
    try {
      return new RandomAccessFile("/dev/vmclock0", "r");
    } catch (IOException missing) {
      return null;
    }
  }

  private static synchronized int word(int at) {
    try {
      byte[] bytes = new byte[4];
      CLOCK.seek(at);
      CLOCK.readFully(bytes);
      return ByteBuffer.wrap(bytes).order(ByteOrder.LITTLE_ENDIAN).getInt();
    } catch (IOException unreadable) {
      return 0;
    }
  }

  /** It changes at each resumption. */
  static int life() {
    return ARE_TOLD_OF ? word(WORD) : 0;
  }
}
