package seqmark;

/** Every failure. The code is for programs, and the message for people. */
public final class SeqmarkException extends RuntimeException {
  private static final long serialVersionUID = 1;

  private final Code code;

  SeqmarkException(Code code, String message, Throwable cause) {
    super(message, cause);
    this.code = code;
  }

  /** It sets the thread's flag again. */
  static SeqmarkException interrupted(InterruptedException cause) {
    Thread.currentThread().interrupt();
    return Code.UNAVAILABLE.error("gave up waiting for the store", cause);
  }

  /** Why it failed. */
  public Code code() {
    return code;
  }
}
