package io.lancetier.lake.schema;

import io.lancetier.engine.ConfigException;
import io.lancetier.engine.Spelling;
import io.lancetier.engine.schema.Fields;
import io.lancetier.engine.schema.SchemaException;
import io.lancetier.lake.config.IndexSpec;
import io.lancetier.lake.config.OptionKey;
import io.lancetier.lake.config.Property;
import io.lancetier.lake.config.TableOptions;
import java.util.List;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.arrow.vector.types.pojo.Schema;

/** Refuses a key, an index or a compression that does not suit the columns. */
public final class DeclarationChecks {
  private DeclarationChecks() {}

  public static void checkPrimaryKey(Schema schema, List<String> key) {
    for (String name : key) {
      Field field =
          Fields.named(schema.getFields(), name)
              .orElseThrow(
                  () ->
                      new SchemaException(
                          "The primary key names '"
                              + name
                              + "', which is not a column."
                              + Spelling.suggest(name, Fields.names(schema.getFields()))));
      if (!KeyCodec.supports(field)) {
        throw new SchemaException(
            "Column '%s' is %s, and a primary key cannot hold a nested type."
                .formatted(name, Fields.describe(field)));
      }
      if (key.indexOf(name) != key.lastIndexOf(name)) {
        throw new SchemaException("The primary key names '" + name + "' twice.");
      }
    }
  }

  /**
   * Refuses the indexes and the expiry that {@code options} declare, unless they suit the columns.
   */
  public static void check(Schema schema, TableOptions options) {
    options.indexes().forEach(index -> checkIndex(schema, index));
    if (options.find(Property.EXPIRY_AFTER).filter(age -> !age.isZero()).isPresent()) {
      checkExpiry(schema, options.get(Property.EXPIRY_COLUMN));
    }
  }

  /**
   * Returns the column that tells a row's age. A number could count any unit from any time, so none
   * is taken.
   */
  public static Field checkExpiry(Schema schema, String column) {
    String key = Property.EXPIRY_COLUMN.key();
    Field field =
        Fields.named(schema.getFields(), column)
            .orElseThrow(
                () ->
                    new ConfigException(
                        key,
                        "'%s' is '%s', which is not a top-level column.%s"
                            .formatted(
                                key,
                                column,
                                Spelling.suggest(column, Fields.names(schema.getFields())))));
    if (!(field.getType() instanceof ArrowType.Timestamp
        || field.getType() instanceof ArrowType.Date)) {
      throw new ConfigException(
          key,
          "'%s' needs a TIMESTAMP, TIMESTAMP_LTZ or DATE, but column '%s' is %s."
              .formatted(key, column, Fields.describe(field)));
    }
    return field;
  }

  /** Refuses a declared index whose type does not suit its column. */
  public static void checkIndex(Schema schema, IndexSpec spec) {
    String key = spec.key("type");
    Field field =
        Fields.atPath(schema.getFields(), spec.column())
            .orElseThrow(
                () ->
                    new ConfigException(
                        key,
                        "'"
                            + key
                            + "' names no column."
                            + Spelling.suggest(spec.column(), Fields.names(schema.getFields()))));
    ArrowType type = field.getType();
    boolean floatVector =
        type instanceof ArrowType.FixedSizeList
            && Fields.element(field).getType() instanceof ArrowType.FloatingPoint;
    String needs =
        switch (spec.type()) {
          case BTREE, BITMAP, ZONEMAP ->
              KeyCodec.supports(field) ? "" : "a column that is not nested";
          case LABEL_LIST ->
              Fields.isList(type) && KeyCodec.supports(Fields.element(field))
                  ? ""
                  : "an ARRAY of a type that is not nested";
          case INVERTED ->
              Fields.isText(type)
                      || (Fields.isList(type) && Fields.isText(Fields.element(field).getType()))
                  ? ""
                  : "a STRING or ARRAY<STRING>";
          case IVF_FLAT, IVF_PQ, IVF_HNSW_SQ ->
              floatVector
                  ? ""
                  : "a vector of floats: an ARRAY<FLOAT> with '"
                      + spec.column()
                      + OptionKey.VECTOR_SUFFIX
                      + "' set";
        };
    if (!needs.isEmpty()) {
      throw new ConfigException(
          key,
          "'%s' = %s needs %s, but column '%s' is %s."
              .formatted(key, spec.type().label(), needs, spec.column(), Fields.describe(field)));
    }
    if (spec.numSubVectors() != null
        && type instanceof ArrowType.FixedSizeList vector
        && vector.getListSize() % spec.numSubVectors() != 0) {
      throw new ConfigException(
          spec.key("num_sub_vectors"),
          "'%s' must divide the vector's length, %d."
              .formatted(spec.key("num_sub_vectors"), vector.getListSize()));
    }
  }

  public static void checkCompression(Schema schema, TableOptions options) {
    for (String column : options.compression().byColumn().keySet()) {
      if (Fields.named(schema.getFields(), column).isEmpty()) {
        String key = column + OptionKey.COMPRESSION_SUFFIX;
        throw new ConfigException(
            key,
            "'"
                + key
                + "' must name a top-level column."
                + Spelling.suggest(column, Fields.names(schema.getFields())));
      }
    }
  }
}
