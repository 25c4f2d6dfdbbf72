package seqmark;

import java.nio.file.Path;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.concurrent.locks.LockSupport;

/** One connection to a SQLite file, which is a store or the witness. */
final class Sqlite implements AutoCloseable {
  private static final long LOCK_WAIT_MS = 4_000;

  /** SQLite's own back-off grows to 100 ms, which lets one busy process starve the others. */
  private static final long LOCK_POLL_NS = 500_000;

  private static final int BUSY = 5;

  /** PERM, BUSY, LOCKED, NOMEM, READONLY, IOERR, FULL, CANTOPEN and PROTOCOL. */
  private static final Set<Integer> PASSING = Set.of(3, BUSY, 6, 7, 8, 10, 13, 14, 15);

  /** Earlier ones can lose commits if they copy their log while another program writes. */
  private static final int VERSION_MIN = 3_051_003;

  private final Connection connection;

  Sqlite(Path file) throws SQLException {
    this(file.toUri() + "?mode=rw");
  }

  Sqlite(String address) throws SQLException {
    String url = "jdbc:sqlite:" + address;
    try {
      DriverManager.getDriver(url);
    } catch (SQLException missing) {
      throw Code.INVALID.error(
          "a file as the store needs org.xerial:sqlite-jdbc on the class path");
    }
    connection = DriverManager.getConnection(url);
    try {
      // On macOS, only fullfsync reaches the disk.
      for (String setting :
          List.of(
              "busy_timeout=" + LOCK_WAIT_MS,
              "synchronous=FULL",
              "fullfsync=ON",
              "cell_size_check=ON")) {
        run("PRAGMA " + setting);
      }
      checkVersion(run("SELECT sqlite_version()").get(0).get(0));
    } catch (SQLException | SeqmarkException failure) {
      connection.close();
      throw failure;
    }
  }

  private static void checkVersion(String version) {
    int number = 0;
    for (String part : version.split("\\.")) {
      number = number * 1_000 + Integer.parseInt(part);
    }
    if (number < VERSION_MIN) {
      throw Code.INVALID.error(
          "SQLite " + version + " can lose commits; use sqlite-jdbc 3.51.3.0 or later");
    }
  }

  /** Gives our code to an error of SQLite's or the system's. */
  static SeqmarkException failure(Object place, Exception cause) {
    boolean mayPass =
        !(cause instanceof SQLException refusal) || PASSING.contains(refusal.getErrorCode() & 0xFF);
    return (mayPass ? Code.UNAVAILABLE : Code.OTHER)
        .error("cannot use the store at " + place, cause);
  }

  List<List<String>> run(String statement, String... values) throws SQLException {
    List<List<String>> all = new ArrayList<>();
    try (PreparedStatement prepared = connection.prepareStatement(statement)) {
      for (int place = 0; place < values.length; place++) {
        prepared.setString(place + 1, values[place]);
      }
      try (ResultSet rows = prepared.execute() ? prepared.getResultSet() : null) {
        while (rows != null && rows.next()) {
          List<String> row = new ArrayList<>();
          for (int column = 1; column <= rows.getMetaData().getColumnCount(); column++) {
            row.add(String.valueOf(rows.getString(column)));
          }
          all.add(row);
        }
      }
    }
    return all;
  }

  void beginWriting() throws SQLException {
    run("PRAGMA busy_timeout=0");
    try {
      for (long began = System.nanoTime(); ; LockSupport.parkNanos(LOCK_POLL_NS)) {
        try {
          run("BEGIN IMMEDIATE");
          return;
        } catch (SQLException failure) {
          if ((failure.getErrorCode() & 0xFF) != BUSY
              || System.nanoTime() - began > LOCK_WAIT_MS * 1_000_000) {
            throw failure;
          }
        }
      }
    } finally {
      run("PRAGMA busy_timeout=" + LOCK_WAIT_MS);
    }
  }

  @Override
  public void close() throws SQLException {
    connection.close();
  }
}
