package io.lancetier.engine.schema;

import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.arrow.vector.types.pojo.Schema;
import org.jspecify.annotations.Nullable;

/** What a stream's columns must satisfy before anything reaches the engine. */
public final class SchemaRules {
  /** The deepest nesting of a column. A MAP takes two levels. */
  public static final int MAX_DEPTH = 24;

  /** The most fields of a table, nested ones included. */
  public static final int MAX_FIELDS = 10_000;

  public static final int MAX_VECTOR_SIZE = 1 << 20;

  private static final Set<String> RESERVED =
      Set.of(
          "_rowid",
          "_rowaddr",
          "_rowoffset",
          "_row_last_updated_at_version",
          "_row_created_at_version");

  private SchemaRules() {}

  /** Refuses names and shapes that the engine cannot store, or stores and then cannot read. */
  public static void check(Schema schema) {
    List<String> problems = new ArrayList<>();
    int fields = checkFields(schema.getFields(), "", 1, problems);
    if (fields == 0 || fields > MAX_FIELDS) {
      problems.add("a table takes 1 to " + MAX_FIELDS + " fields, and this one has " + fields);
    }
    if (!problems.isEmpty()) {
      throw SchemaException.listing("These columns cannot be stored in a Lance table:", problems);
    }
  }

  private static int checkFields(
      List<Field> fields, String prefix, int depth, List<String> problems) {
    int count = fields.size();
    Set<String> seen = new HashSet<>();
    for (Field field : fields) {
      String name = field.getName();
      String column = "column '" + prefix + name + "' ";
      if (name.isEmpty()
          || name.contains("`")
          || name.contains("\0")
          || (depth == 1 && name.contains("."))) {
        problems.add(column + "needs another name: not empty, and without backticks or dots");
      }
      if (depth == 1 && RESERVED.contains(name)) {
        problems.add(column + "has a name that Lance reserves");
      }
      if (!seen.add(name)) {
        problems.add(column + "appears twice");
      }
      if (field.getType() instanceof ArrowType.Struct && field.getChildren().isEmpty()) {
        problems.add(column + "is a ROW without fields");
      }
      if (field.getType() instanceof ArrowType.FixedSizeList vector
          && vector.getListSize() > MAX_VECTOR_SIZE) {
        problems.add(column + "is a vector of more than " + MAX_VECTOR_SIZE + " elements");
      }
      if (depth > MAX_DEPTH) {
        problems.add(column + "is nested deeper than " + MAX_DEPTH + " levels");
      } else {
        count += checkFields(field.getChildren(), prefix + name + ".", depth + 1, problems);
      }
    }
    return count;
  }

  public static boolean isReserved(String column) {
    return RESERVED.contains(column);
  }

  /**
   * Why no value can be written to this field of a table, or null. A top-level blob needs no
   * asking.
   */
  public static @Nullable String unwritable(Field column) {
    if (hasOwnEncoding(column) && !ColumnKind.isJson(column)) {
      return "is a nested blob or has a packed or extension type in the table, which this sink does"
          + " not write";
    }
    // The engine aborts the JVM on a zone given as an offset.
    if (column.getType() instanceof ArrowType.Timestamp stamp
        && stamp.getTimezone() != null
        && stamp.getTimezone().matches("[+-].*")) {
      return "has the zone "
          + stamp.getTimezone()
          + " in the table; only UTC and region names can be written";
    }
    return null;
  }

  private static boolean hasOwnEncoding(Field column) {
    return Stream.of(
            "ARROW:extension:name", "lance-encoding:blob", "lance-encoding:packed", "packed")
        .anyMatch(column.getMetadata()::containsKey);
  }
}
