package seqmark;

import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.InvalidPathException;
import java.nio.file.Path;
import java.sql.SQLException;
import java.util.Map;
import java.util.concurrent.locks.ReentrantLock;

/**
 * A SQLite file as the store. It is open only during a call, so one that is replaced is never mixed
 * with its old log.
 */
final class FileStore implements Store {
  /** "SQMK", in the file's header. */
  private static final String APPLICATION_ID = Integer.toString(0x5351_4D4B);

  private final ReentrantLock turn = new ReentrantLock(true);
  private final Witness witness = new Witness();
  private final Path path;
  private final SqlStore store;
  private final boolean allowsReuse;
  private boolean mayMake;
  private boolean isMountChecked;

  FileStore(String given, boolean mayMake, boolean allowsReuse) {
    try {
      path = Path.of(given).toAbsolutePath();
    } catch (InvalidPathException cause) {
      throw Code.INVALID.error("that is no path", cause);
    }
    this.mayMake = mayMake;
    this.allowsReuse = allowsReuse;
    store = new SqlStore(path, witness);
    store.call(null, "check-path", given, "");
  }

  @Override
  public String call(String action, String name, String body) {
    turn.lock();
    try {
      if (mayMake && (action.equals("create") || action.equals("make")) && !isThere()) {
        create();
      }
      if (!isThere()) {
        String advice =
            mayMake
                ? "`create` makes one"
                : "check the path. If there never was one, `seqmark init` or `builder().create()`"
                    + " makes it";
        throw Code.NOT_FOUND.error("there is no store at " + path + "; " + advice);
      }
      // One that goes missing later is lost, and not new.
      mayMake = false;
      return action.equals("make") ? "" : use(action, name, body);
    } catch (IOException | SQLException failure) {
      throw Sqlite.failure(path, failure);
    } finally {
      turn.unlock();
    }
  }

  /** SQLite would take a missing or empty file for a new database, and throw its log away. */
  private boolean isThere() throws IOException {
    boolean hasLog = Files.exists(Path.of(path + "-wal"));
    if (Files.notExists(path)) {
      if (hasLog) {
        throw Code.OTHER.error(
            path + " is gone, but its log is there; put it back, or delete " + path + "-wal too");
      }
      return false;
    } else if (Files.isDirectory(path)) {
      throw Code.OTHER.error(path + " is a folder, and a store is a file");
    } else if (Files.size(path) == 0) {
      throw Code.OTHER.error(
          path + " is empty. If it was a store, restore a backup; if not, delete it first");
    }
    return true;
  }

  private String use(String action, String name, String body) throws IOException, SQLException {
    // Links are followed, because the log lies beside the real file.
    Path real = path.toRealPath();
    try (Sqlite db = new Sqlite(real)) {
      if (!db.run("PRAGMA application_id").get(0).contains(APPLICATION_ID)) {
        throw Code.OTHER.error(real + " is not a Seqmark store, but another program's database");
      }
      tellOfFile(db, real, real);
      return store.call(db, action, name, body);
    } finally {
      witness.disconnect();
    }
  }

  private void tellOfFile(Sqlite db, Path file, Path place) throws IOException {
    Map<String, Object> facts = Machine.fileFacts(file, place);
    if (!isMountChecked) {
      facts.put("mounts", Machine.readOrNothing("/proc/self/mountinfo"));
    }
    store.call(db, "witness", "", Json.write(Machine.whereabouts(place, witness)));
    store.call(db, "file", "", Json.write(facts));
    isMountChecked = file.equals(place);
  }

  /** It is filled under another name, so that nobody sees half a store. */
  private void create() throws IOException, SQLException {
    Path folder = path.getParent();
    if (Files.exists(folder.resolve("seqmark-store"))) {
      throw Code.OTHER.error(
          folder
              + " has a store of seqmark-file.wasm, and a second would start every sequence again");
    }
    Path lasting = folder;
    while (Files.notExists(lasting)) {
      lasting = lasting.getParent();
    }
    Path draft =
        Files.createTempFile(Files.createDirectories(folder), ".seqmark-", "", Machine.ownerOnly());
    try {
      fill(draft, folder.toRealPath().resolve(path.getFileName()));
      Files.createLink(path, draft);
    } catch (IOException | SeqmarkException failure) {
      // Another program may have made the store meanwhile, and even drawn from it.
      if (!isThere()) {
        throw failure;
      }
    } finally {
      Files.delete(draft);
    }
    // A store that vanished in a power cut would start again.
    for (Path each = folder;
        Machine.IS_UNIX && each != null && each.startsWith(lasting);
        each = each.getParent()) {
      try (FileChannel channel = FileChannel.open(each)) {
        channel.force(true);
      }
    }
  }

  private void fill(Path draft, Path place) throws IOException, SQLException {
    try (Sqlite db = new Sqlite(draft)) {
      tellOfFile(db, draft, place);
      if (allowsReuse) {
        store.call(db, "allow-reuse", "", "");
      }
      store.create(db);
      db.run("PRAGMA application_id=" + APPLICATION_ID);
      db.run("PRAGMA journal_mode=WAL");
    } finally {
      witness.disconnect();
    }
  }
}
