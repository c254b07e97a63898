package io.lancetier.formats.csv;

import io.lancetier.engine.Spelling;
import io.lancetier.formats.value.JsonValues;
import io.lancetier.formats.value.Lossless;
import io.lancetier.formats.value.TextValues;
import io.lancetier.lake.write.BadRowException;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import java.util.function.Supplier;
import java.util.regex.Pattern;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.types.logical.ArrayType;
import org.apache.flink.table.types.logical.CharType;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.table.types.logical.VarCharType;
import org.jspecify.annotations.Nullable;

/** Reads one CSV field as its column's type. It is for one thread. */
final class CsvValues {
  private final CsvSettings settings;
  private final boolean inferred;
  private final JsonValues json;

  CsvValues(CsvSettings settings) {
    this.settings = settings;
    inferred = settings.style().inferred();
    json = new JsonValues(false, inferred);
  }

  /** {@code notation} gives how the column writes numbers and dates; without it they are plain. */
  @Nullable Object read(
      String text, LogicalType column, String name, @Nullable Supplier<Notation> notation) {
    if (text.equals(settings.nullLiteral())) {
      return null;
    }
    if (column instanceof VarCharType || column instanceof CharType) {
      return TextValues.parse(text, column, name);
    }
    if (text.isBlank() || (inferred && Lossless.marksMissing(text.strip()))) {
      return null;
    }
    if (column instanceof ArrayType array && !text.strip().startsWith("[")) {
      List<@Nullable Object> elements = new ArrayList<>();
      for (String element : parts(text)) {
        // In an array, 1,234 is more likely two elements with the wrong delimiter than one number.
        elements.add(read(element, array.getElementType(), name + "[]", null));
      }
      return JsonValues.arrayOf(elements, array.getElementType());
    }
    if (column instanceof RowType row
        && !text.strip().startsWith("{")
        && parts(text).size() == row.getFieldCount()) {
      Iterator<String> parts = parts(text).iterator();
      return GenericRowData.of(
          row.getFields().stream()
              .map(field -> read(parts.next(), field.getType(), name + "." + field.getName(), null))
              .toArray());
    }
    if (!column.getChildren().isEmpty()) {
      return json.value(text, column, name);
    }
    String plain = notation == null ? text : notation.get().plain(text, column, name);
    return inferred ? Lossless.parse(plain, column, name) : TextValues.parse(plain, column, name);
  }

  private List<String> parts(String text) {
    return List.of(text.split(Pattern.quote(settings.arrayDelimiter()), -1));
  }

  /** Refuses a line that does not have {@code width} sound fields. */
  static void requireWidth(CsvLines.Line line, int width) {
    if (line.strayQuote()) {
      throw new BadRowException("", "a field goes on after its closing quote");
    }
    if (line.fields().size() != width) {
      throw new BadRowException(
          "",
          "the line has "
              + Spelling.count(line.fields().size(), "field", "fields")
              + " instead of "
              + width);
    }
  }
}
