package io.lancetier.formats.files;

import com.fasterxml.jackson.annotation.JsonProperty;
import io.lancetier.formats.input.FileCursor;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Sums up the first records of a file, so that they can be known again under any name. */
final class Tally {
  private static final long MIXER = 0x9E37_79B9_7F4A_7C15L;
  private static final int RUNG_FACTOR = 8;

  /**
   * A tally at one moment.
   *
   * @param rungs the hash after 1, 8, 64 and so on records, which tell two files apart early
   * @param last the last record's own hash
   * @param beforeDoubt if that record was a line without its end, the hash before it
   */
  record Sum(
      @JsonProperty("count") long count,
      @JsonProperty("hash") long hash,
      @JsonProperty("rungs") List<Long> rungs,
      @JsonProperty("last") int last,
      @JsonProperty("before_doubt") @Nullable Long beforeDoubt) {
    static final Sum NONE = new Sum(0, 0, List.of(), 0, null);

    /** Stands for the first record. */
    long first() {
      return rungs.get(0);
    }
  }

  private final List<Long> rungs = new ArrayList<>();
  private long nextRung = 1;
  private long count;
  private long hash;
  private int last;
  private @Nullable Long beforeDoubt;

  void add(FileCursor.Entry record) {
    beforeDoubt = record.doubtful() ? Long.valueOf(hash) : null;
    hash = hashWith(record);
    last = record.hash();
    if (++count == nextRung) {
      rungs.add(hash);
      nextRung *= RUNG_FACTOR;
    }
  }

  long hashWith(FileCursor.Entry record) {
    return hash * MIXER + record.hash();
  }

  long count() {
    return count;
  }

  long hash() {
    return hash;
  }

  /** Whether these records are known not to be the start of those. */
  boolean departsFrom(Sum other) {
    int rung = Math.min(rungs.size(), other.rungs.size()) - 1;
    return rung >= 0 && !rungs.get(rung).equals(other.rungs.get(rung));
  }

  Sum sum() {
    return new Sum(count, hash, List.copyOf(rungs), last, beforeDoubt);
  }
}
