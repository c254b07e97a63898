package io.lancetier.flink.internal.sql;

import io.lancetier.engine.filter.Condition;
import io.lancetier.engine.table.LanceTable;
import io.lancetier.engine.table.Snapshot;
import io.lancetier.flink.LanceSink;
import io.lancetier.flink.LanceSinkBuilder;
import io.lancetier.flink.RowMapper;
import io.lancetier.flink.internal.compat.table.TableSinkBase;
import io.lancetier.flink.internal.convert.ArrowTypes;
import io.lancetier.flink.internal.convert.PartialRow;
import io.lancetier.flink.internal.read.FlinkTypes;
import io.lancetier.flink.internal.read.StoredTable;
import io.lancetier.lake.commit.RowStatements;
import io.lancetier.lake.config.Property;
import io.lancetier.lake.config.TableOptions;
import io.lancetier.lake.metadata.PrimaryKey;
import io.lancetier.lake.read.Selection;
import io.lancetier.lake.schema.MissingColumns;
import java.util.BitSet;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.datastream.DataStreamSink;
import org.apache.flink.table.api.DataTypes;
import org.apache.flink.table.api.ValidationException;
import org.apache.flink.table.catalog.Column;
import org.apache.flink.table.catalog.ObjectIdentifier;
import org.apache.flink.table.connector.ChangelogMode;
import org.apache.flink.table.connector.ProviderContext;
import org.apache.flink.table.connector.RowLevelModificationScanContext;
import org.apache.flink.table.connector.sink.DataStreamSinkProvider;
import org.apache.flink.table.connector.sink.DynamicTableSink;
import org.apache.flink.table.connector.sink.abilities.SupportsDeletePushDown;
import org.apache.flink.table.connector.sink.abilities.SupportsOverwrite;
import org.apache.flink.table.connector.sink.abilities.SupportsRowLevelDelete;
import org.apache.flink.table.connector.sink.abilities.SupportsRowLevelUpdate;
import org.apache.flink.table.connector.sink.abilities.SupportsTruncate;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.expressions.ResolvedExpression;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.types.RowKind;
import org.jspecify.annotations.Nullable;

/**
 * Plans an INSERT with the same builder that the DataStream API uses, and the other statements that
 * write.
 */
