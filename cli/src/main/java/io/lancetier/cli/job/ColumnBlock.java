package io.lancetier.cli.job;

import io.lancetier.engine.Spelling;
import io.lancetier.engine.schema.SchemaRules;
import io.lancetier.lake.config.OptionKey;
import java.util.ArrayList;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.flink.table.api.ValidationException;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.table.types.logical.LogicalTypeRoot;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.table.types.logical.utils.LogicalTypeChecks;
import org.apache.flink.table.types.logical.utils.LogicalTypeParser;

/** Reads the lines under a job file's {@code columns}. */
final class ColumnBlock {
  private static final Pattern METADATA =
      Pattern.compile(
          "(?is)(.*?\\S)\\s++METADATA(?:\\s++FROM\\s*+'([^']*+)')?(?:\\s++VIRTUAL)?\\s*");
  private static final List<String> TYPE_NAMES =
      List.of(
          "BOOLEAN",
          "TINYINT",
          "SMALLINT",
          "INT",
          "BIGINT",
          "FLOAT",
          "DOUBLE",
          "DECIMAL",
          "STRING",
          "BYTES",
          "DATE",
          "TIME",
          "TIMESTAMP",
          "TIMESTAMP_LTZ",
          "ARRAY<FLOAT>",
          "MAP<STRING, STRING>");

  private ColumnBlock() {}

  static Columns read(Collection<YamlNode> lines) {
    List<RowType.RowField> fields = new ArrayList<>();
    Map<String, String> metadata = new LinkedHashMap<>();
    for (YamlNode line : lines) {
      Matcher supplied = METADATA.matcher(line.text());
      if (supplied.matches()) {
        metadata.put(line.name(), Objects.requireNonNullElse(supplied.group(2), line.name()));
      }
      fields.add(column(line, supplied.matches() ? supplied.group(1) : line.text()));
    }
    return new Columns(new RowType(false, fields), metadata, fields.size() == metadata.size());
  }

  private static RowType.RowField column(YamlNode column, String text) {
    String refusal =
        "'"
            + text
            + "' is not a Flink SQL type for column '"
            + column.name()
            + "'."
            + hint(text, column.name());
    // The parser recurses.
    int depth = 0;
    for (int i = 0; i < text.length(); i++) {
      char c = text.charAt(i);
      depth += c == '<' || c == '(' ? 1 : c == '>' || c == ')' ? -1 : 0;
      if (depth > SchemaRules.MAX_DEPTH) {
        throw column.error(
            "column '"
                + column.name()
                + "' is nested deeper than "
                + SchemaRules.MAX_DEPTH
                + " levels.");
      }
    }
    try {
      LogicalType type = LogicalTypeParser.parse(text, ColumnBlock.class.getClassLoader());
      if (LogicalTypeChecks.hasNested(type, nested -> nested.is(LogicalTypeRoot.UNRESOLVED))) {
        throw column.error(refusal);
      }
      return new RowType.RowField(column.name(), type);
    } catch (ValidationException e) {
      throw column.error(
          refusal + " " + String.valueOf(e.getMessage()).lines().findFirst().orElse(""));
    }
  }

  private static String hint(String type, String column) {
    if (type.matches("(?is)VECTOR.*")) {
      return " Use ARRAY<FLOAT>, and set '" + column + OptionKey.VECTOR_SUFFIX + "' under 'sink'.";
    }
    if (type.matches("(?i)JSONB?|BLOB")) {
      boolean blob = type.equalsIgnoreCase("BLOB");
      return " Use %s, and set '%s%s: %s' under 'sink'."
          .formatted(
              blob ? "BYTES" : "STRING", column, OptionKey.TYPE_SUFFIX, blob ? "blob" : "json");
    }
    return Spelling.suggest(
        type.matches("(?i)TEXT|UUID") ? "STRING" : type.replaceFirst("(?i)^DATETIME$", "TIMESTAMP"),
        TYPE_NAMES);
  }
}
