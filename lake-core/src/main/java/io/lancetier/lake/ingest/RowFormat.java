package io.lancetier.lake.ingest;

import io.lancetier.lake.write.ColumnBuilder;
import java.util.BitSet;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** How to read a stream's rows of one schema. Flink's rows and Fluss's each have theirs. */
public interface RowFormat<R> {
  /** Which change a row is. */
  enum Kind {
    INSERT,
    UPDATE_BEFORE,
    UPDATE_AFTER,
    DELETE
  }

  /** What a partial row says beside its values. */
  interface Partial {
    /** The positions among the {@link #columns} of those that keep their values. */
    BitSet unchanged();

    /**
     * For the delete and the insert that make up a change of key, a text that only those two have.
     */
    @Nullable String link();
  }

  List<String> columns();

  /** The columns by which the rows replace others; none if they are appended. */
  List<String> key();

  Kind kind(R row);

  /** Returns what appends one value of a row to each of {@code targets}, matched by name. */
  Consumer<R> copier(List<ColumnBuilder> targets);

  /** The row as a dead letter shows it. */
  String json(R row);

  /** Whether a row can be {@link Partial}, even if missing columns are not kept. */
  default boolean hasPartialRows() {
    return false;
  }

  /**
   * Gives rows with equal keys equal values. A stream whose updates have no first half needs none.
   */
  default Optional<Function<R, Object>> keyValues() {
    return Optional.empty();
  }
}