final class LanceTableSink
    implements TableSinkBase,
        SupportsOverwrite,
        SupportsTruncate,
        SupportsDeletePushDown,
        SupportsRowLevelDelete,
        SupportsRowLevelUpdate {

  private final SqlTable table;
  private final ObjectIdentifier name;
  private final @Nullable Creation creation;
  private ReplaceStatements.Intent intent;
  private List<Condition> deleteConditions = List.of();
  private @Nullable RowChange change;

  /** Stays false under a compiled plan, for which the planner does not ask again. */
  private boolean insertOnly;

  /** {@code creation} is set if the statement also makes the table. */
  LanceTableSink(SqlTable table, ReplaceStatements.Intent intent, @Nullable Creation creation) {
    this.intent = intent;
    this.table = table;
    this.name = table.name();
    this.creation = creation;
  }

  @Override
  public ChangelogMode getChangelogMode(ChangelogMode requested) {
    insertOnly = requested.containsOnly(RowKind.INSERT);
    if (insertOnly) {
      // As an upsert sink, it would make Flink 2.3 ask for ON CONFLICT after every plain INSERT.
      return requested;
    }
    if (key().isEmpty()) {
      throw new ValidationException(
          "The query updates or deletes rows, and the Lance table "
              + name
              + " has no primary key to apply that by. Declare PRIMARY KEY (...) NOT ENFORCED.");
    }

    SqlOptions.refuseRetract(table);
    // Only for an upsert sink does Flink put changes back in order that a shuffle has mixed up.
    return ChangelogMode.upsert();
  }

  @Override
  public SinkRuntimeProvider getSinkRuntimeProvider(Context context) {
    RowChange rowChange = change;
    if (rowChange != null) {
      return provider(rowChange::addTo);
    }
    if (creation != null && context.isBounded()) {
      return provider(creation::addTo);
    }
    // A streaming CREATE TABLE AS is also how its job is restored.
    if (intent == ReplaceStatements.Intent.UNCLEAR
        || (intent == ReplaceStatements.Intent.CREATE && context.isBounded())) {
      refuseExistingRows();
    }

    boolean upserts = !insertOnly && !context.isBounded() && !key().isEmpty();
    RowType columns = table.columns();
    Map<String, String> properties = table.properties();
    // The builder lets a later spelling replace an earlier one, which in a table's options is a
    // mistake.
    TableOptions checked = TableOptions.parse(properties);
    List<String> key = keyInForce(context, checked);
    BitSet unlisted = unlistedColumns(context, columns, key, checked);
    RowMapper<RowData> mapper =
        unlisted.isEmpty() ? row -> row : row -> new PartialRow(row, unlisted, null);
    LanceSinkBuilder<RowData> builder =
        LanceSink.forType(DataTypes.of(columns), mapper)
            .options(properties)
            .primaryKey(key.toArray(String[]::new));

    return new DataStreamSinkProvider() {
      @Override
      public DataStreamSink<?> consumeDataStream(
          ProviderContext provider, DataStream<RowData> rows) {
        boolean replaces =
            intent == ReplaceStatements.Intent.REPLACE
                || (creation != null && creation.prepareForSink(rows));
        LanceSink<RowData> sink =
            (replaces ? builder.option(Property.WRITE_MODE.key(), "overwrite") : builder).build();
        String uid = provider.generateUid("lance").orElse(name.asSummaryString());
        DataStream<RowData> changes =
            upserts ? new UpsertInput(columns, key(), uid).mend(rows) : rows;
        DataStreamSink<RowData> added = changes.sinkTo(sink).name(name.getObjectName());
        added.getTransformation().setParallelism(rows.getParallelism(), false);
        return added;
      }
    };
  }

  /** Adding to a table without rows is the same as replacing them. */
  private void refuseExistingRows() {
    TableOptions options = table.options();
    if (options.isSet(Property.WRITE_MODE)) {
      return;
    }
    LanceTable stored = new LanceTable(options);
    try (Snapshot latest = stored.retry(stored::find).orElse(null)) {
      if (latest != null && latest.countRows() > 0) {
        throw ReplaceStatements.refusal(table, intent);
      }
    }
  }

  private static DataStreamSinkProvider provider(
      Function<DataStream<RowData>, DataStreamSink<?>> topology) {
    return new DataStreamSinkProvider() {
      @Override
      public DataStreamSink<?> consumeDataStream(
          ProviderContext provider, DataStream<RowData> rows) {
        return topology.apply(rows);
      }
    };
  }

  @Override
  public void executeTruncation() {
    RowStatements.delete(new Selection(RowChange.wholeTable(table), List.of(), List.of()));
  }

  @Override
  public boolean applyDeleteFilters(List<ResolvedExpression> filters) {
    FilterPushDown.Split split =
        new FilterPushDown(
                FlinkTypes.comparable(
                    table.columns(), StoredTable.of(RowChange.wholeTable(table)).filterable()))
            .split(List.of(), filters);
    deleteConditions = split.conditions();
    // Otherwise a job runs, in which Flink has the strings as they were written.
    return split.remaining().isEmpty() && new TrimmedLists(filters).isEmpty();
  }

  @Override
  public Optional<Long> executeDeletion() {
    return Optional.of(
        RowStatements.delete(new Selection(table.options(), List.of(), deleteConditions)));
  }

  @Override
  public RowLevelDeleteInfo applyRowLevelDelete(@Nullable RowLevelModificationScanContext context) {
    RowChange delete = RowChange.of(table, context, false);
    change = delete;
    return new RowLevelDeleteInfo() {
      @Override
      public Optional<List<Column>> requiredColumns() {
        return delete.requiredColumns();
      }
    };
  }

  @Override
  public RowLevelUpdateInfo applyRowLevelUpdate(
      List<Column> updated, @Nullable RowLevelModificationScanContext context) {
    RowChange update = RowChange.of(table, context, true);
    update.checkUpdateOf(updated);
    change = update;
    return new RowLevelUpdateInfo() {
      @Override
      public Optional<List<Column>> requiredColumns() {
        return update.requiredColumns();
      }
    };
  }

  @Override
  public boolean usesTargetColumns() {
    return table.options().keepsMissingColumns();
  }

  /**
   * The sink adopts the table's key by itself, but a column list must then be known to keep the
   * other columns. So only such an INSERT looks at the table while it is planned.
   */
  @SuppressWarnings("deprecation") // The newer way is not in Flink 1.20.
  private List<String> keyInForce(Context context, TableOptions options) {
    int listed = context.getTargetColumns().map(columns -> columns.length).orElse(0);
    if (!key().isEmpty() || listed == 0 || creation != null || !options.keepsMissingColumns()) {
      return key();
    }
    LanceTable stored = new LanceTable(options);
    try (Snapshot latest = stored.retry(stored::find).orElse(null)) {
      List<String> key = latest == null ? List.of() : PrimaryKey.of(latest);
      PrimaryKey.requireColumns(stored, key, table.columns().getFieldNames());
      return key;
    }
  }

  /** The columns that keep their values, because the INSERT has a list of columns without them. */
  @SuppressWarnings("deprecation") // The newer way is not in Flink 1.20.
  private BitSet unlistedColumns(
      Context context, RowType columns, List<String> key, TableOptions checked) {
    int[][] listed = context.getTargetColumns().orElse(new int[0][]);
    BitSet unlisted = new BitSet();
    if (listed.length == 0 || key.isEmpty()) {
      return unlisted;
    }
    // The list counts computed and metadata columns too.
    List<String> all = table.definition().getResolvedSchema().getColumnNames();
    Set<String> carried = new HashSet<>(key);
    for (int[] path : listed) {
      if (path.length > 1 && checked.keepsMissingColumns()) {
        throw new ValidationException(
            "'missing_columns' = keep keeps whole columns, and this INSERT lists only some fields"
                + " of '"
                + all.get(path[0])
                + "'. List that column itself.");
      }
      carried.add(all.get(path[0]));
    }
    MissingColumns.check(ArrowTypes.schemaOf(columns, checked.vectorSizes()), carried, checked);
    for (int i = 0; i < columns.getFieldCount() && checked.keepsMissingColumns(); i++) {
      unlisted.set(i, !carried.contains(columns.getFieldNames().get(i)));
    }
    return unlisted;
  }

  private List<String> key() {
    return table.key();
  }

  @Override
  public void applyOverwrite(boolean requested) {
    intent = requested ? ReplaceStatements.Intent.REPLACE : intent;
  }

  @Override
  public DynamicTableSink copy() {
    LanceTableSink copy = new LanceTableSink(table, intent, creation);
    copy.deleteConditions = deleteConditions;
    copy.change = change;
    copy.insertOnly = insertOnly;
    return copy;
  }

  @Override
  public String asSummaryString() {
    return "Lance";
  }
}
