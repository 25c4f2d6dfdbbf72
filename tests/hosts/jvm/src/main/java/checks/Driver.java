package checks;

import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.io.PrintStream;
import java.nio.charset.StandardCharsets;
import java.time.LocalDate;
import java.util.Arrays;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Collectors;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import seqmark.Advance;
import seqmark.Block;
import seqmark.Entry;
import seqmark.Seqmark;
import seqmark.SeqmarkException;
import seqmark.Sequence;

/**
 * With STORE, it takes the steps of conformance.txt. With STORE NAME, it prints IDs until it is
 * killed.
 */
public final class Driver {
  private Driver() {}

  public static void main(String[] given) {
    PrintStream out = new PrintStream(System.out, true, StandardCharsets.UTF_8);
    try (Seqmark ids =
        given[0].equals("forgetful") ? Seqmark.openForgetfulForTests() : Seqmark.open(given[0])) {
      while (given.length > 1) {
        out.print(ids.next(given[1]) + "\n");
      }
      new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8))
          .lines()
          .forEach(
              line -> {
                try {
                  out.println(step(ids, line.split(" +")));
                } catch (SeqmarkException failure) {
                  System.err.println(failure.getMessage());
                  out.println("error " + failure.code());
                }
              });
    }
  }

  private static Object step(Seqmark ids, String[] words) {
    String name = words[1];
    return switch (words[0]) {
      case "create" -> described(ids.create(name, settings(words)));
      case "ensure" -> described(ids.createIfMissing(name, settings(words)));
      case "alter" -> described(ids.alter(name, settings(words)));
      case "describe" -> described(ids.describe(name));
      case "advance" -> described(ids.advance(name, Advance.to(words[2])));
      case "next" -> ids.next(name);
      case "block" -> {
        Block block = ids.nextBlock(name, Long.parseLong(words[2]));
        yield block.first() + " " + block.step() + " " + block.count();
      }
      case "number" -> ids.nextNumber(name);
      case "issue" -> {
        Entry entry = ids.issue(name, words[2], LocalDate.parse(words[3]));
        yield entry.number() + " " + entry.date();
      }
      case "void" -> ids.voidNumber(name, words[2], words[3]).fate();
      case "ledger" ->
          ids.ledger(name)
              .map(line -> line.number() + ":" + line.fate() + ":" + line.key())
              .collect(Collectors.joining(" "));
      case "totals" -> {
        var totals = ids.ledgerTotals(name, LocalDate.parse(words[2]), LocalDate.parse(words[3]));
        yield totals.get("issued") + " issued, " + totals.getOrDefault("voided", 0L) + " voided";
      }
      case "crowd" -> crowd(ids, name, Long.parseLong(words[2]));
      case "drop" -> {
        ids.dropAll();
        yield "dropped";
      }
      default -> throw new IllegalArgumentException(words[0]);
    };
  }

  private static Map<String, Object> settings(String[] words) {
    Map<String, Object> all = new HashMap<>();
    Arrays.stream(words)
        .skip(2)
        .map(word -> word.split("=", 2))
        .forEach(
            pair -> {
              String text = pair[1];
              all.put(
                  pair[0],
                  text.matches("-?\\d+")
                      ? Long.valueOf(text)
                      : text.equals("true") ? Boolean.TRUE : text);
            });
    return all;
  }

  private static String described(Sequence is) {
    return is.name()
        + " "
        + is.start()
        + " "
        + is.step()
        + " "
        + (is.next() == null ? "none" : is.next());
  }

  /** How many different IDs four threads get. */
  private static long crowd(Seqmark ids, String name, long each) {
    var threads =
        Stream.generate(
                () ->
                    CompletableFuture.supplyAsync(
                        () -> LongStream.generate(() -> ids.next(name)).limit(each).toArray(),
                        work -> new Thread(work).start()))
            .limit(4)
            .toList();
    return threads.stream()
        .flatMapToLong(thread -> Arrays.stream(thread.join()))
        .distinct()
        .count();
  }
}
