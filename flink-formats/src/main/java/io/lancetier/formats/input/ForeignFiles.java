package io.lancetier.formats.input;

import io.lancetier.engine.LakeException;
import java.io.IOException;
import java.util.List;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.connector.file.src.FileSourceSplit;
import org.apache.flink.connector.file.src.reader.BulkFormat;
import org.apache.flink.connector.file.src.util.RecordAndPosition;
import org.apache.flink.core.fs.Path;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.data.binary.BinaryRowData;
import org.apache.flink.table.runtime.typeutils.RowDataSerializer;
import org.apache.flink.table.types.logical.RowType;
import org.jspecify.annotations.Nullable;

/** One of Flink's formats in a watched folder. A record's hash is that of its row. */
record ForeignFiles(BulkFormat<RowData, FileSourceSplit> format, RowType type)
    implements RecordFiles {
  @Override
  public boolean showsItsEnd() {
    return false;
  }

  @Override
  public FileCursor open(Path path, long length, long unwanted) throws IOException {
    FileSourceSplit whole = new FileSourceSplit("", path, 0, length, 0, length);
    return new FileCursor(new InputFile(path, length), null, () -> new Rows(whole));
  }

  @Override
  public long countBefore(List<FileSourceSplit> left) throws IOException {
    FileSourceSplit first = left.get(0);
    long count = 0;
    long next = first.offset();
    for (FileSourceSplit split : left) {
      if (split.offset() != next
          || (next > first.offset() && split.getReaderPosition().isPresent())) {
        break;
      }
      next += split.length();
      count -= count(split);
    }
    if (next < first.fileSize()) {
      throw new LakeException(
          "The saved state has several parts of %s half read. Let the release that saved it finish that file, and stop it again."
              .formatted(first.path()));
    }
    return count + count(new FileSourceSplit("", first.path(), 0, next, 0, next));
  }

  private long count(FileSourceSplit split) throws IOException {
    long count = 0;
    try (Rows rows = new Rows(split)) {
      while (rows.read() != null) {
        count++;
      }
    }
    return count;
  }

  private final class Rows implements FileRecords {
    private final RowDataSerializer serializer = new RowDataSerializer(type);
    private final BulkFormat.Reader<RowData> reader;
    private BulkFormat.@Nullable RecordIterator<RowData> batch;
    private BinaryRowData last = new BinaryRowData(0);

    Rows(FileSourceSplit split) throws IOException {
      reader =
          split.getReaderPosition().isPresent()
              ? format.restoreReader(new Configuration(), split)
              : format.createReader(new Configuration(), split);
    }

    @Override
    public @Nullable RowData read() throws IOException {
      while (true) {
        batch = batch == null ? reader.readBatch() : batch;
        if (batch == null) {
          return null;
        }
        RecordAndPosition<RowData> next = batch.next();
        if (next != null) {
          // The format uses its objects again.
          last = serializer.toBinaryRow(next.getRecord()).copy();
          return last;
        }
        batch.releaseBatch();
        batch = null;
      }
    }

    @Override
    public int size() {
      return last.getSizeInBytes();
    }

    @Override
    public int textHash() {
      return last.hashCode();
    }

    @Override
    public void close() throws IOException {
      reader.close();
    }
  }
}
