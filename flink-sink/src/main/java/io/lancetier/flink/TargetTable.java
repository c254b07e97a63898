package io.lancetier.flink;

import static java.util.Objects.requireNonNull;

import io.lancetier.flink.internal.route.RowSchema;
import io.lancetier.lake.config.OptionKey;
import io.lancetier.lake.config.TableName;
import io.lancetier.lake.config.TableOptions;
import io.lancetier.lake.metadata.Origin;
import io.lancetier.lake.schema.SourceNotes;
import java.io.Serializable;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.TreeMap;
import org.apache.flink.annotation.Internal;
import org.apache.flink.annotation.PublicEvolving;
import org.apache.flink.core.memory.MemorySegmentFactory;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.data.binary.BinaryRowData;
import org.apache.flink.table.types.DataType;
import org.apache.flink.table.types.logical.RowType;
import org.jspecify.annotations.Nullable;

/**
 * A table of a {@link DynamicLanceSink}, with the columns and the key that some of its rows have.
 * Make one for each schema, and use it for all rows of that schema.
 */
@PublicEvolving
public final class TargetTable implements RowSchema, Serializable {
  private static final long serialVersionUID = 1L;

  private final TableName name;
  private final RowType rowType;
  private final List<String> primaryKey;
  private final Map<String, Integer> vectors;
  private final String source;
  private final byte[] defaults;
  private final SourceNotes notes;
  private final int hash;

  private TargetTable(
      TableName name,
      RowType rowType,
      List<String> primaryKey,
      Map<String, Integer> vectors,
      String source,
      byte[] defaults,
      SourceNotes notes) {
    this.notes = notes;
    this.defaults = defaults;
    this.name = name;
    this.rowType = rowType;
    this.primaryKey = primaryKey;
    this.vectors = vectors;
    this.source = source;
    // The hash of a type holds those of enums, which differ between JVMs.
    this.hash = Objects.hash(name, rowType.getFieldNames());
  }

  /**
   * The table {@code <warehouse>/<database>/<table>.lance}, without a key. The names may be any
   * text.
   */
  public static TargetTable of(String database, String table, RowType rowType) {
    return new TargetTable(
        new TableName(requireNonNull(database, "database"), requireNonNull(table, "table")),
        rowType,
        List.of(),
        Map.of(),
        "",
        new byte[0],
        SourceNotes.NONE);
  }

  /** The same for a {@code DataTypes.ROW(...)}. */
  public static TargetTable of(String database, String table, DataType rowType) {
    return of(database, table, LanceSink.requireRow(rowType));
  }

  /** This table with upserts and deletes by these columns. */
  public TargetTable withPrimaryKey(String... columns) {
    return new TargetTable(name, rowType, List.of(columns), vectors, source, defaults, notes);
  }

  /** This table with an array column stored as vectors of a fixed length. */
  public TargetTable withVector(String column, int length) {
    TableOptions.check(column + OptionKey.VECTOR_SUFFIX, Integer.toString(length));
    return vector(column, length);
  }

  /**
   * The same with the length of the column's first value. The column is added when that value
   * arrives.
   */
  public TargetTable withVector(String column) {
    return vector(column, 0);
  }

  private TargetTable vector(String column, int length) {
    Map<String, Integer> more = new TreeMap<>(vectors);
    more.put(column, length);
    return new TargetTable(name, rowType, primaryKey, more, source, defaults, notes);
  }

  /**
   * This table with a name for where its rows come from. The table keeps the first, and refuses
   * rows of another.
   */
  public TargetTable withSource(String sourceName) {
    return new TargetTable(
        name,
        rowType,
        primaryKey,
        vectors,
        requireNonNull(sourceName, "sourceName"),
        defaults,
        notes);
  }

  /**
   * This table with the values that its columns have in the rows of schemas from before them.
   *
   * @param binaryRow the bytes of a {@link BinaryRowData}, with null for a column without one
   */
  @Internal
  public TargetTable withDefaults(byte[] binaryRow) {
    return new TargetTable(name, rowType, primaryKey, vectors, source, binaryRow.clone(), notes);
  }

  @Internal
  public TargetTable withNotes(SourceNotes known) {
    return new TargetTable(name, rowType, primaryKey, vectors, source, defaults, known);
  }

  @Internal
  @Override
  public SourceNotes notes() {
    return notes;
  }

  @Internal
  @Override
  public Optional<RowData> defaults() {
    BinaryRowData row = new BinaryRowData(rowType.getFieldCount());
    row.pointTo(MemorySegmentFactory.wrap(defaults), 0, defaults.length);
    return defaults.length == 0 ? Optional.empty() : Optional.of(row);
  }

  @Override
  public RowType rowType() {
    return rowType;
  }

  @Override
  public List<String> primaryKey() {
    return primaryKey;
  }

  @Internal
  @Override
  public TableName name() {
    return name;
  }

  @Internal
  @Override
  public Map<String, Integer> vectors() {
    return Collections.unmodifiableMap(vectors);
  }

  @Internal
  @Override
  public Origin origin() {
    return new Origin(name.toString(), source);
  }

  @Override
  public boolean equals(@Nullable Object other) {
    return other instanceof TargetTable table
        && name.equals(table.name)
        && rowType.equals(table.rowType)
        && primaryKey.equals(table.primaryKey)
        && vectors.equals(table.vectors)
        && source.equals(table.source)
        && notes.equals(table.notes)
        && Arrays.equals(defaults, table.defaults);
  }

  @Override
  public int hashCode() {
    return hash;
  }

  @Override
  public String toString() {
    return name.toString();
  }
}
