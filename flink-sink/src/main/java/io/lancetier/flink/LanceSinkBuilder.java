package io.lancetier.flink;

import static java.util.Objects.requireNonNull;

import io.lancetier.flink.internal.SinkSpec;
import io.lancetier.lake.config.OptionKey;
import io.lancetier.lake.config.Property;
import io.lancetier.lake.config.TableOptions;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.flink.annotation.PublicEvolving;
import org.apache.flink.table.types.logical.RowType;

/**
 * Collects and checks a sink's properties. Each method throws an {@link IllegalArgumentException}
 * that names the key as soon as it is given a bad value.
 */
@PublicEvolving
public final class LanceSinkBuilder<T> {
  private final RowType rowType;
  private final RowMapper<T> mapper;
  private final Map<String, String> options = new HashMap<>();
  private List<String> primaryKey = List.of();

  LanceSinkBuilder(RowType rowType, RowMapper<T> mapper) {
    this.rowType = requireNonNull(rowType, "rowType");
    this.mapper = requireNonNull(mapper, "mapper");
  }

  /**
   * The table: a local path, or an address such as {@code s3://bucket/events.lance}. It is created
   * if it is absent.
   */
  public LanceSinkBuilder<T> path(String path) {
    return option(Property.PATH.key(), path);
  }

  /** Flushes the batch at this many rows. The default is 512. */
  public LanceSinkBuilder<T> batchSize(int rows) {
    return option(Property.BATCH_SIZE.key(), Integer.toString(rows));
  }

  /** Also flushes the batch at this many bytes. The default, 0, turns that off. */
  public LanceSinkBuilder<T> maxBytesPerBatch(long bytes) {
    return option(Property.MAX_BYTES_PER_BATCH.key(), Long.toString(bytes));
  }

  /** Stores an array column as vectors of a fixed length. */
  public LanceSinkBuilder<T> vectorColumn(String column, int length) {
    return option(column + OptionKey.VECTOR_SUFFIX, Integer.toString(length));
  }

  /** Turns on upserts and deletes by these columns. */
  public LanceSinkBuilder<T> primaryKey(String... columns) {
    primaryKey = List.of(columns);
    return this;
  }

  /** Sets any table property, replacing an earlier value in whichever spelling. */
  public LanceSinkBuilder<T> option(String key, String value) {
    options.put(TableOptions.check(requireNonNull(key, "key"), requireNonNull(value, key)), value);
    return this;
  }

  public LanceSinkBuilder<T> options(Map<String, String> properties) {
    properties.forEach(this::option);
    return this;
  }

  /**
   * Checks the properties against each other and against the columns. It does not touch the table.
   */
  public LanceSink<T> build() {
    return new LanceSink<>(
        SinkSpec.of(rowType, primaryKey, TableOptions.parse(options)), mapper, null, null);
  }
}
