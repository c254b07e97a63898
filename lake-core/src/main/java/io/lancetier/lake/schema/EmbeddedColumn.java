package io.lancetier.lake.schema;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.annotation.JsonProperty;
import io.lancetier.engine.StoredJson;
import io.lancetier.engine.schema.Fields;
import java.nio.ByteBuffer;
import java.security.MessageDigest;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.UUID;
import java.util.regex.Pattern;
import org.apache.arrow.vector.types.FloatingPointPrecision;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.arrow.vector.types.pojo.FieldType;
import org.apache.arrow.vector.types.pojo.Schema;
import org.apache.commons.lang3.Strings;

/**
 * A column of vectors that a model makes of a column of texts, with the column of their hashes.
 *
 * <p>A row's hash is that of the model and the text which its vector was made of. It is null while
 * the row waits. A hash without a vector stands for a blank text, or for one that the model
 * refuses. The source is in the field's own metadata, so that it changes in one commit with the
 * values.
 */
public record EmbeddedColumn(Field vectors, Field hashes, Source source) {
  public static final StoredJson<Source> JSON =
      new StoredJson<>("source of a column of embeddings", Source.class, 1);
  public static final int HASH_BYTES = 16;

  /** The column that a new model fills, and the one that it has just replaced, end in these. */
  public static final String NEXT = "__next";

  public static final String FORMER = "__former";

  private static final String HASH = "__hash";
  private static final String SOURCE_KEY = "lance_tier.embed";
  private static final String HASH_KEY = "lance_tier.embed_hash";

  /** The column of texts, and the model's name. */
  public record Source(@JsonProperty("from") String from, @JsonProperty("model") String model) {}

  public static EmbeddedColumn create(String name, Source source, int length) {
    Field element =
        Field.nullable("item", new ArrowType.FloatingPoint(FloatingPointPrecision.SINGLE));
    return new EmbeddedColumn(
        new Field(
            name,
            new FieldType(
                true,
                new ArrowType.FixedSizeList(length),
                null,
                Map.of(SOURCE_KEY, JSON.write(source))),
            List.of(element)),
        new Field(
            hashesOf(name),
            new FieldType(
                true, new ArrowType.FixedSizeBinary(HASH_BYTES), null, Map.of(HASH_KEY, "1")),
            List.of()),
        source);
  }

  public static String hashesOf(String column) {
    return column + HASH;
  }

  /** Those that have both their fields, and whose source this release can read. */
  public static List<EmbeddedColumn> allOf(Schema schema) {
    return schema.getFields().stream()
        .filter(field -> field.getType() instanceof ArrowType.FixedSizeList)
        .flatMap(
            field ->
                JSON
                    .findUnlessNewer(field.getMetadata(), SOURCE_KEY)
                    .flatMap(
                        source ->
                            Fields.named(schema.getFields(), hashesOf(field.getName()))
                                .filter(EmbeddedColumn::isHashes)
                                .map(hashes -> new EmbeddedColumn(field, hashes, source)))
                    .stream())
        .toList();
  }

  public static Optional<EmbeddedColumn> named(Schema schema, String name) {
    return allOf(schema).stream().filter(column -> column.name().equals(name)).findFirst();
  }

  /** Whether its values come from a model, so that no writer's count. */
  public static boolean isDerived(Field field) {
    return field.getMetadata().containsKey(SOURCE_KEY) || isHashes(field);
  }

  public static boolean isHashes(Field field) {
    return field.getMetadata().containsKey(HASH_KEY);
  }

  /** Whether it is bookkeeping, which a query shows only if it is asked to. */
  public static boolean isHidden(Field field) {
    return isHashes(field) || (isDerived(field) && field.getName().endsWith(NEXT));
  }

  /** The field as a column like any other. */
  public static Field plain(Field field) {
    Map<String, String> metadata = new HashMap<>(field.getMetadata());
    metadata.remove(SOURCE_KEY);
    return new Field(
        field.getName(),
        new FieldType(field.isNullable(), field.getType(), null, metadata),
        field.getChildren());
  }

  /**
   * Any field of a table once a column has another name. Vectors follow their texts, and hashes
   * their vectors.
   */
  public static Field afterRename(Field field, String column, String name) {
    Field named =
        field.getName().equals(column)
                || (isDerived(field)
                    && field
                        .getName()
                        .matches(
                            Pattern.quote(column)
                                + "("
                                + NEXT
                                + "|"
                                + FORMER
                                + ")?("
                                + HASH
                                + ")?"))
            ? Fields.withName(field, name + field.getName().substring(column.length()))
            : field;
    return JSON.findUnlessNewer(field.getMetadata(), SOURCE_KEY)
        .filter(source -> source.from.equals(column))
        .map(
            source ->
                Fields.withMark(named, SOURCE_KEY, JSON.write(new Source(name, source.model))))
        .orElse(named);
  }

  public String name() {
    return vectors.getName();
  }

  /** The name that it has once it is filled. */
  public String finalName() {
    return Strings.CS.removeEnd(name(), NEXT);
  }

  public int length() {
    return ((ArrowType.FixedSizeList) vectors.getType()).getListSize();
  }

  /** Names what is kept beside the table for this column and model. */
  public String id() {
    return hashOf(length() + " " + finalName() + " " + source.from).toString();
  }

  /** The first 16 bytes of SHA-256 over the model's name, a zero byte and the text. */
  public UUID hashOf(String text) {
    MessageDigest digest = Digests.sha256();
    digest.update(source.model.getBytes(UTF_8));
    digest.update((byte) 0);
    return toHash(digest.digest(text.getBytes(UTF_8)));
  }

  public static UUID toHash(byte[] bytes) {
    ByteBuffer words = ByteBuffer.wrap(bytes);
    return new UUID(words.getLong(), words.getLong());
  }

  public static byte[] toBytes(UUID hash) {
    return ByteBuffer.allocate(HASH_BYTES)
        .putLong(hash.getMostSignificantBits())
        .putLong(hash.getLeastSignificantBits())
        .array();
  }
}
