package seqmark;

import com.dylibso.chicory.runtime.ImportValues;
import com.dylibso.chicory.runtime.Instance;
import java.io.IOException;
import java.security.SecureRandom;
import java.sql.SQLException;
import java.util.List;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import seqmark.wasm.SqlModule;

/** It has every rule of a store, over connections to SQLite. It is for one thread at a time. */
final class SqlStore {
  private static final String SQL = "seqmark:hosting/sql@1.1.0";
  private static final String SYSTEM = "seqmark:hosting/system@1.1.0";
  private static final String API = "seqmark:hosting/api@1.1.0#";
  private static final SecureRandom RANDOM = new SecureRandom();

  private interface Step {
    void run() throws SQLException;
  }

  private final Wasm wasm = new Wasm(this::start);
  private final Object place;
  private final Witness witness;

  /** That of the call under way. */
  private Sqlite db;

  SqlStore(Object place, Witness witness) {
    this.place = place;
    this.witness = witness;
  }

  private Instance start() {
    var imports =
        ImportValues.builder()
            .addFunction(
                Wasm.imported(
                    SQL,
                    "begin",
                    "ii",
                    "",
                    given ->
                        answer(given[1], given[0] != 0 ? db::beginWriting : () -> db.run("BEGIN"))),
                Wasm.imported(SQL, "run", "iiiii", "", this::runStatement),
                Wasm.imported(
                    SQL, "commit", "i", "", given -> answer(given[0], () -> db.run("COMMIT"))),
                Wasm.imported(SQL, "rollback", "", "", given -> rollBack()),
                Wasm.imported(
                    SYSTEM, "now-ms", "", "l", given -> new long[] {System.currentTimeMillis()}),
                Wasm.imported(SYSTEM, "random", "", "l", given -> new long[] {RANDOM.nextLong()}),
                Wasm.imported(
                    SYSTEM,
                    "pause",
                    "i",
                    "",
                    given -> {
                      LockSupport.parkNanos(given[0] * 1_000);
                      return null;
                    }),
                Wasm.imported(
                    SYSTEM,
                    "warn",
                    "ii",
                    "",
                    given -> {
                      System.getLogger("seqmark")
                          .log(System.Logger.Level.WARNING, wasm.text(given[0], given[1]));
                      return null;
                    }));
    return Instance.builder(SqlModule.load())
        .withMachineFactory(SqlModule::create)
        .withImportValues(imports.build())
        .build();
  }

  private long[] answer(long out, Step step) {
    try {
      step.run();
      wasm.setResult((int) out, null);
    } catch (SQLException failure) {
      wasm.setResult((int) out, Sqlite.failure(place, failure));
    }
    return null;
  }

  private long[] rollBack() {
    try {
      db.run("ROLLBACK");
    } catch (SQLException noTransaction) {
      // There was nothing to undo.
    }
    return null;
  }

  private long[] runStatement(long[] given) {
    String statement = wasm.text(given[0], given[1]);
    String[] values =
        LongStream.range(0, given[3])
            .mapToObj(each -> wasm.text((int) (given[2] + 8 * each)))
            .toArray(String[]::new);
    int out = (int) given[4];
    if (!statement.startsWith("/* witness */")) {
      return answer(out, () -> setRows(out + 4, db.run(statement, values)));
    }
    try {
      setRows(out + 4, witness.run(statement, values));
      wasm.setResult(out, null);
    } catch (SQLException | IOException failure) {
      wasm.setResult(out, Code.OTHER.error(witness.toString(), failure));
    }
    return null;
  }

  private void setRows(int at, List<List<String>> rows) {
    int list = wasm.allocate(4, 8 * rows.size());
    for (int row = 0; row < rows.size(); row++) {
      List<String> texts = rows.get(row);
      int cells = wasm.allocate(4, 8 * texts.size());
      for (int column = 0; column < texts.size(); column++) {
        wasm.setSpan(cells + 8 * column, wasm.lower(texts.get(column)));
      }
      wasm.setSpan(list + 8 * row, cells, texts.size());
    }
    wasm.setSpan(at, list, rows.size());
  }

  void create(Sqlite db) {
    this.db = db;
    wasm.guard(() -> wasm.call(API + "create-store", 4, wasm::flag));
  }

  String call(Sqlite db, String action, String name, String body) {
    this.db = db;
    return wasm.guard(
        () -> {
          long[] arguments =
              Stream.of(action, name, body)
                  .flatMapToLong(text -> LongStream.of(wasm.lower(text)))
                  .toArray();
          return wasm.call(API + "call", 4, wasm::text, arguments);
        });
  }
}
