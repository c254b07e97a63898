package io.lancetier.lake.admin.replay;

import io.lancetier.lake.ingest.RowFormat;
import java.time.Instant;
import java.util.List;
import org.apache.arrow.vector.types.pojo.Schema;
import org.jspecify.annotations.Nullable;

/**
 * What a job's present definition makes of a letter. Its rows land together or not at all.
 *
 * @param letter null for a result of a query, which becomes a letter itself if it cannot land
 * @param time when its rows first came, if that is known
 * @param problem why the letter cannot be read; it then has no rows
 */
public record Reading<R>(
    @Nullable Letter letter, @Nullable Instant time, List<Row<R>> rows, @Nullable String problem) {
  /** A change, with the columns of its stream. */
  public record Row<R>(RowFormat<R> format, Schema schema, R value) {}

  public static <R> Reading<R> of(Letter letter, List<Row<R>> rows) {
    return new Reading<>(letter, letter.time(), rows, null);
  }

  public static <R> Reading<R> failed(Letter letter, String problem) {
    return new Reading<>(letter, letter.time(), List.of(), problem);
  }
}
