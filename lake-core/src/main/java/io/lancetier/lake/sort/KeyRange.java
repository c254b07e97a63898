package io.lancetier.lake.sort;

import io.lancetier.lake.schema.KeyBuffer;
import java.io.Serializable;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.function.LongPredicate;
import org.jspecify.annotations.Nullable;

/** The keys from a lower bound up to, and without, an upper one. A missing bound is open. */
public final class KeyRange implements Serializable {
  public static final KeyRange ALL = new KeyRange(null, null);

  private static final long serialVersionUID = 1L;

  private final byte @Nullable [] from;
  private final byte @Nullable [] until;

  private KeyRange(byte @Nullable [] from, byte @Nullable [] until) {
    this.from = from;
    this.until = until;
  }

  /** The ranges between {@code boundaries}, which together take every key once. */
  public static List<KeyRange> between(List<byte[]> boundaries) {
    List<KeyRange> ranges = new ArrayList<>();
    byte[] from = null;
    for (byte[] boundary : boundaries) {
      if (from != null && Arrays.compareUnsigned(from, boundary) >= 0) {
        throw new IllegalArgumentException("Range boundaries must ascend strictly");
      }
      ranges.add(new KeyRange(from, boundary));
      from = boundary;
    }
    ranges.add(new KeyRange(from, null));
    return ranges;
  }

  /** Whether it takes nulls, which come before all other keys. */
  public boolean takesNulls() {
    return from == null;
  }

  /** Whether it takes a number, as {@link KeyCodec#toWords} gives them. */
  public LongPredicate numbers() {
    long least = from == null ? 0 : wordOf(from);
    if (until == null) {
      return word -> Long.compareUnsigned(word, least) >= 0;
    }
    long width = wordOf(until) - least;
    return word -> Long.compareUnsigned(word - least, width) < 0;
  }

  private static long wordOf(byte[] bytes) {
    KeyBuffer key = new KeyBuffer();
    key.set(bytes, 0, bytes.length);
    return key.word(1);
  }

  public boolean startsAfter(KeyBuffer key) {
    return from != null && key.compareTo(from, from.length) < 0;
  }

  public boolean endsBefore(KeyBuffer key) {
    return until != null && key.compareTo(until, until.length) >= 0;
  }
}
