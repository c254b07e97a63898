package io.lancetier.lake.schema;

import io.lancetier.engine.ConfigException;
import io.lancetier.engine.Spelling;
import io.lancetier.engine.schema.Fields;
import io.lancetier.engine.schema.SchemaException;
import io.lancetier.engine.schema.SchemaRules;
import io.lancetier.lake.config.EmbedSpec;
import io.lancetier.lake.config.IndexSpec;
import io.lancetier.lake.config.OptionKey;
import io.lancetier.lake.config.Property;
import io.lancetier.lake.config.TableOptions;
import java.util.List;
import java.util.Optional;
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
            "Column '%s' is %s, and a primary key cannot hold a nested type, JSON or a blob."
                .formatted(name, Fields.describe(field)));
      }
      if (key.indexOf(name) != key.lastIndexOf(name)) {
        throw new SchemaException("The primary key names '" + name + "' twice.");
      }
    }
  }

  /** Refuses what {@code options} declare, unless it suits the columns. */
  public static void check(Schema schema, TableOptions options) {
    options.embeddings().forEach(spec -> checkEmbedding(schema, spec));
    options
        .find(Property.CHUNK_COLUMN)
        .ifPresent(column -> requireText(schema, Property.CHUNK_COLUMN.key(), column));
    for (IndexSpec index : options.indexes()) {
      // A model has yet to give the column its length.
      if (!index.type().isVector() || options.embedding(index.column()).isEmpty()) {
        checkIndex(schema, index);
      }
    }
    if (options.find(Property.EXPIRY_AFTER).filter(age -> !age.isZero()).isPresent()) {
      checkExpiry(schema, options.get(Property.EXPIRY_COLUMN));
    }
    options.sequenceColumn().ifPresent(column -> checkSequence(schema, column));
  }

  public static void checkSequence(Schema schema, String column) {
    String key = Property.SEQUENCE_COLUMN.key();
    Field field = requireTopLevel(schema, column, key);
    ArrowType type = field.getType();
    if (!(type instanceof ArrowType.Int
        || type instanceof ArrowType.FloatingPoint
        || type instanceof ArrowType.Timestamp
        || type instanceof ArrowType.Date)) {
      throw new ConfigException(
          key,
          "'%s' needs an integer, a DOUBLE, a TIMESTAMP, a TIMESTAMP_LTZ or a DATE, but column '%s' is %s."
              .formatted(key, column, Fields.describe(field)));
    }
  }

  /** Refuses properties that mean nothing without a primary key. */
  public static void checkKeyInForce(TableOptions options, List<String> key) {
    if (key.isEmpty() && (options.syncs() || options.sequenceColumn().isPresent())) {
      Property<?> asked = options.syncs() ? Property.WRITE_MODE : Property.SEQUENCE_COLUMN;
      throw new ConfigException(
          asked.key(),
          "'%s'%s compares the rows of a key, so it needs a primary key."
              .formatted(asked.key(), options.syncs() ? " = sync" : ""));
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
    options
        .compression()
        .byColumn()
        .keySet()
        .forEach(column -> requireTopLevel(schema, column, column + OptionKey.COMPRESSION_SUFFIX));
  }

  static Field requireTopLevel(Schema schema, String column, String key) {
    return Fields.named(schema.getFields(), column)
        .orElseThrow(
            () ->
                new ConfigException(
                    key,
                    "'"
                        + key
                        + "' must name a top-level column."
                        + Spelling.suggest(column, Fields.names(schema.getFields()))));
  }

  public static void checkEmbedding(Schema schema, EmbedSpec spec) {
    String from = spec.from();
    if (from == null || spec.withdraws()) {
      return;
    }
    requireText(schema, spec.key("from"), from);
    SchemaRules.check(new Schema(List.of(Field.nullable(spec.column(), ArrowType.Utf8.INSTANCE))));
    for (Field field : schema.getFields()) {
      boolean suits =
          field.getName().equals(spec.column())
              ? field.isNullable()
                  && (Fields.isList(field.getType())
                      || field.getType() instanceof ArrowType.FixedSizeList)
                  && Fields.element(field).getType() instanceof ArrowType.FloatingPoint
              : EmbeddedColumn.isDerived(field)
                  || !(field.getName().startsWith(spec.column() + "__")
                      || field.getName().equalsIgnoreCase(spec.column()));
      if (!suits) {
        throw new ConfigException(
            spec.key("from"),
            "The column '%s' is %s%s, and is in the way of '%s'. Embed into a new column, or into a nullable one of floats."
                .formatted(
                    field.getName(),
                    Fields.describe(field),
                    field.isNullable() ? "" : " NOT NULL",
                    spec.key("from")));
      }
    }
  }

  private static void requireText(Schema schema, String key, String column) {
    Optional<Field> field = Fields.named(schema.getFields(), column);
    if (field
        .filter(found -> Fields.isText(found.getType()) && found.getDictionary() == null)
        .isEmpty()) {
      throw new ConfigException(
          key,
          field
              .map(
                  found ->
                      "'%s' needs a STRING, but column '%s' is %s."
                          .formatted(key, column, Fields.describe(found)))
              .orElseGet(
                  () ->
                      "'%s' is '%s', which is not a top-level column.%s"
                          .formatted(
                              key,
                              column,
                              Spelling.suggest(column, Fields.names(schema.getFields())))));
    }
  }
}
