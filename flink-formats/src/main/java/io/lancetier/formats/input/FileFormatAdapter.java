package io.lancetier.formats.input;

import io.lancetier.formats.value.BadRecords;
import java.io.IOException;
import java.io.Reader;
import java.io.Serializable;
import java.util.List;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.connector.file.src.FileSourceSplit;
import org.apache.flink.connector.file.src.reader.BulkFormat;
import org.apache.flink.connector.file.src.util.CheckpointedPosition;
import org.apache.flink.connector.file.table.format.BulkDecodingFormat;
import org.apache.flink.core.fs.Path;
import org.apache.flink.table.connector.ChangelogMode;
import org.apache.flink.table.connector.source.DynamicTableSource;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.types.DataType;
import org.apache.flink.table.types.logical.RowType;

/**
 * Lets a reader of records serve Flink's filesystem connector, and tells it the name of its file.
 */
public final class FileFormatAdapter implements BulkFormat<RowData, FileSourceSplit>, RecordFiles {
  private static final long serialVersionUID = 1L;

  /** Starts reading one file. */
  public interface Opener extends Serializable {
    FileRecords open(InputFile file, RowType declared) throws IOException;
  }

  /** How a format's files show that they are whole, and what tells one from another. */
  public enum Layout {
    /** Each record ends by itself, and is known by its text. */
    TEXT,
    /** The same, of records that do no harm if they are applied again in their order. */
    CHANGES,
    /** The file's last bytes close it. It is known by all of its bytes. */
    CLOSED,
    /** Nothing shows where the file ends. It is known by all of its bytes. */
    OPAQUE
  }

  private final Layout layout;
  private final Opener opener;
  private final RowType declared;
  private final boolean carriesBad;
  private final TypeInformation<RowData> produced;

  private FileFormatAdapter(
      Layout layout, Opener opener, DataType type, TypeInformation<RowData> produced) {
    this.layout = layout;
    this.opener = opener;
    this.declared = BadRecords.declared(type);
    this.carriesBad = BadRecords.areCarriedIn(type);
    this.produced = produced;
  }

  public static BulkDecodingFormat<RowData> of(Opener opener) {
    return of(Layout.TEXT, opener);
  }

  public static BulkDecodingFormat<RowData> of(Layout layout, Opener opener) {
    return new BulkDecodingFormat<>() {
      @Override
      public BulkFormat<RowData, FileSourceSplit> createRuntimeDecoder(
          DynamicTableSource.Context context, DataType type) {
        return new FileFormatAdapter(layout, opener, type, context.createTypeInformation(type));
      }

      @Override
      public ChangelogMode getChangelogMode() {
        return ChangelogMode.insertOnly();
      }
    };
  }

  @Override
  public ResumableFile createReader(Configuration config, FileSourceSplit split)
      throws IOException {
    InputFile file = new InputFile(split.path());
    // Flink's formats of change events store no hash, and count rows where this counts records.
    CheckpointedPosition start =
        split
            .getReaderPosition()
            .filter(
                saved ->
                    layout != Layout.CHANGES || saved.getOffset() != CheckpointedPosition.NO_OFFSET)
            .orElse(new CheckpointedPosition(0, 0));
    return new ResumableFile(file, opener.open(file, declared), this::output, start);
  }

  @Override
  public Reader<RowData> restoreReader(Configuration config, FileSourceSplit split)
      throws IOException {
    return createReader(config, split);
  }

  @Override
  public RowData output(RowData row) {
    return carriesBad ? row : BadRecords.requireGood(row);
  }

  @Override
  public boolean showsItsEnd() {
    return layout != Layout.OPAQUE;
  }

  @Override
  public FileCursor open(Path path, long length, long unwanted) throws IOException {
    InputFile file = new InputFile(path, length);
    return new FileCursor(
        file,
        layout == Layout.TEXT || layout == Layout.CHANGES ? null : Integer.valueOf(file.checksum()),
        () -> {
          FileRecords records = opener.open(file, declared);
          records.spare(unwanted);
          return records;
        });
  }

  @Override
  public long countBefore(List<FileSourceSplit> left) throws IOException {
    try (ResumableFile file = createReader(new Configuration(), left.get(0))) {
      return file.passedOn();
    }
  }

  @Override
  public boolean isSplittable() {
    return false;
  }

  @Override
  public TypeInformation<RowData> getProducedType() {
    return produced;
  }
}
