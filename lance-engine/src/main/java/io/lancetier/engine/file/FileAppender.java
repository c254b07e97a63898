package io.lancetier.engine.file;

import io.lancetier.engine.Scratch;
import io.lancetier.engine.schema.FileFormat;
import io.lancetier.engine.schema.ListLayout;
import io.lancetier.engine.store.EngineException;
import io.lancetier.engine.table.LanceTable;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.UUID;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.apache.arrow.vector.types.pojo.Field;
import org.jspecify.annotations.Nullable;
import org.lance.file.LanceFileWriter;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Pushes batches into new files in a table's data folder. */
public final class FileAppender {
  private static final Logger LOG = LoggerFactory.getLogger(FileAppender.class);

  private final LanceTable table;
  private final FileFormat format;
  private final BufferAllocator allocator;
  private final String ending;
  private final List<WrittenFile> finished = new ArrayList<>();

  /**
   * Columns that have once been too sparse for the default layout. They are likely to be so again.
   */
  private final Set<String> sparseColumns = new HashSet<>();

  private @Nullable OpenFile file;

  private final class OpenFile {
    final String name = UUID.randomUUID().toString().replace("-", "") + ending;
    final ListLayout lists = new ListLayout();
    final Set<String> fullZip = new HashSet<>(sparseColumns);
    final List<Field> columns;
    final LongestValues longest;
    final LanceFileWriter writer =
        table.retry(
            () ->
                table.call(
                    "start a file in",
                    () ->
                        LanceFileWriter.open(
                            table.dataFileUri(name),
                            allocator,
                            null,
                            Optional.of(format.label()),
                            table.location().storage())));
    long rows;
    long arrowBytes;
    long rowBytes;
    boolean closed;

    OpenFile(List<Field> columns) {
      this.columns = columns;
      this.longest = new LongestValues(columns);
    }
  }

  public FileAppender(LanceTable table, FileFormat format, BufferAllocator allocator) {
    this(table, format, allocator, ".lance");
  }

  /** For files whose names have this ending. */
  public FileAppender(
      LanceTable table, FileFormat format, BufferAllocator allocator, String ending) {
    this.ending = ending;
    this.table = table;
    this.format = format;
    this.allocator = allocator;
  }

  /**
   * Appends to the open file, or to a new one if there is none or its layout cannot take this
   * batch.
   */
  public void append(VectorSchemaRoot batch, long bytes) {
    boolean guarded = format != FileFormat.V2_0;
    if (file != null && guarded) {
      file.lists.observe(batch);
      Set<String> sparse = file.lists.sparseColumns();
      if (!file.fullZip.containsAll(sparse)
          || file.lists.nestedBytes() > ListLayout.ONE_PAGE_BYTES) {
        sparseColumns.addAll(sparse);
        endFile();
      }
    }
    if (file == null) {
      file = new OpenFile(CodecTrial.columnsFor(table, format, batch, bytes));
      if (guarded) {
        file.lists.observe(batch);
        file.fullZip.addAll(file.lists.thinColumns());
      }
    }
    OpenFile open = file;
    List<Field> columns =
        open.columns.stream()
            .map(
                field -> open.fullZip.contains(field.getName()) ? ListLayout.fullZip(field) : field)
            .toList();
    table.append("write batch", () -> InlineBlobs.write(open.writer, columns, batch, allocator));
    open.longest.observe(batch);
    open.rows += batch.getRowCount();
    open.arrowBytes += bytes;
    open.rowBytes = Math.max(open.rowBytes, bytes / Math.max(1, batch.getRowCount()));
  }

  /** Ends the open file, and returns the files finished since the last call. */
  public List<WrittenFile> finish() {
    endFile();
    List<WrittenFile> files = List.copyOf(finished);
    finished.clear();
    return files;
  }

  private void endFile() {
    OpenFile open = file;
    if (open != null) {
      open.lists.refuseUnreadable(open.fullZip);
      finished.add(
          table.change(
              "finish file",
              () -> {
                open.writer.addSchemaMetadata(open.longest.note());
                open.closed = true;
                open.writer.close();
                table.durability().syncDataFile(open.name);
                return new WrittenFile(
                    open.name,
                    format,
                    open.rows,
                    table.location().isLocal()
                        ? Files.size(Path.of(table.dataFileUri(open.name)))
                        : open.arrowBytes,
                    open.rowBytes);
              }));
      file = null;
    }
  }

  /**
   * Frees the open file's writer and, on local disk, the file. The SDK cannot delete from an object
   * store, where cleanup takes it later.
   */
  public void abandon() {
    OpenFile open = file;
    file = null;
    try {
      if (open != null && !open.closed) {
        table.callVoid("abandon a file of", open.writer::close);
      }
    } catch (EngineException e) {
      LOG.debug("An abandoned file did not close", e);
    }
    if (open != null && table.location().isLocal()) {
      Scratch.deleteTree(Path.of(table.dataFileUri(open.name)));
    }
  }
}
