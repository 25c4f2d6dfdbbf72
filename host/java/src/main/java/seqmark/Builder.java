package seqmark;

import java.time.Duration;

/** How to open a store. */
public final class Builder {
  private String token = System.getenv("SEQMARK_TOKEN");
  private Duration timeout = Duration.ofSeconds(10);
  private boolean creates;
  private boolean allowsReuse;

  Builder() {}

  /** For a server. The default is {@code SEQMARK_TOKEN}. */
  public Builder token(String token) {
    this.token = token;
    return this;
  }

  /** How long to wait for one reply of a server. The default is ten seconds. */
  public Builder timeout(Duration timeout) {
    this.timeout = timeout;
    return this;
  }

  /** Make a file that is missing. Every sequence in a new one starts from the beginning. */
  public Builder create() {
    creates = true;
    return this;
  }

  /** Make it although this machine has drawn from a store there, whose IDs will be issued again. */
  public Builder allowReuse() {
    allowsReuse = true;
    return this;
  }

  /**
   * Opens the command's store. If that is its default file, the first {@link Seqmark#create} makes
   * it.
   */
  public Seqmark open() {
    String chosen = System.getenv("SEQMARK_STORE");
    return chosen != null ? open(chosen) : openFile(Machine.defaultStore().toString(), true);
  }

  /** Opens a SQLite file, or one or more servers with commas between their URLs. */
  public Seqmark open(String store) {
    if (store == null) {
      throw Code.INVALID.error("a store is a path or a URL, not null");
    } else if (store.matches("(?is)\\s*https?://.*")) {
      return new Seqmark(new Servers(store, token, timeout));
    } else if (store.matches("(?is)\\s*(jdbc:|\\w+://).*")) {
      throw Code.INVALID.error(
          "a store is a file's path or a Seqmark server; put one before that database");
    }
    return openFile(store, creates);
  }

  private Seqmark openFile(String path, boolean mayMake) {
    FileStore file = new FileStore(path, mayMake, allowsReuse);
    if (creates) {
      file.call("make", "", "");
    }
    return new Seqmark(file);
  }
}
