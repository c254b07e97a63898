package io.lancetier.lake.schema;

import com.fasterxml.jackson.annotation.JsonProperty;
import io.lancetier.engine.StoredJson;
import io.lancetier.engine.schema.Fields;
import io.lancetier.lake.config.Property;
import io.lancetier.lake.config.TableOptions;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.stream.Stream;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.arrow.vector.types.pojo.FieldType;
import org.apache.arrow.vector.types.pojo.Schema;

/**
 * How a table cuts its documents. It is kept in the metadata of the column that numbers the chunks.
 *
 * @param column that of the text
 * @param size the most characters of a chunk, with those of the {@code overlap}
 */
public record ChunkRule(
    @JsonProperty("column") String column,
    @JsonProperty("size") int size,
    @JsonProperty("overlap") int overlap) {
  public static final StoredJson<ChunkRule> JSON =
      new StoredJson<>("rule for chunks", ChunkRule.class, 1);
  public static final String NUMBER = "chunk";
  public static final ArrowType NUMBER_TYPE = new ArrowType.Int(Integer.SIZE, true);

  private static final String KEY = "lance_tier.chunk";

  /** A rule of a newer format fails, since rows written without it would be wrong. */
  public static Optional<ChunkRule> of(Schema schema) {
    return Fields.named(schema.getFields(), NUMBER)
        .flatMap(field -> JSON.find(field.getMetadata(), KEY));
  }

  public static Optional<ChunkRule> given(TableOptions options) {
    return options
        .find(Property.CHUNK_COLUMN)
        .map(
            column ->
                new ChunkRule(
                    column, options.get(Property.CHUNK_SIZE), options.get(Property.CHUNK_OVERLAP)));
  }

  /** Whether the table has chunks, and {@code name} is their text or their number. */
  public static boolean governs(Schema schema, String name) {
    return of(schema).filter(rule -> name.equals(rule.column) || name.equals(NUMBER)).isPresent();
  }

  public static boolean isNumber(Field field) {
    return field.getMetadata().containsKey(KEY);
  }

  /** What tells the table's rows apart, where {@code key} tells its documents apart. */
  public static List<String> keyOfRows(Schema schema, List<String> key) {
    return key.isEmpty() || key.contains(NUMBER) || of(schema).isEmpty()
        ? key
        : Stream.concat(key.stream(), Stream.of(NUMBER)).toList();
  }

  /** Any field of a table once a column has another name. */
  public static Field afterRename(Field field, String column, String name) {
    return JSON.find(field.getMetadata(), KEY)
        .filter(rule -> rule.column.equals(column))
        .map(
            rule ->
                Fields.withMark(
                    field, KEY, JSON.write(new ChunkRule(name, rule.size, rule.overlap))))
        .orElse(field);
  }

  public Field numbers() {
    return new Field(
        NUMBER, new FieldType(true, NUMBER_TYPE, null, Map.of(KEY, JSON.write(this))), List.of());
  }

  /** The rule as a user would set it. */
  public Map<String, String> properties() {
    return new TreeMap<>(
        Map.of(
            Property.CHUNK_COLUMN.key(),
            column,
            Property.CHUNK_SIZE.key(),
            Integer.toString(size),
            Property.CHUNK_OVERLAP.key(),
            Integer.toString(overlap)));
  }
}
