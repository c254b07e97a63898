package io.lancetier.lake.schema;

import io.lancetier.engine.schema.ColumnKind;
import io.lancetier.engine.schema.SchemaException;
import io.lancetier.engine.schema.SchemaRules;
import io.lancetier.lake.config.TableOptions;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Optional;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.arrow.vector.types.pojo.Schema;

/** The columns that a table has and an upserting stream does not carry. */
public final class MissingColumns {
  private MissingColumns() {}

  /**
   * A column of the null type has nothing to lose, and the commit makes vectors and chunks anew.
   */
  public static List<Field> of(Schema table, Collection<String> carried) {
    return table.getFields().stream()
        .filter(
            column ->
                !carried.contains(column.getName())
                    && !EmbeddedColumn.isDerived(column)
                    && !ChunkRule.isNumber(column)
                    && !(column.getType() instanceof ArrowType.Null))
        .toList();
  }

  /** Refuses an upserting stream that lacks columns which cannot be kept. */
  public static void check(Schema table, Collection<String> carried, TableOptions options) {
    if (options.keepsMissingColumns() && (options.syncs() || !options.overwrites())) {
      requireKeepable(of(table, carried), options);
    }
  }

  /** Keeping a value means writing it again, beside the new ones. */
  public static void requireKeepable(List<Field> columns, TableOptions options) {
    List<String> problems = new ArrayList<>();
    columns.stream()
        .filter(column -> !ColumnKind.isBlob(column))
        .forEach(column -> findUnwritable(column.getName(), column, problems));
    if (!problems.isEmpty()) {
      throw SchemaException.listing(
          "An upsert cannot keep these columns of "
              + options.location()
              + ". Move them to another table, or let updates erase them with 'missing_columns' ="
              + " clear:",
          problems);
    }
  }

  private static void findUnwritable(String path, Field field, List<String> problems) {
    Optional.ofNullable(SchemaRules.unwritable(field))
        .ifPresent(why -> problems.add("column '" + path + "' " + why));
    field
        .getChildren()
        .forEach(child -> findUnwritable(path + "." + child.getName(), child, problems));
  }
}
