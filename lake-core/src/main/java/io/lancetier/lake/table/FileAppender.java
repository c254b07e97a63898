package io.lancetier.lake.table;

import io.lancetier.lake.Scratch;
import io.lancetier.lake.schema.FileFormat;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Optional;
import java.util.UUID;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.lance.file.LanceFileWriter;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Pushes batches into one new file in a table's data folder. */
public final class FileAppender {
  private static final Logger LOG = LoggerFactory.getLogger(FileAppender.class);

  private final LanceTable table;
  private final FileFormat format;
  private final String name = UUID.randomUUID().toString().replace("-", "") + ".lance";
  private final LanceFileWriter writer;
  private long rows;
  private long arrowBytes;
  private boolean closed;

  public FileAppender(LanceTable table, FileFormat format, BufferAllocator allocator) {
    this.table = table;
    this.format = format;
    this.writer =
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
  }

  public void append(VectorSchemaRoot batch, long bytes) {
    table.changeVoid("write batch", () -> writer.write(batch));
    rows += batch.getRowCount();
    arrowBytes += bytes;
  }

  public WrittenFile finish() {
    return table.change(
        "finish file",
        () -> {
          closed = true;
          writer.close();
          return new WrittenFile(
              name,
              format,
              rows,
              table.location().isLocal()
                  ? Files.size(Path.of(table.dataFileUri(name)))
                  : arrowBytes);
        });
  }

  /**
   * Frees the writer and, on local disk, the file. The SDK cannot delete from an object store,
   * where cleanup takes it later.
   */
  public void abandon() {
    try {
      if (!closed) {
        closed = true;
        table.callVoid("abandon a file of", writer::close);
      }
    } catch (EngineException e) {
      LOG.debug("An abandoned file did not close", e);
    }
    if (table.location().isLocal()) {
      Scratch.deleteTree(Path.of(table.dataFileUri(name)));
    }
  }
}
