package seqmark;

import java.net.URLEncoder;
import java.nio.charset.StandardCharsets;
import java.time.LocalDate;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Function;
import java.util.stream.Stream;

/**
 * Unique 64-bit IDs. A crash can leave a gap, but never repeats an ID. Threads can share an
 * allocator.
 *
 * <pre>{@code
 * try (Seqmark ids = Seqmark.open("https://ids.example", token)) {
 *   long id = ids.next("orders");
 * }
 * }</pre>
 *
 * <p>Every failure is a {@link SeqmarkException}.
 */
public final class Seqmark implements AutoCloseable {
  private record Page(List<LedgerLine> lines, String next) {}

  private record Counted(Map<String, Long> totals) {}

  /** One thread's runs. The spellings of a name share one, so that its IDs move one way. */
  private static final class Runs {
    final Map<String, Run> bySpelling = new HashMap<>();
    final Map<Lane, Run> byLane = new HashMap<>();
    Run last;
  }

  private final Store store;
  private final Holder holder = new Holder();

  /** By key. */
  private final Map<String, Lane> lanes = new ConcurrentHashMap<>();

  private final ThreadLocal<Runs> runs = ThreadLocal.withInitial(Runs::new);
  private volatile boolean isClosed;

  Seqmark(Store store) {
    this.store = store;
  }

  /**
   * Opens the {@code seqmark} command's store: {@code SEQMARK_STORE}, or else the file in this
   * account's data folder.
   */
  public static Seqmark open() {
    return builder().open();
  }

  /** Opens a SQLite file that exists, or servers with the token in {@code SEQMARK_TOKEN}. */
  public static Seqmark open(String store) {
    return builder().open(store);
  }

  /** Opens one or more servers, with commas between their URLs. It sends them nothing yet. */
  public static Seqmark open(String urls, String token) {
    return builder().token(token).open(urls);
  }

  /** Opens an empty store in memory. Each one gives the same IDs, so it is only for tests. */
  public static Seqmark openForgetfulForTests() {
    return new Seqmark(new MemoryStore());
  }

  /** For the other ways of opening a store. */
  public static Builder builder() {
    return new Builder();
  }

  /** The next ID. Those that one thread gets move one way. */
  public long next(String name) {
    Runs own = runs.get();
    Run run = own.last;
    if (run == null || !run.name.equals(name)) {
      run = own.bySpelling.get(name);
    }
    if (run != null && run.hasNext()) {
      return run.next();
    }
    return draw(name, found -> found.hasNext() ? found.next() : found.refill(holder));
  }

  /** Exactly {@code count} evenly spaced IDs. */
  public Block nextBlock(String name, long count) {
    if (count < 0) {
      throw Code.INVALID.error("a count cannot be " + count);
    }
    return draw(
        name,
        run -> {
          Block block = run.lane.until("block", count, () -> holder.takeBlock(name, count)).value();
          // Those come before the block, and this thread must not go back.
          run.drop();
          return block;
        });
  }

  /** The next ID in its sequence's format. For a ledger, use {@link #issue}. */
  public String nextNumber(String name) {
    return draw(name, run -> run.lane.until("numbers", 1, () -> holder.takeNumber(name)).value());
  }

  private <T> T draw(String name, Function<Run, T> work) {
    Runs own = runs.get();
    Run run = own.bySpelling.get(name);
    if (run != null) {
      own.last = run;
      return work.apply(run);
    }
    Holder.Wanted asked = holder.ask(name, 1, false);
    Lane lane =
        lanes.computeIfAbsent(asked.key(), key -> new Lane(asked.name(), holder, this::call));
    run = own.byLane.getOrDefault(lane, new Run(name, lane));
    try {
      T drawn = work.apply(run);
      if (run.lane.keep()) {
        own.bySpelling.put(name, run);
        own.byLane.put(lane, run);
      }
      return drawn;
    } catch (SeqmarkException failure) {
      // So that names which do not exist take up no memory.
      if (run.lane.discard()) {
        lanes.remove(asked.key(), run.lane);
      }
      throw failure;
    }
  }

  /**
   * A ledger's number for a key, which it issues and records if the key is new. It is safe to call
   * again after any error.
   */
  public Entry issue(String name, String key) {
    return ask("number", name, Map.of("key", Json.checked(key)), Entry.class);
  }

  /** The same for a document with a date of its own, whose period gives the number. */
  public Entry issue(String name, String key, LocalDate date) {
    return ask(
        "number", name, Map.of("key", Json.checked(key), "date", date.toString()), Entry.class);
  }

