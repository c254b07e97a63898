package io.lancetier.flink.internal.write;

import io.lancetier.engine.LakeException;
import io.lancetier.flink.internal.SinkSpec;
import io.lancetier.flink.internal.convert.PartialRow;
import io.lancetier.flink.internal.convert.RowCopier;
import io.lancetier.lake.config.Property;
import io.lancetier.lake.upsert.UpsertWriter;
import io.lancetier.lake.write.RowWriter;
import io.lancetier.lake.write.TableTarget;
import io.lancetier.lake.write.WriteListener;
import io.lancetier.lake.write.WriterOutput;
import java.util.BitSet;
import java.util.List;
import org.apache.flink.table.data.RowData;
import org.apache.flink.types.RowKind;
import org.jspecify.annotations.Nullable;

/** Writes rows for one table: as they come without a primary key, and as a changelog with one. */
sealed interface RowDataWriter extends AutoCloseable {
  static RowDataWriter open(SinkSpec spec, TableTarget target, WriteListener listener) {
    return spec.key().isEmpty()
        ? Appends.of(target.newWriter(listener), spec)
        : Upserts.of(new UpsertWriter(target, spec.key(), spec.partial(), listener), spec);
  }

  /** A writer into the same files, for rows of another type with the same key. */
  RowDataWriter as(SinkSpec spec);

  void write(RowData row);

  /** Hears of a bad row that the job goes on without. */
  default void leaveOut(RowData row) {}

  WriterOutput finish(int writerIndex);

  long bufferedBytes();

  long openBytes();

  @Override
  void close();

  /** For a stream of inserts. */
  record Appends(RowWriter writer, RowCopier copier) implements RowDataWriter {
    static Appends of(RowWriter writer, SinkSpec spec) {
      return new Appends(writer, new RowCopier(spec.rowType(), writer.columns()));
    }

    @Override
    public RowDataWriter as(SinkSpec spec) {
      return of(writer, spec);
    }

    @Override
    public long openBytes() {
      return writer.openBytes();
    }

    @Override
    public void write(RowData row) {
      if (row.getRowKind() != RowKind.INSERT) {
        throw new LakeException(
            "The stream holds a change of kind "
                + row.getRowKind()
                + ", and the sink has no primary key to apply it by. Declare one.");
      }
      writer.write(row, copier);
    }

    @Override
    public WriterOutput finish(int writerIndex) {
      return new WriterOutput(writerIndex, writer.finish(), List.of());
    }

    @Override
    public long bufferedBytes() {
      return writer.bufferedBytes();
    }

    @Override
    public void close() {
      writer.close();
    }
  }

  /**
   * The first half of an update deletes its key, so an update that changes the key leaves no old
   * row.
   *
   * @param kept the columns of the file that these rows lack and leave as they are
   * @param updates null if a bad row fails the job
   */
  record Upserts(
      UpsertWriter writer,
      RowCopier rows,
      RowCopier keys,
      BitSet kept,
      @Nullable OpenUpdates updates)
      implements RowDataWriter {
    static Upserts of(UpsertWriter writer, SinkSpec spec) {
      RowCopier rows = new RowCopier(spec.rowType(), writer.columns());
      return new Upserts(
          writer,
          rows,
          new RowCopier(spec.rowType(), writer.keyColumns()),
          spec.options().keepsMissingColumns() ? rows.lackingColumns() : new BitSet(),
          spec.options().get(Property.ON_BAD_ROW) == Property.OnBadRow.FAIL
              ? null
              : new OpenUpdates(spec.rowType(), spec.key()));
    }

    @Override
    public RowDataWriter as(SinkSpec spec) {
      return of(writer, spec);
    }

    @Override
    public long openBytes() {
      return writer.openBytes();
    }

    @Override
    public void write(RowData row) {
      PartialRow partial = row instanceof PartialRow given ? given : null;
      String link = partial == null ? null : partial.link();
      BitSet unchanged = partial == null ? null : rows.unchangedColumns(partial);
      if (unchanged != null) {
        unchanged.or(kept);
      } else if (!kept.isEmpty()) {
        unchanged = kept;
      }
      switch (row.getRowKind()) {
        case INSERT -> writer.upsert(row, rows, unchanged, link);
        case UPDATE_AFTER ->
            writer.upsert(row, rows, unchanged, link != null ? link : UpsertWriter.SAME_KEY);
        case DELETE -> writer.retract(row, keys, link);
        case UPDATE_BEFORE -> {
          int delete = writer.retract(row, keys, UpsertWriter.SAME_KEY);
          if (updates != null) {
            updates.open(row, delete);
          }
        }
      }
      if (updates != null && row.getRowKind() != RowKind.UPDATE_BEFORE) {
        updates.close(row);
      }
    }

    @Override
    public void leaveOut(RowData row) {
      if (updates != null && row.getRowKind() == RowKind.UPDATE_AFTER) {
        updates.close(row).ifPresent(writer::revoke);
      }
    }

    @Override
    public WriterOutput finish(int writerIndex) {
      if (updates != null) {
        updates.clear();
      }
      return writer.finish(writerIndex);
    }

    @Override
    public long bufferedBytes() {
      return writer.bufferedBytes();
    }

    @Override
    public void close() {
      writer.close();
    }
  }
}
