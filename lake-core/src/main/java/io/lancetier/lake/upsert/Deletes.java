package io.lancetier.lake.upsert;

import io.lancetier.engine.file.WrittenFile;
import io.lancetier.engine.table.LanceTable;
import io.lancetier.lake.write.WriterOutput;
import java.util.Iterator;
import java.util.List;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Reads one writer's deleted keys in step with its rows. */
final class Deletes implements AutoCloseable {
  private final LanceTable table;
  private final List<String> key;
  private final String sequence;
  private final Iterator<WrittenFile> files;

  /** Null where all deletes come before the rows. */
  private final @Nullable String position;

  private @Nullable KeyReader next;

  /** {@code sequence} names the sequence column, or none. */
  Deletes(LanceTable table, WriterOutput output, List<String> key, String sequence) {
    this.sequence = sequence;
    this.table = table;
    this.key = key;
    this.files = output.deletedKeys().iterator();
    this.position = output.form() == null ? null : LogColumns.ROWS_BEFORE;
    advance();
  }

  /** Hands over the deletes that came after at most {@code rows} rows. */
  void upTo(long rows, Consumer<KeyReader> visitor) {
    while (next != null && next.extra() <= rows) {
      visitor.accept(next);
      advance();
    }
  }

  private void advance() {
    while (next == null || !next.next()) {
      close();
      if (!files.hasNext()) {
        return;
      }
      next = KeyReader.of(table, files.next(), key, position, LogColumns.LINK, sequence);
    }
  }

  @Override
  public void close() {
    if (next != null) {
      next.close();
    }
    next = null;
  }
}
