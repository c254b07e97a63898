package io.lancetier.lake.ingest;

import io.lancetier.engine.LakeException;
import io.lancetier.lake.config.TableOptions;
import io.lancetier.lake.upsert.UpsertWriter;
import io.lancetier.lake.write.RowWriter;
import io.lancetier.lake.write.TableTarget;
import io.lancetier.lake.write.WriteListener;
import io.lancetier.lake.write.WriterOutput;
import java.util.List;
import java.util.function.Consumer;

/** Writes rows of some columns: as they come without a primary key, and as a changelog with one. */
sealed interface OpenFile extends AutoCloseable {
  static OpenFile of(TableTarget target, RowFormat<?> first, WriteListener listener) {
    return first.key().isEmpty()
        ? new Appends(target.newWriter(listener))
        : new Upserts(
            new UpsertWriter(target, first.key(), first.hasPartialRows(), listener),
            target.options());
  }

  /** Takes the rows of one format, until the next {@link #finish}. */
  interface Input<R> {
    void write(R row);

    /** Hears of a bad row that the job goes on without. */
    default void leaveOut(R row) {}
  }

  <R> Input<R> inputFor(RowFormat<R> format);

  /** Returns what has been written since the last call. Further rows go to another file. */
  WriterOutput finish(int writerIndex);

  long bufferedBytes();

  long openBytes();

  @Override
  void close();

  /** For a stream of inserts. */
  record Appends(RowWriter writer) implements OpenFile {
    @Override
    public <R> Input<R> inputFor(RowFormat<R> format) {
      Consumer<R> copier = format.copier(writer.columns());
      return row -> {
        if (format.kind(row) != RowFormat.Kind.INSERT) {
          throw new LakeException(
              "The stream holds a change of kind "
                  + format.kind(row)
                  + ", and the sink has no primary key to apply it by. Declare one.");
        }
        writer.write(row, copier);
      };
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
    public long openBytes() {
      return writer.openBytes();
    }

    @Override
    public void close() {
      writer.close();
    }
  }

  /** For a changelog. */
  record Upserts(UpsertWriter writer, TableOptions options) implements OpenFile {
    @Override
    public <R> Input<R> inputFor(RowFormat<R> format) {
      return new ChangelogInput<>(writer, format, options);
    }

    @Override
    public WriterOutput finish(int writerIndex) {
      return writer.finish(writerIndex);
    }

    @Override
    public long bufferedBytes() {
      return writer.bufferedBytes();
    }

    @Override
    public long openBytes() {
      return writer.openBytes();
    }

    @Override
    public void close() {
      writer.close();
    }
  }
}
