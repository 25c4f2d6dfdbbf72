package seqmark;

import java.sql.SQLException;

/** A store that ends with its allocator. */
final class MemoryStore implements Store {
  private final SqlStore store = new SqlStore("memory", null);
  private final Sqlite db;

  MemoryStore() {
    try {
      db = new Sqlite(":memory:");
    } catch (SQLException failure) {
      throw Sqlite.failure("memory", failure);
    }
    store.create(db);
  }

  @Override
  public synchronized String call(String action, String name, String body) {
    return store.call(db, action, name, body);
  }

  @Override
  public synchronized void close() {
    try {
      db.close();
    } catch (SQLException failure) {
      throw Sqlite.failure("memory", failure);
    }
  }
}
