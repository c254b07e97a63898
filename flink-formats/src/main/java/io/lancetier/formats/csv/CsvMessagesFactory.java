package io.lancetier.formats.csv;

import io.lancetier.engine.LakeException;
import io.lancetier.formats.input.MessageFormat;
import io.lancetier.formats.input.NamedFormat;
import io.lancetier.formats.value.BadRecords;
import io.lancetier.lake.write.BadRowException;
import java.io.IOException;
import java.io.StringReader;
import java.util.List;
import java.util.stream.Stream;
import org.apache.flink.api.common.serialization.DeserializationSchema;
import org.apache.flink.configuration.ReadableConfig;
import org.apache.flink.table.connector.ChangelogMode;
import org.apache.flink.table.connector.format.DecodingFormat;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.factories.DeserializationFormatFactory;
import org.apache.flink.table.factories.DynamicTableFactory;
import org.apache.flink.table.types.logical.RowType;
import org.jspecify.annotations.Nullable;

/** One CSV line in each message, with the columns in their order. */
public final class CsvMessagesFactory extends NamedFormat implements DeserializationFormatFactory {

  public CsvMessagesFactory() {
    super(CsvFactory.ID, CsvSettings.OPTIONS);
  }

  @Override
  public DecodingFormat<DeserializationSchema<RowData>> createDecodingFormat(
      DynamicTableFactory.Context context, ReadableConfig options) {
    CsvSettings settings = CsvSettings.of(options);
    return new MessageFormat(ChangelogMode.insertOnly(), type -> new Decoder(settings, type));
  }

  static final class Decoder implements MessageFormat.TextDecoder {
    private final CsvSettings settings;
    private final RowType type;
    private final CsvValues values;

    /** One message shows nothing of how its column is written, so only the options tell. */
    private final Notation notation;

    Decoder(CsvSettings settings, RowType type) {
      this.settings = settings;
      this.type = type;
      values = new CsvValues(settings);
      notation = new Notation(settings.style(), List.of());
    }

    @Override
    public List<RowData> rows(String text) throws IOException {
      return Stream.ofNullable(row(text)).toList();
    }

    private @Nullable RowData row(String text) throws IOException {
      try {
        CsvLines.Line line = onlyLine(text);
        if (line == null) {
          return null;
        }
        CsvValues.requireWidth(line, type.getFieldCount());
        GenericRowData row = new GenericRowData(type.getFieldCount() + 1);
        for (int i = 0; i < type.getFieldCount(); i++) {
          RowType.RowField column = type.getFields().get(i);
          row.setField(
              i,
              values.read(
                  line.fields().get(i), column.getType(), column.getName(), () -> notation));
        }
        return row;
      } catch (BadRowException e) {
        return settings.ignoreErrors() ? null : BadRecords.carry(type, e, "", text);
      }
    }

    private CsvLines.@Nullable Line onlyLine(String text) throws IOException {
      boolean trim = Boolean.TRUE.equals(settings.style().trim());
      CsvLines.Line first;
      CsvLines.Line next;
      try (CsvLines lines =
          new CsvLines(new StringReader(text), settings.dialect(), trim, "the message")) {
        first = lines.next();
        do {
          next = first == null ? null : lines.next();
        } while (next != null && next.isEmptyRow());
      } catch (LakeException malformed) {
        throw new BadRowException("", String.valueOf(malformed.getMessage()));
      }
      if (next != null) {
        throw new BadRowException("", "the message has more than one line");
      }
      return first;
    }
  }
}