  /** Voids a number of a ledger. It is never issued again. */
  public LedgerLine voidNumber(String name, String number, String reason) {
    return ask("void", name, Map.of("number", number, "reason", reason), LedgerLine.class);
  }

  /** A ledger, which accounts for every number from the first to the last. */
  public Stream<LedgerLine> ledger(String name) {
    return listing(name, "");
  }

  /** The part of it that is dated from one day to another. */
  public Stream<LedgerLine> ledger(String name, LocalDate from, LocalDate to) {
    return listing(name, between(from, to));
  }

  /** How many numbers of a ledger have each fate. A fate that none has is left out. */
  public Map<String, Long> ledgerTotals(String name) {
    return totals(name, "");
  }

  /** The same for the part that is dated from one day to another. */
  public Map<String, Long> ledgerTotals(String name, LocalDate from, LocalDate to) {
    return totals(name, between(from, to));
  }

  private Map<String, Long> totals(String name, String dates) {
    return ask("ledger?limit=1&totals=true" + dates, name, null, Counted.class).totals();
  }

  private static String between(LocalDate from, LocalDate to) {
    return "&from=" + encoded(from) + "&to=" + encoded(to);
  }

  private static String encoded(Object value) {
    return URLEncoder.encode(value.toString(), StandardCharsets.UTF_8);
  }

  private Stream<LedgerLine> listing(String name, String dates) {
    Function<String, Page> read =
        after -> ask("ledger?limit=1000" + dates + after, name, null, Page.class);
    return Stream.iterate(
            read.apply(""),
            Objects::nonNull,
            page -> page.next() == null ? null : read.apply("&after=" + encoded(page.next())))
        .flatMap(page -> page.lines().stream());
  }

  /**
   * Creates a sequence. The settings have the HTTP API's names, such as {@code start} or {@code
   * block_size}.
   */
  public Sequence create(String name, Map<String, ?> settings) {
    Map<String, Object> named = new HashMap<>(settings);
    named.put("name", name);
    return change("create", name, named);
  }

  /** The same, unless it is there. Then its definition stays as it is. */
  public Sequence createIfMissing(String name, Map<String, ?> settings) {
    // Looking first lets a token that can only issue get through.
    try {
      return describe(name);
    } catch (SeqmarkException failure) {
      passOver(failure, Code.NOT_FOUND);
    }
    try {
      return create(name, settings);
    } catch (SeqmarkException failure) {
      passOver(failure, Code.ALREADY_EXISTS);
    }
    return describe(name);
  }

  private static void passOver(SeqmarkException failure, Code expected) {
    if (failure.code() != expected) {
      throw failure;
    }
  }

  /** A sequence's definition and tidemark. */
  public Sequence describe(String name) {
    return ask("describe", name, null, Sequence.class);
  }

  /**
   * Changes a definition, and drops the IDs that this allocator holds of it. It never moves the
   * tidemark back.
   */
  public Sequence alter(String name, Map<String, ?> settings) {
    return change("alter", name, settings);
  }

  /** Moves a sequence forward, and drops the IDs that this allocator holds of it. */
  public Sequence advance(String name, Advance advance) {
    return change("advance", name, advance);
  }

  private Sequence change(String action, String name, Object request) {
    boolean mayBeMade = true;
    try {
      return ask(action, name, request, Sequence.class);
    } catch (SeqmarkException failure) {
      mayBeMade = failure.code() == Code.UNAVAILABLE;
      throw failure;
    } finally {
      Lane lane = mayBeMade ? lanes.get(holder.ask(name, 1, false).key()) : null;
      if (lane != null) {
        lane.drop();
      }
    }
  }

  private <T> T ask(String action, String name, Object request, Class<T> reply) {
    return Json.read(
        call(action, holder.ask(name, 1, false).name(), request == null ? "" : Json.write(request)),
        reply);
  }

  private String call(String action, String name, String body) {
    if (isClosed) {
      throw Code.INVALID.error("this allocator has been closed");
    }
    return store.call(action, name, body);
  }

  /**
   * Gives up every ID in memory. Call it first after a snapshot or a checkpoint that Linux does not
   * tell of.
   */
  public void dropAll() {
    holder.dropAll();
    lanes.values().forEach(lane -> lane.epoch = new Object());
  }

  /** Gives up its IDs and connections. Later calls fail. */
  @Override
  public void close() {
    isClosed = true;
    lanes.values().forEach(Lane::drop);
    dropAll();
    store.close();
  }
}
