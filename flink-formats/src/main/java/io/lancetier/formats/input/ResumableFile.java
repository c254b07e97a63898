package io.lancetier.formats.input;

import io.lancetier.engine.LakeException;
import java.io.EOFException;
import java.io.IOException;
import java.util.ArrayDeque;
import java.util.Deque;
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
  private long hash;
  private long count;

  /**
   * A change event of which release 0.1 had passed on only some rows. Applying those again does no
   * harm.
   */
  private @Nullable RecordAndPosition<RowData> unfinished;

  ResumableFile(InputFile file, FileRecords records, CheckpointedPosition start)
      throws IOException {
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
    return unfinished == null ? count : count - 1;
  }

  @Override
  public BulkFormat.@Nullable RecordIterator<RowData> readBatch() throws IOException {
    Deque<RecordAndPosition<RowData>> batch = new ArrayDeque<>();
    if (unfinished != null) {
      batch.add(unfinished);
      unfinished = null;
    }
    for (long bytes = 0;
        bytes < BATCH_BYTES && batch.size() < BATCH_ROWS;
        bytes += records.size()) {
      RecordAndPosition<RowData> row = read();
      if (row == null) {
        break;
      }
      batch.add(row);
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

  private @Nullable RecordAndPosition<RowData> read() throws IOException {
    RowData row;
    try {
      row = records.read();
    } catch (EOFException | ZipException e) {
      throw file.damaged(e);
    } catch (OutOfMemoryError e) {
      throw file.tooLarge(e);
    }
    if (row == null) {
      return null;
    }
    hash = mix(hash);
    return new RecordAndPosition<>(row, hash, ++count);
  }

  private long mix(long earlier) {
    // Flink refuses a negative offset.
    return (earlier * MIXER + records.textHash()) & Long.MAX_VALUE;
  }

  /** Reads up to the position, and returns false if the file does not have it. */
  private boolean skipTo(long wantedCount, long wantedHash) throws IOException {
    // The same two as release 0.1 had them, which made other numbers of rows of some records.
    long oldHash = 0;
    long oldCount = 0;
    while (count < wantedCount || oldCount < wantedCount) {
      RecordAndPosition<RowData> row = read();
      if (row == null) {
        return false;
      }
      if (count == wantedCount && hash == wantedHash) {
        return true;
      }
      for (int left = records.rowsInFirstRelease(); left > 0; left--) {
        oldHash = mix(oldHash);
        // Flink's own formats stored no hash.
        if (++oldCount == wantedCount
            && (oldHash == wantedHash || wantedHash == CheckpointedPosition.NO_OFFSET)) {
          unfinished = left > 1 ? row : null;
          return true;
        }
      }
    }
    return false;
  }

  @Override
  public void close() throws IOException {
    records.close();
  }
}
