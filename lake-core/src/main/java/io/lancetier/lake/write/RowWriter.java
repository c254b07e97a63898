package io.lancetier.lake.write;

import io.lancetier.engine.Allocators;
import io.lancetier.engine.Parallel;
import io.lancetier.engine.file.WrittenFile;
import io.lancetier.engine.schema.FileFormat;
import io.lancetier.engine.schema.ListLayout;
import io.lancetier.engine.table.LanceTable;
import io.lancetier.lake.config.Property;
import io.lancetier.lake.config.TableOptions;
import io.lancetier.lake.write.WriteListener.FlushCause;
import java.util.List;
import java.util.concurrent.Executor;
import java.util.function.Consumer;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.vector.types.pojo.Schema;

/**
 * Buffers rows into batches and batches into files.
 *
 * <p>A flush ends a batch, never a file. Small batches cost the engine speed and space, so flushed
 * batches stay joined in the same buffers until they are worth a call, but never past {@code
 * max_bytes_per_batch}.
 */
public final class RowWriter implements AutoCloseable {
  private static final int JOIN_ROWS = 8192;

  /**
   * The engine makes a page of 8 MiB of a column, and copies each batch aside that does not finish
   * one. A batch of this size is a page by itself where vectors or blobs make up most of a row.
   */
  private static final long JOIN_BYTES = 12L << 20;

  private final int batchRows;
  private final long batchBytes;
  private final long memoryBytes;
  private final long joinBytes;
  private final int fileRows;
  private final long fileBytes;
  private final WriteListener listener;
  private final BatchBuilder builder;
  private final Encoder encoder;

  /** What earlier flushes left in the builder. */
  private int joinedRows;

  private long joinedBytes;

  /** What the open file has been given. */
  private long rowsInFile;

  private long bytesInFile;

  /** Writes files into the data folder of {@code table}, which need not exist as a table. */
  public RowWriter(
      LanceTable table,
      Schema schema,
      FileFormat format,
      TableOptions options,
      WriteListener listener) {
    this(table, schema, format, options, listener, Parallel.pool("encoder", 1));
  }

  /** The same, with threads that other writers share. */
  public RowWriter(
      LanceTable table,
      Schema schema,
      FileFormat format,
      TableOptions options,
      WriteListener listener,
      Executor encoders) {
    long memory = options.get(Property.MAX_WRITER_MEMORY);
    long byteLimit = options.get(Property.MAX_BYTES_PER_BATCH);
    this.batchRows = options.get(Property.BATCH_SIZE);
    this.batchBytes = byteLimit > 0 ? byteLimit : Long.MAX_VALUE;
    // One part is being filled and two are queued. A buffer's capacity can be twice its contents.
    this.memoryBytes = Math.min(memory / 6, BatchMeter.MAX_ROW_BYTES);
    // Lists within lists end a file before its page is full, which takes small batches to hit.
    boolean nested = schema.getFields().stream().anyMatch(ListLayout::nestsLists);
    this.joinBytes = Math.min(nested ? ListLayout.ONE_PAGE_BYTES / 6 : JOIN_BYTES, memoryBytes);
    this.fileRows = options.get(Property.MAX_ROWS_PER_FILE);
    this.fileBytes = options.get(Property.MAX_BYTES_PER_FILE);
    this.listener = listener;
    BufferAllocator allocator = Allocators.create();
    this.builder = new BatchBuilder(schema, format, allocator);
    this.encoder = new Encoder(table, schema, format, allocator, 2 * memoryBytes, encoders);
  }

  /** The builders of the schema's columns, in its order. */
  public List<ColumnBuilder> columns() {
    return builder.columns();
  }

  /**
   * Lets {@code filler} copy one value of {@code row} to each of {@link #columns}.
   *
   * @throws BadRowException if the row does not fit; the writer is then as it was before
   */
  public <R> void write(R row, Consumer<R> filler) {
    builder.append(row, filler);
    int rows = builder.rows();
    long bytes = builder.bytes();
    if (rowsInFile + rows >= fileRows || bytesInFile + bytes >= fileBytes) {
      flush(FlushCause.FILE);
    } else if (rows - joinedRows >= batchRows) {
      flush(FlushCause.ROWS);
    } else if (bytes >= batchBytes) {
      flush(FlushCause.BYTES);
    } else if (bytes >= memoryBytes) {
      flush(FlushCause.MEMORY);
    }
  }

  /** Ends the open file and returns the files finished since the last call. */
  public List<WrittenFile> finish() {
    if (builder.rows() > 0) {
      flush(FlushCause.CHECKPOINT);
    }
    rowsInFile = 0;
    bytesInFile = 0;
    return encoder.finish();
  }

  /**
   * The bytes of the rows that the engine has not taken yet. A metric reporter may call this from
   * its own thread.
   */
  public long bufferedBytes() {
    return builder.bytes() + encoder.queuedBytes();
  }

  /**
   * The bytes of the rows in the open file, any of which may still be in memory here or in the
   * engine.
   */
  public long openBytes() {
    return bytesInFile + builder.bytes();
  }

  private void flush(FlushCause cause) {
    int rows = builder.rows();
    long bytes = builder.bytes();
    if (rows > joinedRows) {
      listener.flushed(cause, rows - joinedRows, bytes - joinedBytes);
    }
    // Under a byte limit, rows are held back only while another batch like this one fits easily.
    boolean join =
        cause == FlushCause.ROWS && rows < JOIN_ROWS && bytes < joinBytes && bytes < batchBytes / 4;
    joinedRows = join ? rows : 0;
    joinedBytes = join ? bytes : 0;
    if (!join) {
      boolean endsFile = cause == FlushCause.FILE;
      rowsInFile = endsFile ? 0 : rowsInFile + rows;
      bytesInFile = endsFile ? 0 : bytesInFile + bytes;
      encoder.submit(builder.drain(), bytes, endsFile);
    }
  }

  /** Drops the rows since the last {@link #finish}. */
  @Override
  public void close() {
    builder.drain().close();
    encoder.close();
  }
}
