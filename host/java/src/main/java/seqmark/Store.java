package seqmark;

/** What a file and a server have in common. */
interface Store {
  /** The WIT's {@code api.call}. Any thread can make it. */
  String call(String action, String name, String body);

  /** Lets go of what it keeps open. */
  default void close() {}
}
