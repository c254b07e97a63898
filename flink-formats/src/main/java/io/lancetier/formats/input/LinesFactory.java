package io.lancetier.formats.input;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.databind.JsonNode;
import io.lancetier.engine.StoredJson;
import io.lancetier.engine.schema.Unicode;
import io.lancetier.formats.value.BadRecords;
import io.lancetier.formats.value.InputText;
import io.lancetier.lake.write.BadRowException;
import java.io.IOException;
import java.io.LineNumberReader;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import org.apache.flink.configuration.ConfigOption;
import org.apache.flink.configuration.ConfigOptions;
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
  public static final String ID = "lance-tier-lines";

  /**
   * The format of the lines, and the table's key. They tell how release 0.1 counted a file's rows.
   */
  public static final ConfigOption<String> EVENTS =
      ConfigOptions.key("events").stringType().defaultValue("");

  public static final ConfigOption<String> KEY =
      ConfigOptions.key("key").stringType().defaultValue("");

  /** Joins the columns of {@link #KEY}. No name holds it. */
  public static final String KEY_SEPARATOR = "`";

  public LinesFactory() {
    super(ID, Set.of(EVENTS, KEY));
  }

  @Override
  public BulkDecodingFormat<RowData> createDecodingFormat(
      DynamicTableFactory.Context context, ReadableConfig options) {
    String events = options.get(EVENTS);
    String key = options.get(KEY);
    return FileFormatAdapter.of(
        (file, type) ->
            new Lines(
                new LineNumberReader(file.lines()),
                file.name(),
                type,
                events,
                List.of(key.split(KEY_SEPARATOR, -1))));
  }

  private static final class Lines implements FileRecords {
    private final LineNumberReader lines;
    private final String file;
    private final RowType type;
    private final String events;
    private final List<String> key;
    private String last = "";

    Lines(LineNumberReader lines, String file, RowType type, String events, List<String> key) {
      this.lines = lines;
      this.file = file;
      this.type = type;
      this.events = events;
      this.key = key;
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

    /**
     * That release made two rows of each update, and for Debezium only of one that changes the key.
     */
    @Override
    public int rowsInFirstRelease() {
      JsonNode event;
      try {
        event = StoredJson.MAPPER.readTree(last);
      } catch (JsonProcessingException e) {
        return 1;
      }
      String kind =
          event.path("type").asText(event.path("op_type").asText()).toLowerCase(Locale.ROOT);
      int halves = kind.equals("update") || kind.equals("u") ? 2 : 1;
      JsonNode change = event.has("payload") ? event.path("payload") : event;
      return switch (events) {
        case "canal-json" -> halves * event.path("data").size();
        case "maxwell-json", "ogg-json" -> halves;
        default ->
            change.path("op").asText().equals("u")
                    && change.path("before").isObject()
                    && key.stream()
                        .anyMatch(
                            column ->
                                !change
                                    .path("before")
                                    .path(column)
                                    .equals(change.path("after").path(column)))
                ? 2
                : 1;
      };
    }

    @Override
    public void close() throws IOException {
      lines.close();
    }
  }
}
