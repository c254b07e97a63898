package io.lancetier.flink.internal.sql;

import io.lancetier.flink.LanceSink;
import io.lancetier.flink.LanceSinkBuilder;
import io.lancetier.lake.config.Property;
import io.lancetier.lake.config.TableOptions;
import java.util.List;
import java.util.Map;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.datastream.DataStreamSink;
import org.apache.flink.table.api.ValidationException;
import org.apache.flink.table.catalog.ObjectIdentifier;
import org.apache.flink.table.catalog.ResolvedCatalogTable;
import org.apache.flink.table.catalog.UniqueConstraint;
import org.apache.flink.table.connector.ChangelogMode;
import org.apache.flink.table.connector.ProviderContext;
import org.apache.flink.table.connector.sink.DataStreamSinkProvider;
import org.apache.flink.table.connector.sink.DynamicTableSink;
import org.apache.flink.table.connector.sink.abilities.SupportsOverwrite;
import org.apache.flink.table.data.RowData;
import org.apache.flink.types.RowKind;

/** Plans an INSERT with the same builder that the DataStream API uses. */
final class LanceTableSink implements DynamicTableSink, SupportsOverwrite {
  private final ResolvedCatalogTable table;
  private final ObjectIdentifier name;
  private final Map<String, String> options;
  private boolean overwrite;

  LanceTableSink(ResolvedCatalogTable table, ObjectIdentifier name, Map<String, String> options) {
    this.table = table;
    this.name = name;
    this.options = options;
  }

  @Override
  public ChangelogMode getChangelogMode(ChangelogMode requested) {
    if (requested.containsOnly(RowKind.INSERT)) {
      return requested;
    }
    if (key().isEmpty()) {
      throw new ValidationException(
          "The query updates or deletes rows, and the Lance table "
              + name
              + " has no primary key to apply that by. Declare PRIMARY KEY (...) NOT ENFORCED.");
    }
    // Without the first half of an update, one that changes the key would leave the old row.
    return ChangelogMode.all();
  }

  @Override
  public SinkRuntimeProvider getSinkRuntimeProvider(Context context) {
    Map<String, String> properties =
        TableOptions.withTableName(options, name.getDatabaseName(), name.getObjectName());
    // The builder lets a later spelling replace an earlier one, which in a table's options is a
    // mistake.
    TableOptions.parse(properties);
    LanceSinkBuilder<RowData> builder =
        LanceSink.forRowData(table.getResolvedSchema().toPhysicalRowDataType())
            .options(properties)
            .primaryKey(key().toArray(String[]::new));
    LanceSink<RowData> sink =
        (overwrite ? builder.option(Property.WRITE_MODE.key(), "overwrite") : builder).build();
    return new DataStreamSinkProvider() {
      @Override
      public DataStreamSink<?> consumeDataStream(
          ProviderContext provider, DataStream<RowData> rows) {
        DataStreamSink<RowData> added = rows.sinkTo(sink).name(name.getObjectName());
        added.getTransformation().setParallelism(rows.getParallelism(), false);
        return added;
      }
    };
  }

  private List<String> key() {
    return table
        .getResolvedSchema()
        .getPrimaryKey()
        .map(UniqueConstraint::getColumns)
        .orElse(List.of());
  }

  @Override
  public void applyOverwrite(boolean requested) {
    overwrite = requested;
  }

  @Override
  public DynamicTableSink copy() {
    LanceTableSink copy = new LanceTableSink(table, name, options);
    copy.overwrite = overwrite;
    return copy;
  }

  @Override
  public String asSummaryString() {
    return "Lance";
  }
}
