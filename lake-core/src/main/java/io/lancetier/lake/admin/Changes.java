package io.lancetier.lake.admin;

import com.fasterxml.jackson.core.JsonGenerator;
import io.lancetier.engine.ConfigException;
import io.lancetier.engine.table.Snapshot;
import io.lancetier.lake.config.TableOptions;
import io.lancetier.lake.read.AddressedRows;
import io.lancetier.lake.read.ComparedColumns;
import io.lancetier.lake.read.RowDifference;
import io.lancetier.lake.read.Versions;
import io.lancetier.lake.schema.ArrowJson;
import io.lancetier.lake.schema.EmbeddedColumn;
import io.lancetier.lake.schema.JsonOutput;
import java.io.StringWriter;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import org.apache.arrow.vector.types.pojo.Field;
import org.jspecify.annotations.Nullable;
import org.roaringbitmap.RoaringBitmap;

/** What differs between two versions, in the columns of the later one. */
public final class Changes {
  private Changes() {}

  /**
   * Gives a line of JSON for each row that has gone, and then for each that has come. An update is
   * one of each.
   *
   * @param to null for the latest version
   */
  public static void forEach(
      TableOptions options, String from, @Nullable String to, Consumer<String> lines) {
    try (Snapshot before = Versions.open(options, from);
        Snapshot after = to == null ? Versions.open(options) : Versions.open(options, to)) {
      if (before.version() > after.version()) {
        throw new ConfigException(
            "from",
            "The changes would run backwards, from version %d to %d. Swap the two."
                .formatted(before.version(), after.version()));
      }
      List<String> columns = shown(after);
      RowDifference difference =
          RowDifference.of(
              ComparedColumns.of(before, after, columns),
              ComparedColumns.of(after, after, columns),
              options);
      print(before, difference.removed(), "delete", lines);
      print(after, difference.added(), "insert", lines);
    }
  }

  private static List<String> shown(Snapshot version) {
    return version.schema().getFields().stream()
        .filter(field -> !EmbeddedColumn.isHidden(field))
        .map(Field::getName)
        .toList();
  }

  private static void print(
      Snapshot version, Map<Integer, RoaringBitmap> rows, String change, Consumer<String> lines) {
    List<String> columns = shown(version);
    new AddressedRows(version, columns)
        .forEach(
            rows,
            (current, row, address) -> {
              StringWriter line = new StringWriter();
              try (JsonGenerator json = JsonOutput.generator(line)) {
                json.writeStartObject();
                json.writeStringField("_change", change);
                for (String column : columns) {
                  json.writeFieldName(column);
                  new ArrowJson(json, current.dictionaries())
                      .write(current.batch().getVector(column), row);
                }
                json.writeEndObject();
              }
              lines.accept(line.toString());
            });
  }
}
