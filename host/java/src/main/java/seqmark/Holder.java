package seqmark;

import com.dylibso.chicory.runtime.ImportValues;
import com.dylibso.chicory.runtime.Instance;
import java.util.Arrays;
import java.util.function.IntFunction;
import java.util.function.Supplier;
import seqmark.wasm.HolderModule;

/**
 * It has the blocks, and every rule about them. Any thread can call it, and none waits in it for a
 * store.
 */
final class Holder {
  private static final String EXPORTS = "seqmark:hosting/holder@1.1.0#";
  private static final String STORE = "seqmark:ids/store@1.0.0";

  record Position(long generation, long tidemark) {}

  /** As JSON, it is the body of a request to reserve. */
  record Request(long need, Long want, Position seen) {}

  record Wanted(String key, String name, Request request, long ticket) {}

  record Reservation(Block block, long generation, boolean auto, String layout) {}

  /** Something from memory. */
  record Taken<T>(T value, boolean isLow, boolean expires) {}

  private final Wasm wasm = new Wasm(Holder::start);
  private int lifeSeen = Snapshots.life();

  /** The exports of {@code holder} call no import, so those only have to be there. */
  private static Instance start() {
    var imports =
        ImportValues.builder()
            .addFunction(
                Wasm.imported(
                    STORE,
                    "reserve",
                    "iiiilililli",
                    "",
                    values -> {
                      throw new IllegalStateException("the holder has called its store");
                    }),
                Wasm.imported(
                    STORE, "now-ms", "", "l", values -> new long[] {System.currentTimeMillis()}));
    return Instance.builder(HolderModule.load())
        .withMachineFactory(HolderModule::create)
        .withImportValues(imports.build())
        .build();
  }

  private synchronized <T> T with(Supplier<T> calls) {
    int life = Snapshots.life();
    if (life != lifeSeen) {
      // Another copy of this machine may have the same blocks.
      lifeSeen = life;
      dropAll();
    }
    return wasm.guard(calls);
  }

  /** The arguments of an export whose first parameter is a name, and whose last is the time. */
  private long[] arguments(String name, long... between) {
    long[] all = Arrays.copyOf(wasm.lower(name), between.length + 3);
    System.arraycopy(between, 0, all, 2, between.length);
    all[all.length - 1] = System.currentTimeMillis();
    return all;
  }

  private <T> T call(String export, String name, int offset, IntFunction<T> read, long... between) {
    return with(() -> wasm.call(EXPORTS + export, offset, read, arguments(name, between)));
  }

  // Each of these gives null if a block is needed.

  Taken<Long> take(String name) {
    IntFunction<Taken<Long>> read =
        at ->
            wasm.memory().readInt(at + 4) == 0
                ? null
                : new Taken<>(
                    wasm.number(wasm.memory().readInt(at)), wasm.flag(at + 24), wasm.flag(at + 8));
    return call("take", name, 8, read, 1);
  }

  Taken<String> takeNumber(String name) {
    return call(
        "take-number",
        name,
        4,
        at -> wasm.flag(at) ? new Taken<>(wasm.text(at + 4), wasm.flag(at + 12), false) : null);
  }

  Taken<Block> takeBlock(String name, long count) {
    return call(
        "take-block",
        name,
        8,
        at -> wasm.flag(at) ? new Taken<>(wasm.block(at + 8), false, false) : null,
        count);
  }

  /** Evenly spaced IDs that do not expire. */
  Block takeUpTo(String name, long most) {
    return with(
        () -> {
          int at = wasm.run(EXPORTS + "take-up-to", arguments(name, most, 1));
          return wasm.flag(at) && !wasm.flag(at + 32) ? wasm.block(at + 8) : null;
        });
  }

  Wanted ask(String name, long count, boolean isBlock) {
    IntFunction<Wanted> read =
        at -> {
          Long want = wasm.flag(at + 24) ? wasm.number(at + 32) : null;
          Position seen =
              wasm.flag(at + 40) ? new Position(wasm.number(at + 48), wasm.number(at + 56)) : null;
          return new Wanted(
              wasm.text(at),
              wasm.text(at + 8),
              new Request(wasm.number(at + 16), want, seen),
              wasm.number(at + 64));
        };
    return call("ask", Json.checked(name), 8, read, count, isBlock ? 1 : 0);
  }

  void supply(Wanted wanted, Reservation reserved) {
    with(
        () -> {
          int at = wasm.allocate(8, 128);
          Request request = wanted.request();
          wasm.setSpan(at, wasm.lower(wanted.key()));
          wasm.setSpan(at + 8, wasm.lower(wanted.name()));
          wasm.setNumbers(at + 16, request.need());
          if (request.want() != null) {
            wasm.setNumbers(at + 24, 1, request.want());
          }
          if (request.seen() != null) {
            wasm.setNumbers(at + 40, 1, request.seen().generation(), request.seen().tidemark());
          }
          Block block = reserved.block();
          wasm.setNumbers(
              at + 64,
              wanted.ticket(),
              block.first(),
              block.step(),
              block.count(),
              reserved.generation());
          wasm.setFlag(at + 104, reserved.auto());
          if (reserved.layout() != null) {
            wasm.setFlag(at + 108, true);
            wasm.setSpan(at + 112, wasm.lower(reserved.layout()));
          }
          wasm.setNumbers(at + 120, System.currentTimeMillis());
          return wasm.call(EXPORTS + "supply", 4, wasm::flag, at);
        });
  }

  void dropBlock(String name) {
    with(() -> wasm.run("seqmark:ids/sequence@1.0.0#drop-block", wasm.lower(name)));
  }

  void dropAll() {
    with(() -> wasm.run("seqmark:hosting/lifecycle@1.1.0#drop-all"));
  }
}
