package io.lancetier.flink.internal.format;

import io.lancetier.lake.write.BadRowException;
import java.io.IOException;
import java.io.LineNumberReader;
import java.io.Reader;
import java.io.Serializable;
import java.util.Set;
import java.util.function.Supplier;
import org.apache.flink.configuration.ConfigOption;
import org.apache.flink.configuration.ConfigOptions;
import org.apache.flink.configuration.ReadableConfig;
import org.apache.flink.connector.file.src.reader.StreamFormat;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.types.logical.RowType;
import org.jspecify.annotations.Nullable;

/** Turns JSON records into rows. */
final class JsonRecords implements Serializable {
  private static final long serialVersionUID = 1L;

  static final ConfigOption<Boolean> IGNORE_PARSE_ERRORS =
      ConfigOptions.key("ignore-parse-errors").booleanType().defaultValue(false);
  private static final ConfigOption<Boolean> FAIL_ON_MISSING_FIELD =
      ConfigOptions.key("fail-on-missing-field").booleanType().defaultValue(false);

  /** Both of its standards are always read. */
  private static final ConfigOption<String> TIMESTAMP_FORMAT =
      ConfigOptions.key("timestamp-format.standard").stringType().noDefaultValue();

  static final Set<ConfigOption<?>> OPTIONS =
      Set.of(IGNORE_PARSE_ERRORS, FAIL_ON_MISSING_FIELD, TIMESTAMP_FORMAT);

  private final boolean ignoreErrors;
  private final boolean requireAllFields;

  JsonRecords(ReadableConfig options) {
    ignoreErrors = options.get(IGNORE_PARSE_ERRORS);
    requireAllFields = options.get(FAIL_ON_MISSING_FIELD);
  }

  JsonValues newValues() {
    return new JsonValues(requireAllFields);
  }

  /** The record's row, or null if it is blank or to be ignored. */
  @Nullable RowData read(JsonValues values, String json, RowType type, Supplier<String> place) {
    if (json.isBlank()) {
      return null;
    }
    try {
      return values.record(json, type);
    } catch (BadRowException e) {
      return ignoreErrors ? null : BadRecords.carry(type, e, place.get(), json);
    }
  }

  StreamFormat.Reader<RowData> lines(Reader text, String file, RowType type) {
    LineNumberReader lines = new LineNumberReader(text);
    JsonValues values = newValues();
    return new StreamFormat.Reader<>() {
      @Override
      public @Nullable RowData read() throws IOException {
        for (String line = lines.readLine(); line != null; line = lines.readLine()) {
          RowData row =
              JsonRecords.this.read(
                  values,
                  InputText.withoutMark(line),
                  type,
                  () -> " (" + file + ", line " + lines.getLineNumber() + ")");
          if (row != null) {
            return row;
          }
        }
        return null;
      }

      @Override
      public void close() throws IOException {
        lines.close();
      }
    };
  }
}
