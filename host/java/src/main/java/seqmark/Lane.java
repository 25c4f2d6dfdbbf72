package seqmark;

import java.util.concurrent.Executor;
import java.util.concurrent.Executors;
import java.util.concurrent.Semaphore;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Supplier;
import seqmark.Holder.Taken;

/** One sequence's way from the store to its callers. */
final class Lane {
  /** After fetching ahead has failed, how long it is left to those who need the block. */
  private static final long AHEAD_PAUSE_MS = 1_000;

  private static final Executor BACKGROUND =
      Executors.newCachedThreadPool(
          work -> {
            Thread thread = new Thread(work, "seqmark-fetch");
            thread.setDaemon(true);
            return thread;
          });

  final String name;
  private final Holder holder;
  private final Store store;

  /** Whoever has it is the only one bringing this sequence a block. */
  private final Semaphore fetching = new Semaphore(1, true);

  private volatile long aheadFailedMs;

  /** It is replaced when the IDs that threads have taken are to be given up. */
  volatile Object epoch = new Object();

  /** Null until it has given an ID, or has failed to. */
  private final AtomicReference<Boolean> isKept = new AtomicReference<>();

  Lane(String name, Holder holder, Store store) {
    this.name = name;
    this.holder = holder;
    this.store = store;
  }

  /**
   * Says whether it stays its sequence's lane for good, as it does unless it has been discarded.
   */
  boolean keep() {
    isKept.compareAndSet(null, true);
    return isKept.get();
  }

  /** The opposite, unless it has been kept. */
  boolean discard() {
    isKept.compareAndSet(null, false);
    return !isKept.get();
  }

  /** Fetches blocks until {@code take} gives something. */
  <T> Taken<T> until(String purpose, long count, Supplier<Taken<T>> take) {
    Taken<T> taken = take.get();
    if (taken == null) {
      try {
        fetching.acquire();
      } catch (InterruptedException cause) {
        throw SeqmarkException.interrupted(cause);
      }
      try {
        while ((taken = take.get()) == null) {
          fetch(purpose, count);
        }
      } finally {
        fetching.release();
      }
    }
    if (taken.isLow()
        && Math.abs(System.currentTimeMillis() - aheadFailedMs) > AHEAD_PAUSE_MS
        && fetching.tryAcquire()) {
      BACKGROUND.execute(() -> fetchAhead(purpose));
    }
    return taken;
  }

  private void fetch(String purpose, long count) {
    Holder.Wanted wanted = holder.ask(name, count, purpose.equals("block"));
    String reply =
        store.call("reserve?purpose=" + purpose, wanted.name(), Json.write(wanted.request()));
    holder.supply(wanted, Json.read(reply, Holder.Reservation.class));
  }

  private void fetchAhead(String purpose) {
    try {
      fetch(purpose, 1);
    } catch (SeqmarkException toldToWhoeverNeedsTheBlock) {
      aheadFailedMs = System.currentTimeMillis();
    } finally {
      fetching.release();
    }
  }

  /** Gives up its IDs, and a block that is on its way. */
  void drop() {
    fetching.acquireUninterruptibly();
    try {
      holder.dropBlock(name);
      epoch = new Object();
    } finally {
      fetching.release();
    }
  }
}
