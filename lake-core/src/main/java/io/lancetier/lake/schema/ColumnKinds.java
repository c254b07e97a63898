package io.lancetier.lake.schema;

import io.lancetier.engine.ConfigException;
import io.lancetier.engine.schema.ColumnKind;
import io.lancetier.engine.schema.Fields;
import io.lancetier.lake.config.OptionKey;
import io.lancetier.lake.config.TableOptions;
import java.util.Locale;
import java.util.Map;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.arrow.vector.types.pojo.Schema;
import org.jspecify.annotations.Nullable;

/**
 * Applies {@code <column>.type} to a stream's columns. A table that has the column keeps its own
 * type.
 */
public final class ColumnKinds {
  private ColumnKinds() {}

  /** The same for a stream that must have each of those columns. */
  public static Schema require(Schema stream, TableOptions options) {
    for (String column : options.columnKinds().keySet()) {
      DeclarationChecks.requireTopLevel(stream, column, column + OptionKey.TYPE_SUFFIX);
    }
    return apply(stream, options.columnKinds());
  }

  public static Schema apply(Schema stream, Map<String, ColumnKind> kinds) {
    return new Schema(
        stream.getFields().stream()
            .map(column -> apply(column, kinds.get(column.getName())))
            .toList(),
        stream.getCustomMetadata());
  }

  private static Field apply(Field column, @Nullable ColumnKind kind) {
    if (kind != null && !kind.suits(column)) {
      String key = column.getName() + OptionKey.TYPE_SUFFIX;
      throw new ConfigException(
          key,
          "'%s' = %s needs %s, but column '%s' is %s."
              .formatted(
                  key,
                  kind.name().toLowerCase(Locale.ROOT),
                  kind == ColumnKind.JSON ? "a STRING" : "BYTES",
                  column.getName(),
                  Fields.describe(column)));
    }
    return kind == null ? column : kind.of(column);
  }
}
