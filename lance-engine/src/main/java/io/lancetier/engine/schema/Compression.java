package io.lancetier.engine.schema;

import static java.util.Objects.requireNonNull;

import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.arrow.vector.types.pojo.FieldType;
import org.apache.arrow.vector.types.pojo.Schema;
import org.jspecify.annotations.Nullable;

/**
 * Marks new columns with the compression that their pages get. The mark is part of the table's
 * schema, so every later writer follows it, compaction too.
 *
 * @param byColumn what is asked for single top-level columns
 */
public record Compression(@Nullable Codec ofTable, Map<String, Codec> byColumn) {
  /** Leaves the engine to its own light encodings. */
  public static final Compression UNMARKED = new Compression(null, Map.of());

  private static final String CODEC = "lance-encoding:compression";
  private static final String LEVEL = "lance-encoding:compression-level";
  private static final Map<String, String> ZSTD = Map.of(CODEC, "zstd", LEVEL, "1");

  /** Format 2.2 makes dictionaries of repeated values, and this compresses those. */
  private static final String DICTIONARY_CODEC = "lance-encoding:dict-values-compression";

  private static final String CHUNK_SIZE = "lance-encoding:minichunk-size";

  /**
   * Each chunk is compressed by itself, and read whole for any one row. At the engine's 4 KiB,
   * prose takes an eighth more space, and zstd spends a third of its time on setting up.
   */
  private static final String TEXT_CHUNK_BYTES = "16384";

  /**
   * One value of 256 bytes would have each value of its page compressed by itself, which gains
   * little. Only format 2.2 has chunks that are large enough for any value.
   */
  private static final Map<String, String> ALWAYS_CHUNKS =
      Map.of("lance-encoding:structural-encoding", "miniblock");

  /** A dictionary is tried only for a page with this many rows for each different value. */
  private static final Map<String, String> PLAIN =
      Map.of(CODEC, "none", "lance-encoding:dict-divisor", "1000000000");

  /** Says that nobody asked for the column's codec, so that a writer may choose another. */
  private static final String CHOICE = "lance-tier:compression";

  /** The values of the property {@code compression}. */
  public enum Codec {
    AUTO,
    NONE,
    LZ4,
    ZSTD
  }

  /** The column for a file that is read once, and not worth even the engine's own encodings. */
  public static Field without(Field column) {
    Map<String, String> metadata = new HashMap<>(PLAIN);
    if (ColumnKind.isJson(column)) {
      metadata.put(
          ColumnKind.EXTENSION, requireNonNull(column.getMetadata().get(ColumnKind.EXTENSION)));
    }
    return column.getChildren().isEmpty() ? withMetadata(column, metadata) : column;
  }

  /** The reverse of {@link #without}, for the columns that {@code stored} has. */
  public static Field asIn(Schema stored, Field column) {
    return Fields.named(stored.getFields(), column.getName())
        .map(own -> withMetadata(column, own.getMetadata()))
        .orElse(column);
  }

  private static Field withMetadata(Field field, Map<String, String> metadata) {
    return new Field(
        field.getName(),
        new FieldType(field.isNullable(), field.getType(), field.getDictionary(), metadata),
        field.getChildren());
  }

  public Schema mark(Schema schema) {
    return new Schema(mark(schema.getFields()), schema.getCustomMetadata());
  }

  public List<Field> mark(List<Field> columns) {
    return columns.stream()
        .map(column -> mark(column, byColumn.getOrDefault(column.getName(), ofTable)))
        .toList();
  }

  /** Whether a writer may choose the codec of this column by its values. */
  public static boolean isOpenToChoice(Field column) {
    return column.getMetadata().containsKey(CHOICE) && !ColumnKind.isJson(column);
  }

  /**
   * Such a column with a codec. With {@link Codec#AUTO} it has the engine's own encodings alone.
   */
  public static Field chosen(Field column, Codec codec) {
    Map<String, String> metadata = new HashMap<>(column.getMetadata());
    metadata.keySet().removeAll(ZSTD.keySet());
    if (codec == Codec.ZSTD) {
      metadata.putAll(ZSTD);
    } else if (codec == Codec.LZ4) {
      metadata.put(CODEC, "lz4");
    }
    return withMetadata(column, metadata);
  }

  /** The column for a file of this format, with the size of chunks that suits its codec. */
  public static Field chunked(Field column, FileFormat format) {
    boolean varies =
        switch (column.getType().getTypeID()) {
          case Utf8, LargeUtf8, Binary, LargeBinary -> !ColumnKind.isJson(column);
          default -> false;
        };
    if (!varies || format != FileFormat.V2_2 || !"zstd".equals(column.getMetadata().get(CODEC))) {
      return column;
    }
    Map<String, String> metadata = new HashMap<>(column.getMetadata());
    metadata.putIfAbsent(CHUNK_SIZE, TEXT_CHUNK_BYTES);
    if (Fields.isText(column.getType())) {
      ALWAYS_CHUNKS.forEach(metadata::putIfAbsent);
    }
    return withMetadata(column, metadata);
  }

  /** What counts up, repeats or is small mostly gains by zstd. Text and floats mostly do not. */
  private static boolean usuallyGains(ArrowType type) {
    return switch (type.getTypeID()) {
      case Int, Decimal, Date, Time, Timestamp, Duration -> true;
      default -> false;
    };
  }

  private static Field mark(Field field, @Nullable Codec asked) {
    ArrowType type = field.getType();
    // Embeddings do not shrink, and a compressed page would make each search read more of them.
    if (asked == null
        || type instanceof ArrowType.FixedSizeList
        || ColumnKind.isBlob(field)
        || field.getMetadata().containsKey(CODEC)
        || field.getMetadata().containsKey(CHOICE)
        || (asked == Codec.AUTO && ListLayout.hasList(field))) {
      return field;
    }
    Map<String, String> metadata = new HashMap<>(field.getMetadata());
    if (field.getChildren().isEmpty()) {
      metadata.putAll(
          switch (asked) {
            case AUTO -> Map.of(CHOICE, "auto", DICTIONARY_CODEC, "zstd");
            case NONE -> Map.of(CODEC, "none");
            case LZ4 -> Map.of(CODEC, "lz4");
            case ZSTD -> Map.of(DICTIONARY_CODEC, "zstd");
          });
      if (asked == Codec.ZSTD || (asked == Codec.AUTO && usuallyGains(type))) {
        metadata.putAll(ZSTD);
      }
    }
    return new Field(
        field.getName(),
        new FieldType(field.isNullable(), type, field.getDictionary(), metadata),
        field.getChildren().stream().map(child -> mark(child, asked)).toList());
  }
}
