package io.lancetier.formats.input;

import java.io.IOException;
import java.io.Serializable;
import java.util.List;
import org.apache.flink.connector.file.src.FileSourceSplit;
import org.apache.flink.connector.file.src.reader.BulkFormat;
import org.apache.flink.core.fs.Path;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.types.logical.RowType;

/** A format as a watched folder needs it: each record comes with a hash, to know it again by. */
public interface RecordFiles extends Serializable {
  /** {@code type} is that of the format's rows. */
  static RecordFiles of(BulkFormat<RowData, FileSourceSplit> format, RowType type) {
    return format instanceof RecordFiles own ? own : new ForeignFiles(format, type);
  }

  /** A row of a {@link FileCursor} as its table takes it. */
  default RowData output(RowData row) {
    return row;
  }

  /** Whether a file that is half written can be told by its bytes. */
  boolean showsItsEnd();

  /** Reads the first {@code length} bytes. The first {@code unwanted} rows may come empty. */
  FileCursor open(Path path, long length, long unwanted) throws IOException;

  /** How many records of a file Flink's own source had read, given the splits that it had left. */
  long countBefore(List<FileSourceSplit> left) throws IOException;
}
