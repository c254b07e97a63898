package io.lancetier.lake.config;

import io.lancetier.engine.schema.Compression;
import io.lancetier.engine.table.Metric;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** A table property with a fixed key: its spellings, its default and its parser. */
public final class Property<T> {
  private static final List<Property<?>> ALL = new ArrayList<>();

  public static final Property<String> PATH = of("path", null, Values::text);
  public static final Property<String> WAREHOUSE = of("warehouse", null, Values::text);
  public static final Property<String> DATABASE = of("database", null, Values::text);
  public static final Property<String> TABLE = of("table", null, Values::text);
  public static final Property<Integer> BATCH_SIZE =
      of("batch_size", "512", Values.intFrom(1), "write.batch_size");
  public static final Property<Long> MAX_BYTES_PER_BATCH =
      of("max_bytes_per_batch", "0", Values.sizeFrom(0));
  public static final Property<Integer> MAX_ROWS_PER_FILE =
      of(
          "max_rows_per_file",
          "1048576",
          Values.intFrom(1),
          "max_row_per_file",
          "write.max_rows_per_file");
  public static final Property<Long> MAX_BYTES_PER_FILE =
      of("max_bytes_per_file", "1gb", Values.sizeFrom(1));
  public static final Property<Integer> MAX_ROWS_PER_GROUP =
      of("max_rows_per_group", null, Values.intFrom(1));
  public static final Property<Long> MAX_WRITER_MEMORY =
      of("max_writer_memory", "128mb", Values.sizeFrom(1 << 20));
  public static final Property<String> FILE_FORMAT_VERSION =
      of("file_format_version", null, Values::fileFormat);
  public static final Property<Compression.Codec> COMPRESSION =
      of("compression", "auto", Values.oneOf(Compression.Codec.class));
  public static final Property<WriteMode> WRITE_MODE =
      of("write_mode", "append", Values.oneOf(WriteMode.class), "write.mode");
  public static final Property<String> SPILL_DIR = of("spill_dir", null, Values::text);
  public static final Property<Long> MAX_KEY_MEMORY =
      of("max_key_memory", "64mb", Values.sizeFrom(1 << 16));
  public static final Property<Integer> MAX_TABLES = of("max_tables", "1000", Values.intFrom(1));
  public static final Property<Integer> SINK_PARALLELISM =
      of("sink.parallelism", null, Values.intFrom(1));
  public static final Property<String> SINK_UID = of("sink.uid", null, Values::text);
  public static final Property<Duration> RETRY_TIMEOUT =
      of("retry_timeout", "5min", Values.durationFrom(0));
  public static final Property<OnRewind> ON_REWIND =
      of("on_rewind", "fail", Values.oneOf(OnRewind.class));
  public static final Property<Long> ROLLBACK_FROM_VERSION =
      of("rollback_from_version", null, Values::version);
  public static final Property<OnBadRow> ON_BAD_ROW =
      of("on_bad_row", "fail", Values.oneOf(OnBadRow.class));
  public static final Property<String> DEAD_LETTER_PATH =
      of("dead_letter_path", null, Values::text);
  public static final Property<Evolution> SCHEMA_EVOLUTION =
      of("schema_evolution", "add_columns", Values.oneOf(Evolution.class));
  public static final Property<MissingColumns> MISSING_COLUMNS =
      of("missing_columns", "keep", Values.oneOf(MissingColumns.class));
  public static final Property<String> SEQUENCE_COLUMN = of("sequence_column", null, Values::text);
  public static final Property<Duration> SEQUENCE_RETENTION =
      of("sequence_retention", "7d", Values.durationFrom(1000));

  public static final Property<Boolean> MAINTENANCE_ENABLED =
      of("maintenance.enabled", "true", Values::flag);
  public static final Property<Duration> MAINTENANCE_INTERVAL =
      of("maintenance.interval", "5min", Values.durationFrom(1));
  public static final Property<Integer> MAINTENANCE_PARALLELISM =
      of("maintenance.parallelism", "1", Values.intFrom(1));
  public static final Property<Duration> TASK_TIMEOUT =
      of("maintenance.task_timeout", null, Values.durationFrom(1000));
  public static final Property<Long> TASK_MEMORY =
      of("maintenance.task_memory", null, Values.sizeFrom(128 << 20));
  public static final Property<String> SLOT_SHARING_GROUP =
      of("maintenance.slot_sharing_group", null, Values::text);
  public static final Property<Integer> MIN_FRAGMENTS =
      of("compaction.min_fragments", "8", Values.intFrom(2));
  public static final Property<Integer> TARGET_ROWS =
      of("compaction.target_rows_per_fragment", null, Values.intFrom(1));
  public static final Property<Double> DELETED_RATIO =
      of("compaction.deleted_ratio", "0.33", Values::ratio);
  public static final Property<Long> MAX_BYTES_PER_RUN =
      of("compaction.max_bytes_per_run", "8gb", Values.sizeFrom(1));
  public static final Property<Boolean> DEFER_INDEX_REMAP =
      of("compaction.defer_index_remap", "true", Values::flag, "defer_index_remap");
  public static final Property<Integer> MAX_REUSE_ENTRIES =
      of("compaction.max_reuse_entries", "1", Values.intFrom(1));
  public static final Property<Duration> MAX_PAUSE =
      of("compaction.max_turn", "2min", Values.durationFrom(0));
  public static final Property<Double> UNINDEXED_RATIO =
      of("indexing.unindexed_ratio", "0.1", Values::ratio);
  public static final Property<Duration> MAX_INDEX_LAG =
      of("indexing.max_lag", "6h", Values.durationFrom(0));
  public static final Property<Duration> RETAIN_FOR =
      of("cleanup.retain_for", null, Values::retention);

