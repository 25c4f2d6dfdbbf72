package seqmark;

import java.io.FileInputStream;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.FileSystems;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.FileAttribute;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.HashMap;
import java.util.Map;
import java.util.Objects;

/** What this machine says: where the account's store and witness are, and what a file is. */
final class Machine {
  static final boolean IS_UNIX =
      FileSystems.getDefault().supportedFileAttributeViews().contains("unix");

  private Machine() {}

  private static String variable(String name) {
    return Objects.requireNonNullElse(System.getenv(name), "");
  }

  /** One of the command's: that of a variable, or else the platform's. */
  private static Path folder(String chosen, String xdg, String underHome, String elsewhere) {
    // The command goes by HOME, and Java's own property does not.
    Path home =
        Path.of(variable("HOME").isEmpty() ? System.getProperty("user.home") : variable("HOME"));
    if (!variable(chosen).isEmpty()) {
      return Path.of(variable(chosen));
    } else if (!IS_UNIX) {
      return Path.of(variable("LOCALAPPDATA"), elsewhere);
    } else if (System.getProperty("os.name").startsWith("Mac")) {
      return home.resolve("Library/Application Support").resolve(elsewhere);
    }
    Path base = Path.of(variable(xdg));
    return (base.isAbsolute() ? base : home.resolve(underHome)).resolve("seqmark");
  }

  static Path defaultStore() {
    Path folder = folder("SEQMARK_HOME", "XDG_DATA_HOME", ".local/share", "seqmark");
    if (!folder.isAbsolute()) {
      throw Code.INVALID.error("there is no data folder; set SEQMARK_HOME to an absolute path");
    }
    return folder.resolve("seqmark.db");
  }

  static Path witnessFolder() {
    return folder("SEQMARK_WITNESS", "XDG_STATE_HOME", ".local/state", "seqmark-witness");
  }

  static FileAttribute<?>[] ownerOnly() {
    return IS_UNIX
        ? new FileAttribute<?>[] {
          PosixFilePermissions.asFileAttribute(PosixFilePermissions.fromString("rw-------"))
        }
        : new FileAttribute<?>[0];
  }

  /** For the WIT's action {@code witness}. */
  static Map<String, Object> whereabouts(Path store, Witness witness) throws IOException {
    Path temporary =
        Path.of(
            variable("TMPDIR").isEmpty()
                ? System.getProperty("java.io.tmpdir")
                : variable("TMPDIR"));
    String host = readOrNothing("/proc/sys/kernel/hostname").strip() + variable("COMPUTERNAME");
    return Map.of(
        "place", store.toString(),
        "is_temporary", Files.exists(temporary) && store.startsWith(temporary.toRealPath()),
        "boot", readOrNothing("/proc/sys/kernel/random/boot_id"),
        "machine", System.getProperty("user.name") + "@" + host,
        "file", witness.facts());
  }

  /**
   * For the WIT's action {@code file}, of a file that is at {@code path} or is a draft that will
   * be. It has no birth time, since Java gives another time where it cannot read that.
   */
  static Map<String, Object> fileFacts(Path file, Path path) throws IOException {
    Map<String, Object> facts = new HashMap<>(Map.of("path", path.toString()));
    if (IS_UNIX) {
      facts.put("inode", inode(file));
      facts.put("folder_inode", inode(path.getParent()));
      facts.put("links", Files.getAttribute(file, "unix:nlink"));
    }
    return facts;
  }

  private static String inode(Path file) throws IOException {
    return Long.toUnsignedString((Long) Files.getAttribute(file, "unix:ino"));
  }

  static String readOrNothing(String file) {
    // A stream's, since an interrupt would close a channel.
    try (var in = new FileInputStream(file)) {
      return new String(in.readAllBytes(), StandardCharsets.UTF_8);
    } catch (IOException missing) {
      return "";
    }
  }
}
