package seqmark;

import java.util.Arrays;
import java.util.Locale;

/**
 * Why a call failed. The codes are the same in every host, and in the order of the WIT's variant.
 */
public enum Code {
  NOT_FOUND,
  ALREADY_EXISTS,
  EXHAUSTED,
  WOULD_REISSUE,
  INVALID,
  DENIED,
  UNAVAILABLE,
  STORE_REWOUND,
  OTHER;

  static Code named(String name) {
    return Arrays.stream(values())
        .filter(code -> code.toString().equals(name))
        .findAny()
        .orElse(OTHER);
  }

  SeqmarkException error(String message) {
    return new SeqmarkException(this, message, null);
  }

  SeqmarkException error(String message, Throwable cause) {
    return new SeqmarkException(this, message + ": " + cause, cause);
  }

  /** As the command and the API spell it, such as {@code not-found}. */
  @Override
  public String toString() {
    return name().toLowerCase(Locale.ROOT).replace('_', '-');
  }
}
