package io.lancetier.formats.json;

import io.lancetier.formats.input.FileRecords;
import io.lancetier.formats.input.InputFile;
import io.lancetier.formats.value.BadRecords;
import io.lancetier.formats.value.JsonValues;
import io.lancetier.formats.value.Lossless;
import io.lancetier.lake.write.BadRowException;
import java.io.IOException;
import java.io.Serializable;
import java.util.Set;
import java.util.function.Supplier;
import org.apache.flink.configuration.ConfigOption;
import org.apache.flink.configuration.ConfigOptions;
import org.apache.flink.configuration.ReadableConfig;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.types.logical.RowType;
import org.jspecify.annotations.Nullable;

/** Turns JSON records into rows. */
public final class JsonRecords implements Serializable {
  private static final long serialVersionUID = 1L;

  /** Both of its standards are always read. */
  private static final ConfigOption<String> TIMESTAMP_FORMAT =
      ConfigOptions.key("timestamp-format.standard").stringType().noDefaultValue();

  /** Accepted and unused. */
  private static final ConfigOption<Boolean> SCHEMA_INCLUDE =
      ConfigOptions.key("schema-include").booleanType().noDefaultValue();

  static final Set<ConfigOption<?>> OPTIONS =
      Set.of(
          Lossless.INFERRED,
          BadRecords.IGNORE_PARSE_ERRORS,
          BadRecords.FAIL_ON_MISSING_FIELD,
          TIMESTAMP_FORMAT,
          SCHEMA_INCLUDE,
          JsonLayout.RECORDS);

  /** Gives a record's row, or null if it is blank or to be ignored. It is for one thread. */
  interface Decoder {
    @Nullable RowData row(String json, Supplier<String> place);
  }

  private final boolean ignoreErrors;
  private final boolean requireAllFields;
  private final boolean inferred;
  private final @Nullable String records;

  JsonRecords(ReadableConfig options) {
    ignoreErrors = options.get(BadRecords.IGNORE_PARSE_ERRORS);
    requireAllFields = options.get(BadRecords.FAIL_ON_MISSING_FIELD);
    inferred = options.get(Lossless.INFERRED);
    records = options.get(JsonLayout.RECORDS);
  }

  Decoder decoder(RowType type) {
    JsonValues values = new JsonValues(requireAllFields, inferred);
    return (json, place) -> {
      try {
        return json.isBlank() ? null : values.record(json, type);
      } catch (BadRowException e) {
        return ignoreErrors ? null : BadRecords.carry(type, e, place.get(), json);
      }
    };
  }

  FileRecords open(InputFile file, RowType type) throws IOException {
    JsonTexts texts = JsonTexts.open(file, new JsonLayout(records, type.getFieldNames()));
    Decoder decoder = decoder(type);
    Supplier<String> place = () -> " (" + file.name() + ", line " + texts.line() + ")";
    return new FileRecords() {
      private String last = "";
      private long spared;

      @Override
      public String json() {
        return last;
      }

      @Override
      public void spare(long count) {
        // A record that is ignored does not count, and only its values tell.
        spared = ignoreErrors ? 0 : count;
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
      public @Nullable RowData read() throws IOException {
        for (String text = texts.next(); text != null; text = texts.next()) {
          last = text;
          RowData row = spared-- > 0 ? new GenericRowData(0) : decoder.row(text, place);
          if (row != null) {
            return row;
          }
        }
        return null;
      }

      @Override
      public void close() throws IOException {
        texts.close();
      }
    };
  }
}
