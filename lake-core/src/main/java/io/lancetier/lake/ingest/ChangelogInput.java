package io.lancetier.lake.ingest;

import io.lancetier.lake.config.Property;
import io.lancetier.lake.config.TableOptions;
import io.lancetier.lake.upsert.UpsertWriter;
import io.lancetier.lake.write.BadRowException;
import io.lancetier.lake.write.ColumnBuilder;
import java.util.BitSet;
import java.util.List;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Turns a changelog into upserts and deletes. The first half of an update deletes its key, so an
 * update that changes the key leaves no old row.
 */
final class ChangelogInput<R> implements OpenFile.Input<R> {
  private final UpsertWriter writer;
  private final RowFormat<R> format;
  private final Consumer<R> rows;
  private final Consumer<R> keys;

  /** Of each of the file's columns among the rows', or -1. */
  private final int[] positions;

  /** The file's columns that these rows lack and leave as they are. */
  private final BitSet kept = new BitSet();

  /** Null if a bad row fails the job. */
  private final @Nullable OpenUpdates<R> updates;

  ChangelogInput(UpsertWriter writer, RowFormat<R> format, TableOptions options) {
    this.writer = writer;
    this.format = format;
    this.rows = format.copier(writer.columns());
    Consumer<R> key = format.copier(writer.keyColumns());
    this.keys =
        writer.sequenceColumn().isEmpty()
            ? key
            : key.andThen(unlessNull(format.copier(writer.sequenceColumn())));
    List<String> carried = format.columns();
    this.positions =
        writer.columns().stream()
            .mapToInt(column -> carried.indexOf(column.field().getName()))
            .toArray();
    for (int i = 0; i < positions.length; i++) {
      kept.set(i, positions[i] < 0 && options.keepsMissingColumns());
    }
    this.updates =
        options.get(Property.ON_BAD_ROW) == Property.OnBadRow.FAIL
            ? null
            : format.keyValues().map(OpenUpdates::new).orElse(null);
  }

  @Override
  public void write(R row) {
    RowFormat.Partial partial = row instanceof RowFormat.Partial given ? given : null;
    String link = partial == null ? null : partial.link();
    RowFormat.Kind kind = format.kind(row);
    switch (kind) {
      case INSERT -> writer.upsert(row, rows, unchanged(partial), link);
      case UPDATE_AFTER ->
          writer.upsert(row, rows, unchanged(partial), link != null ? link : UpsertWriter.SAME_KEY);
      case DELETE -> writer.retract(row, keys, link);
      case UPDATE_BEFORE -> {
        int delete = writer.retract(row, keys, UpsertWriter.SAME_KEY);
        if (updates != null) {
          updates.open(row, delete);
        }
      }
    }
    if (updates != null && kind != RowFormat.Kind.UPDATE_BEFORE) {
      updates.close(row);
    }
  }

  /** A delete may have nothing but its key, whatever the type of its rows says. */
  private static <R> Consumer<R> unlessNull(Consumer<R> sequence) {
    return row -> {
      try {
        sequence.accept(row);
      } catch (BadRowException e) {
        if (!e.reason().equals(ColumnBuilder.NOT_NULL)) {
          throw e;
        }
      }
    };
  }

  private @Nullable BitSet unchanged(RowFormat.@Nullable Partial row) {
    if (row == null) {
      return kept.isEmpty() ? null : kept;
    }
    BitSet unchanged = (BitSet) kept.clone();
    for (int i = 0; i < positions.length; i++) {
      if (positions[i] >= 0 && row.unchanged().get(positions[i])) {
        unchanged.set(i);
      }
    }
    return unchanged;
  }

  @Override
  public void leaveOut(R row) {
    if (updates != null && format.kind(row) == RowFormat.Kind.UPDATE_AFTER) {
      updates.close(row).ifPresent(writer::revoke);
    }
  }
}
