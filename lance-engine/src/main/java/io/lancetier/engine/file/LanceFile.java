package io.lancetier.engine.file;

import static java.util.Objects.requireNonNull;

import io.lancetier.engine.Allocators;
import io.lancetier.engine.schema.Aliases;
import io.lancetier.engine.schema.ColumnKind;
import io.lancetier.engine.schema.Fields;
import io.lancetier.engine.store.EngineException;
import io.lancetier.engine.table.Batches;
import io.lancetier.engine.table.BlobContents;
import io.lancetier.engine.table.LanceTable;
import io.lancetier.engine.table.Snapshot;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.arrow.vector.types.pojo.Schema;
import org.jspecify.annotations.Nullable;
import org.lance.file.LanceFileReader;
import org.lance.util.Range;
import org.roaringbitmap.RoaringBitmap;

/** One Lance file, open for reading. It need not belong to any version. */
public final class LanceFile implements AutoCloseable {
  private final LanceTable table;
  private final LanceFileReader reader;
  private @Nullable WrittenFile pending;

  /** Opens the file, or fails with {@link EngineException.Kind#NOT_FOUND}. */
  public LanceFile(LanceTable table, String uri) {
    this.table = table;
    try {
      this.reader =
          table.call(
              "read a file of",
              () -> LanceFileReader.open(uri, table.location().storage(), Allocators.SHARED));
    } catch (EngineException e) {
      if (String.valueOf(e.getMessage()).contains("read a legacy file")) {
        throw new LegacyFileException(uri);
      }
      throw e;
    }
  }

  public static Optional<LanceFile> find(LanceTable table, String uri) {
    try {
      return Optional.of(new LanceFile(table, uri));
    } catch (EngineException e) {
      if (e.kind() == EngineException.Kind.NOT_FOUND) {
        return Optional.empty();
      }
      throw e;
    }
  }

  /** Says that it is this file of the table's data folder, so that its blobs can be read. */
  LanceFile as(WrittenFile file) {
    pending = file;
    return this;
  }

  public Schema schema() {
    return InlineBlobs.asGiven(reader.schema());
  }

  public long rows() {
    return table.call("read a file of", reader::numRows);
  }

  /** Reads the named columns of every row. */
  public Batches read(List<String> columns, int batchRows) {
    // The reader parses each name as a path; names with backticks never get this far.
    if (columns.stream().anyMatch(Aliases::isUnreadable)) {
      // A file cannot be opened under aliases, so its other columns come along.
      return read(null, null, batchRows);
    }
    return read(quoted(columns), null, batchRows);
  }

  /** Reads every column of some rows. */
  public Batches read(RoaringBitmap rows, int batchRows) {
    List<Range> ranges = new ArrayList<>();
    for (long start = rows.nextValue(0); start >= 0; ) {
      int end = (int) rows.nextAbsentValue((int) start);
      ranges.add(Range.of((int) start, end));
      start = rows.nextValue(end);
    }
    List<Field> columns = schema().getFields();
    List<String> others =
        Fields.names(columns.stream().filter(column -> !ColumnKind.isBlob(column)).toList());
    if (others.size() == columns.size()) {
      return read(null, ranges, batchRows);
    }
    // The SDK reads blobs wrongly from a file, and rightly from a version that has the file.
    Snapshot view =
        table.withLatest(
            latest ->
                latest.view(
                    latest
                        .manifest()
                        .withOnly(
                            List.of(
                                new FileMapping(latest)
                                    .partly(requireNonNull(pending), Set.copyOf(others))))));
    try {
      return BlobContents.addTo(
          read(quoted(others), ranges, batchRows),
          columns,
          view,
          BlobContents.Rows.of(rows.stream().asLongStream().iterator(), false),
          view);
    } catch (RuntimeException e) {
      view.close();
      throw e;
    }
  }

  private static List<String> quoted(List<String> columns) {
    return columns.stream().map(name -> "`" + name + "`").toList();
  }

  private Batches read(
      @Nullable List<String> columns, @Nullable List<Range> ranges, int batchRows) {
    return new Batches(
        table,
        table.call("read a file of", () -> reader.readAll(columns, ranges, batchRows)),
        () -> {});
  }

  @Override
  public void close() {
    table.callVoid("read a file of", reader::close);
  }
}
