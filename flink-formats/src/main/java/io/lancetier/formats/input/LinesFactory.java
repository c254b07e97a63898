package io.lancetier.formats.input;

import io.lancetier.engine.schema.Unicode;
import io.lancetier.formats.value.BadRecords;
import io.lancetier.formats.value.InputText;
import io.lancetier.lake.write.BadRowException;
import java.io.IOException;
import java.io.LineNumberReader;
import java.util.Set;
import org.apache.flink.configuration.ReadableConfig;
import org.apache.flink.connector.file.table.factories.BulkReaderFormatFactory;
import org.apache.flink.connector.file.table.format.BulkDecodingFormat;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.data.StringData;
import org.apache.flink.table.factories.DynamicTableFactory;
import org.apache.flink.table.types.logical.RowType;
import org.jspecify.annotations.Nullable;

/**
 * The lines of files as they are, each with its place, for an operator that reads change events.
 */
public final class LinesFactory extends NamedFormat implements BulkReaderFormatFactory {
  public static final String ID = PREFIX + "lines";

  public LinesFactory() {
    super(ID, Set.of());
  }

  @Override
  public BulkDecodingFormat<RowData> createDecodingFormat(
      DynamicTableFactory.Context context, ReadableConfig options) {
    return FileFormatAdapter.of(
        FileFormatAdapter.Layout.CHANGES,
        (file, type) -> new Lines(new LineNumberReader(file.lines()), file.name(), type));
  }

  private static final class Lines implements FileRecords {
    private final LineNumberReader lines;
    private final String file;
    private final RowType type;

    private String last = "";

    Lines(LineNumberReader lines, String file, RowType type) {
      this.lines = lines;
      this.file = file;
      this.type = type;
    }

    @Override
    public @Nullable RowData read() throws IOException {
      for (String line = lines.readLine(); line != null; line = lines.readLine()) {
        last = InputText.withoutMark(line);
        if (!last.isBlank()) {
          String place = " (" + file + ", line " + lines.getLineNumber() + ")";
          return Unicode.isWellFormed(last)
              ? GenericRowData.of(StringData.fromString(last), StringData.fromString(place), null)
              : BadRecords.carry(
                  type,
                  new BadRowException("", Unicode.ILL_FORMED + ": it has bytes that are not UTF-8"),
                  place,
                  last);
        }
      }
      return null;
    }

    @Override
    public String json() {
      return last;
    }

    @Override
    public int size() {
      return last.length();
    }

    @Override
    public int textHash() {
      return last.hashCode();
    }

    @Override
    public void close() throws IOException {
      lines.close();
    }
  }
}
