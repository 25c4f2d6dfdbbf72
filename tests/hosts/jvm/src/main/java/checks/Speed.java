package checks;

import java.util.UUID;
import java.util.concurrent.atomic.AtomicLong;
import me.ahoo.cosid.segment.IdSegmentDistributor;
import me.ahoo.cosid.segment.SegmentChainId;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.Fork;
import org.openjdk.jmh.annotations.Measurement;
import org.openjdk.jmh.annotations.Scope;
import org.openjdk.jmh.annotations.Setup;
import org.openjdk.jmh.annotations.State;
import org.openjdk.jmh.annotations.TearDown;
import org.openjdk.jmh.annotations.Warmup;
import org.openjdk.jmh.runner.Runner;
import org.openjdk.jmh.runner.RunnerException;
import org.openjdk.jmh.runner.options.OptionsBuilder;
import org.openjdk.jmh.runner.options.VerboseMode;
import seqmark.Seqmark;

/**
 * Prints the millions a second of ours, CosId's and UUIDs, on one thread and then on two. Ours come
 * from the command's store. CosId's segments are as large, and come from memory.
 */
@State(Scope.Benchmark)
@Fork(value = 1, jvmArgsAppend = "-Dslf4j.provider=org.slf4j.helpers.NOP_FallbackServiceProvider")
@Warmup(iterations = 4, time = 1)
@Measurement(iterations = 4, time = 1)
public class Speed {
  private Seqmark ids;
  private SegmentChainId chain;

  /** What CosId's benchmarks use, less their pause. */
  private record Counter(long getStep, AtomicLong last) implements IdSegmentDistributor {
    @Override
    public String getNamespace() {
      return "bench";
    }

    @Override
    public String getName() {
      return "orders";
    }

    @Override
    public long nextMaxId(long step) {
      return last.addAndGet(step);
    }
  }

  public Speed() {}

  @Setup
  public void open() {
    ids = Seqmark.open();
    chain =
        new SegmentChainId(
            new Counter(Long.parseLong(System.getenv("BLOCK_SIZE")), new AtomicLong()));
  }

  @TearDown
  public void close() {
    ids.close();
  }

  @Benchmark
  public long first() {
    return ids.next("orders");
  }

  @Benchmark
  public long second() {
    return chain.generate();
  }

  @Benchmark
  public UUID third() {
    return UUID.randomUUID();
  }

  public static void main(String[] given) throws RunnerException {
    for (int threads = 1; threads <= 2; threads++) {
      var options =
          new OptionsBuilder()
              .threads(threads)
              .shouldFailOnError(true)
              .verbosity(VerboseMode.SILENT);
      new Runner(options.build())
          .run()
          .forEach(run -> System.out.print(run.getPrimaryResult().getScore() / 1e6 + " "));
    }
  }
}
