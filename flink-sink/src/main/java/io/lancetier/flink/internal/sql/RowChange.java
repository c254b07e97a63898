package io.lancetier.flink.internal.sql;

import io.lancetier.engine.table.LanceTable;
import io.lancetier.engine.table.Scan;
import io.lancetier.engine.table.Snapshot;
import io.lancetier.flink.internal.SinkSpec;
import io.lancetier.flink.internal.statement.StatementCommit;
import io.lancetier.flink.internal.statement.StatementWriter;
import io.lancetier.lake.commit.RowStatements;
import io.lancetier.lake.config.Property;
import io.lancetier.lake.config.TableOptions;
import io.lancetier.lake.metadata.PrimaryKey;
import io.lancetier.lake.read.VersionMark;
import io.lancetier.lake.schema.ChunkRule;
import io.lancetier.lake.schema.EmbeddedColumn;
import java.util.List;
import java.util.Optional;
import java.util.UUID;
import java.util.stream.Stream;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.arrow.vector.types.pojo.Schema;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.datastream.DataStreamSink;
import org.apache.flink.table.api.DataTypes;
import org.apache.flink.table.api.ValidationException;
import org.apache.flink.table.catalog.Column;
import org.apache.flink.table.connector.RowLevelModificationScanContext;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.types.logical.RowType;
import org.jspecify.annotations.Nullable;

/**
 * A DELETE or an UPDATE that runs as a job: it reads rows with their addresses, and replaces them
 * in one version.
 *
 * @param read the version that the job reads
 */
record RowChange(SqlTable table, VersionMark read, boolean updates) {
  private static final Column ADDRESS =
      Column.metadata(Scan.ADDRESS, DataTypes.BIGINT(), null, true);
  private static final List<Property<?>> NARROWING =
      List.of(
          Property.READ_VERSION,
          Property.READ_TAG,
          Property.READ_TIMESTAMP,
          Property.READ_COLUMNS,
          Property.READ_FILTER,
          Property.READ_LIMIT);

  static RowChange of(
      SqlTable table, @Nullable RowLevelModificationScanContext context, boolean updates) {
    TableOptions options = wholeTable(table);
    if (!(context instanceof ReadVersions versions)) {
      throw new ValidationException(
          "The statement also reads a table of another connector that tracks row changes. Copy that"
              + " to a Lance table first.");
    }
    return new RowChange(table, versions.pin(options), updates);
  }

  /** The table's properties, unless they show only a part of it. */
  static TableOptions wholeTable(SqlTable table) {
    TableOptions options = table.options();
    NARROWING.stream()
        .filter(options::isSet)
        .findFirst()
        .ifPresent(
            property -> {
              throw new ValidationException(
                  "The rows of "
                      + table
                      + " cannot be changed through a table with '"
                      + property.key()
                      + "'.");
            });
    return options;
  }

  Optional<List<Column>> requiredColumns() {
    return Optional.of(
        Stream.concat(
                table.definition().getResolvedSchema().getColumns().stream()
                    .filter(column -> updates && column.isPhysical()),
                Stream.of(ADDRESS))
            .toList());
  }

  /** A row is written anew as a whole, and nothing here would find another row with its new key. */
  void checkUpdateOf(List<Column> updated) {
    try (Snapshot version = read.open(new LanceTable(table.options()))) {
      List<String> missing =
          version.schema().getFields().stream()
              .filter(field -> !EmbeddedColumn.isDerived(field))
              .map(Field::getName)
              .filter(name -> table.columns().getFieldIndex(name) < 0)
              .toList();
      if (!missing.isEmpty()) {
        throw new ValidationException(
            "An UPDATE of "
                + table
                + " would erase the columns "
                + missing
                + ", which it does not declare.");
      }
      Schema schema = version.schema();
      for (Column column : updated) {
        String name = column.getName();
        if (EmbeddedColumn.named(schema, name).isPresent() || ChunkRule.governs(schema, name)) {
          throw new ValidationException(
              "An UPDATE cannot change '"
                  + name
                  + "', which "
                  + table
                  + " derives from its texts. Insert the row or document again.");
        }
      }
      updated.stream()
          .map(Column::getName)
          .filter(name -> table.key().contains(name) || PrimaryKey.of(version).contains(name))
          .findFirst()
          .ifPresent(
              name -> {
                throw new ValidationException(
                    "An UPDATE cannot change '"
                        + name
                        + "', which is part of the primary key of "
                        + table
                        + ". Insert the new rows, and delete the old.");
              });
    }
  }

  DataStreamSink<?> addTo(DataStream<RowData> rows) {
    TableOptions options = table.options();
    VersionMark version = read;
    String id = UUID.randomUUID().toString();
    return StatementCommit.addTo(
        rows,
        new StatementWriter(
            new SinkSpec(updates ? table.columns() : RowType.of(), List.of(), options, false),
            false),
        (files, removed) -> RowStatements.change(options, id, version, removed, files));
  }
}
