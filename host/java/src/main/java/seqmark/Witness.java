package seqmark;

import java.io.IOException;
import java.nio.file.FileAlreadyExistsException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.SQLException;
import java.util.List;
import java.util.Map;

/** The file in which the account's witness is kept. It is open only during a call. */
final class Witness {
  private final Path path = Machine.witnessFolder().resolve("witness.db");
  private Sqlite db;

  private Path make() throws IOException {
    if (!path.isAbsolute()) {
      throw new IOException("its folder is not an absolute path");
    }
    Files.createDirectories(path.getParent());
    try {
      // Never one that is there, since closing it would drop SQLite's locks on it.
      return Files.createFile(path, Machine.ownerOnly());
    } catch (FileAlreadyExistsException madeEarlier) {
      return path;
    }
  }

  /** None, if it cannot be made. The first statement then says why. */
  Map<String, Object> facts() {
    try {
      return Machine.fileFacts(make(), path);
    } catch (IOException failure) {
      return Map.of();
    }
  }

  List<List<String>> run(String statement, String... values) throws IOException, SQLException {
    if (db == null) {
      db = new Sqlite(make());
    }
    return db.run(statement, values);
  }

  void disconnect() throws SQLException {
    Sqlite open = db;
    db = null;
    if (open != null) {
      open.close();
    }
  }

  @Override
  public String toString() {
    return path.toString();
  }
}
