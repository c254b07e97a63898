package io.lancetier.formats.input;

import io.lancetier.engine.LakeException;
import java.io.EOFException;
import java.io.IOException;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.function.UnaryOperator;
import java.util.zip.ZipException;
import org.apache.flink.connector.file.src.reader.BulkFormat;
import org.apache.flink.connector.file.src.util.CheckpointedPosition;
import org.apache.flink.connector.file.src.util.RecordAndPosition;
import org.apache.flink.table.data.RowData;
import org.jspecify.annotations.Nullable;

/**
 * Reads one file from where a checkpoint left it, even if a later line has been mended since.
 *
 * <p>A position is the count of rows read and, in place of an offset, a hash of their text.
 * Counting alone would lose or repeat rows if the earlier lines had changed.
 */
final class ResumableFile implements BulkFormat.Reader<RowData> {
  private static final long MIXER = 0x9E37_79B9_7F4A_7C15L;
  private static final int BATCH_ROWS = 4096;
  private static final int BATCH_BYTES = 1 << 20;

  private final InputFile file;
  private final FileRecords records;
  private final UnaryOperator<RowData> output;
  private long hash;
  private long count;

  ResumableFile(
      InputFile file,
      FileRecords records,
      UnaryOperator<RowData> output,
      CheckpointedPosition start)
      throws IOException {
    this.output = output;
    this.file = file;
    this.records = records;
    long done = start.getRecordsAfterOffset();
    if (done > 0 && !skipTo(done, start.getOffset())) {
      records.close();
      throw new LakeException(
          "%s has changed within its first %d records, which the job has read already. Put those back as they were, or read all input again with --fresh."
              .formatted(file.name(), done));
    }
  }

  /** How many records lie wholly before the position. */
  long passedOn() {
    return count;
  }

  @Override
  public BulkFormat.@Nullable RecordIterator<RowData> readBatch() throws IOException {
    Deque<RecordAndPosition<RowData>> batch = new ArrayDeque<>();

    for (long bytes = 0;
        bytes < BATCH_BYTES && batch.size() < BATCH_ROWS;
        bytes += records.size()) {
      RowData row = read();
      if (row == null) {
        break;
      }
      batch.add(new RecordAndPosition<>(output.apply(row), hash, count));
    }
    return batch.isEmpty() ? null : new Batch(batch);
  }

  private record Batch(Deque<RecordAndPosition<RowData>> rows)
      implements BulkFormat.RecordIterator<RowData> {
    @Override
    public @Nullable RecordAndPosition<RowData> next() {
      return rows.poll();
    }

    @Override
    public void releaseBatch() {}
  }

  private @Nullable RowData read() throws IOException {
    RowData row;
    try {
      row = records.read();
    } catch (EOFException | ZipException e) {
      throw file.damaged(e);
    } catch (OutOfMemoryError e) {
      throw file.tooLarge(e);
    }
    if (row != null) {
      // Flink refuses a negative offset.
      hash = (hash * MIXER + records.textHash()) & Long.MAX_VALUE;
      count++;
    }
    return row;
  }

  /** Reads up to the position, and returns false if the file does not have it. */
  private boolean skipTo(long wantedCount, long wantedHash) throws IOException {
    while (count < wantedCount) {
      if (read() == null) {
        return false;
      }
    }
    // Flink's own formats store no hash.
    return hash == wantedHash || wantedHash == CheckpointedPosition.NO_OFFSET;
  }

  @Override
  public void close() throws IOException {
    records.close();
  }
}