  public static final Property<Duration> RETAIN_ALL_FOR =
      of("cleanup.retain_all_for", null, Values::retention);
  public static final Property<String> EXPIRY_COLUMN = of("expiry.column", null, Values::text);
  public static final Property<Duration> EXPIRY_AFTER = of("expiry.after", null, Values::age);

  public static final Property<String> CHUNK_COLUMN = of("chunk.column", null, Values::text);
  public static final Property<Integer> CHUNK_SIZE = of("chunk.size", "1000", Values.intFrom(8));
  public static final Property<Integer> CHUNK_OVERLAP = of("chunk.overlap", "0", Values.intFrom(0));

  public static final Property<Long> READ_VERSION = of("read.version", null, Values::version);
  public static final Property<Instant> READ_TIMESTAMP =
      of("read.as_of_timestamp", null, Values::instant);
  public static final Property<String> READ_TAG = of("read.tag", null, Values::text);
  public static final Property<ReadMode> READ_MODE =
      of("read.mode", "snapshot", Values.oneOf(ReadMode.class));
  public static final Property<Duration> POLL_INTERVAL =
      of("read.poll_interval", "5s", Values.durationFrom(1));
  public static final Property<Integer> READ_BATCH_SIZE =
      of("read.batch_size", "8192", Values.intFrom(1));
  public static final Property<Integer> READ_LIMIT = of("read.limit", null, Values.intFrom(0));
  public static final Property<String> READ_COLUMNS = of("read.columns", null, Values::text);
  public static final Property<String> READ_FILTER = of("read.filter", null, Values::text);
  public static final Property<String> VECTOR_COLUMN = of("vector.column", null, Values::text);
  public static final Property<Metric> VECTOR_METRIC =
      of("vector.metric", null, Values.oneOf(Metric.class));
  public static final Property<Integer> VECTOR_PROBES =
      of("vector.nprobes", "20", Values.intFrom(1));
  public static final Property<Integer> VECTOR_REFINE =
      of("vector.refine_factor", null, Values.intFrom(1));
  public static final Property<Integer> VECTOR_EF = of("vector.ef", null, Values.intFrom(1));

  /** The values of {@code read.mode}. */
  public enum ReadMode {
    SNAPSHOT,
    CHANGELOG,
    CHANGES
  }

  /** The values of {@code write_mode}. */
  public enum WriteMode {
    APPEND,
    OVERWRITE,
    SYNC
  }

  /** The values of {@code on_rewind}. */
  public enum OnRewind {
    FAIL,
    APPEND,
    ROLLBACK
  }

  /** The values of {@code on_bad_row}. */
  public enum OnBadRow {
    FAIL,
    DEAD_LETTER,
    SKIP
  }

  /** The values of {@code missing_columns}. */
  public enum MissingColumns {
    CLEAR,
    KEEP
  }

  /** The values of {@code schema_evolution}. */
  public enum Evolution {
    ADD_COLUMNS,
    NONE
  }

  private final String key;
  private final @Nullable String defaultText;
  private final Function<String, T> parser;
  private final List<String> aliases;

  private Property(
      String key, @Nullable String defaultText, Function<String, T> parser, List<String> aliases) {
    this.key = key;
    this.defaultText = defaultText;
    this.parser = parser;
    this.aliases = aliases;
  }

  private static <T> Property<T> of(
      String key, @Nullable String defaultText, Function<String, T> parser, String... aliases) {
    Property<T> property = new Property<>(key, defaultText, parser, List.of(aliases));
    ALL.add(property);
    return property;
  }

  public static List<Property<?>> all() {
    return List.copyOf(ALL);
  }

  public String key() {
    return key;
  }

  public Optional<String> defaultText() {
    return Optional.ofNullable(defaultText);
  }

  boolean isSpelled(String foldedKey) {
    return key.equals(foldedKey) || aliases.contains(foldedKey);
  }

  T parse(String text) {
    return parser.apply(text);
  }
}
