package seqmark;

/** IDs that one thread has taken from the holder, and counts through with no lock. */
final class Run {
  /** Each is twice as long as the last, up to this. It is the most that a thread can waste. */
  private static final long IDS_MAX = 1 << 16;

  /** As its thread first spelt it. */
  final String name;

  final Lane lane;
  private Object epoch;
  private long next;
  private long step;
  private long left;
  private long most;

  Run(String name, Lane lane) {
    this.name = name;
    this.lane = lane;
  }

  boolean hasNext() {
    return left > 0 && epoch == lane.epoch;
  }

  long next() {
    left--;
    long id = next;
    next += step;
    return id;
  }

  /** Gives one ID from the holder, and takes more to follow it. */
  long refill(Holder holder) {
    left = 0;
    // Before the IDs, so that a drop in between is seen.
    epoch = lane.epoch;
    Holder.Taken<Long> taken = lane.until("ids", 1, () -> holder.take(name));
    // A thread that draws only once wastes nothing.
    Block more =
        most == 0 || taken.expires() || Snapshots.ARE_TOLD_OF ? null : holder.takeUpTo(name, most);
    if (more != null) {
      next = more.first();
      step = more.step();
      left = more.count();
    }
    most = Math.min(2 * most + 1, IDS_MAX);
    return taken.value();
  }

  void drop() {
    left = 0;
    most = 0;
  }
}
