package seqmark;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.dylibso.chicory.runtime.HostFunction;
import com.dylibso.chicory.runtime.Instance;
import com.dylibso.chicory.runtime.Memory;
import com.dylibso.chicory.wasm.types.FunctionType;
import com.dylibso.chicory.wasm.types.ValType;
import java.util.List;
import java.util.function.Function;
import java.util.function.IntFunction;
import java.util.function.Supplier;

/**
 * A core module, called by the canonical ABI as docs/core-module.md has it. It is for one thread at
 * a time.
 */
final class Wasm {
  private final Supplier<Instance> start;
  private Instance instance;

  Wasm(Supplier<Instance> start) {
    this.start = start;
  }

  /** An import. Its types are letters: {@code i} for 32 bits, and {@code l} for 64. */
  static HostFunction imported(
      String module,
      String name,
      String parameters,
      String results,
      Function<long[], long[]> body) {
    return new HostFunction(
        module,
        name,
        FunctionType.of(types(parameters), types(results)),
        (instance, values) -> body.apply(values));
  }

  private static List<ValType> types(String letters) {
    return letters.chars().mapToObj(letter -> letter == 'i' ? ValType.I32 : ValType.I64).toList();
  }

  /** Runs some calls. After a trap the instance is replaced, and what it held is a gap. */
  <T> T guard(Supplier<T> calls) {
    boolean isSound = false;
    try {
      if (instance == null) {
        instance = start.get();
      }
      T value = calls.get();
      isSound = true;
      return value;
    } catch (SeqmarkException refusal) {
      isSound = true;
      throw refusal;
    } catch (RuntimeException trap) {
      throw Code.OTHER.error("the allocator failed", trap);
    } finally {
      if (!isSound) {
        instance = null;
      }
    }
  }

  int run(String export, long... arguments) {
    // The runtime traps in a thread that is interrupted, which would throw every block away.
    boolean isInterrupted = Thread.interrupted();
    try {
      long[] results = instance.export(export).apply(arguments);
      return results == null || results.length == 0 ? 0 : (int) results[0];
    } finally {
      if (isInterrupted) {
        Thread.currentThread().interrupt();
      }
    }
  }

  /** Runs an export that gives a result, whose value lies at an offset. */
  <T> T call(String export, int offset, IntFunction<T> read, long... arguments) {
    int at = run(export, arguments);
    try {
      if (flag(at)) {
        throw Code.values()[memory().read(at + offset)].error(text(at + offset + 4));
      }
      return read.apply(at + offset);
    } finally {
      run("cabi_post_" + export, at);
    }
  }

  Memory memory() {
    return instance.memory();
  }

  boolean flag(int at) {
    return memory().read(at) != 0;
  }

  long number(int at) {
    return memory().readLong(at);
  }

  String text(int at) {
    return text(memory().readInt(at), memory().readInt(at + 4));
  }

  String text(long at, long length) {
    return new String(memory().readBytes((int) at, (int) length), UTF_8);
  }

  Block block(int at) {
    return new Block(number(at), number(at + 8), number(at + 16));
  }

  int allocate(int alignment, int size) {
    int at = run("cabi_realloc", 0, 0, alignment, size);
    memory().write(at, new byte[size]);
    return at;
  }

  /** Gives the module a copy of some text, which it frees. This is its address and its length. */
  long[] lower(String text) {
    byte[] bytes = text.getBytes(UTF_8);
    int at = run("cabi_realloc", 0, 0, 1, bytes.length);
    memory().write(at, bytes);
    return new long[] {at, bytes.length};
  }

  void setFlag(int at, boolean value) {
    memory().writeByte(at, (byte) (value ? 1 : 0));
  }

  void setNumbers(int at, long... values) {
    for (int place = 0; place < values.length; place++) {
      memory().writeLong(at + 8 * place, values[place]);
    }
  }

  void setSpan(int at, long... span) {
    memory().writeI32(at, (int) span[0]);
    memory().writeI32(at + 4, (int) span[1]);
  }

  /** Writes a result with alignment 4, but for its value. */
  void setResult(int at, SeqmarkException failure) {
    setFlag(at, failure != null);
    if (failure != null) {
      memory().writeByte(at + 4, (byte) failure.code().ordinal());
      setSpan(at + 8, lower(failure.getMessage()));
    }
  }
}
