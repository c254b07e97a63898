package io.lancetier.flink.internal.sql;

import io.lancetier.engine.filter.Condition;
import io.lancetier.engine.table.Batches;
import io.lancetier.engine.table.Scan;
import io.lancetier.engine.table.Snapshot;
import io.lancetier.flink.LanceSource;
import io.lancetier.flink.internal.compat.table.TableSourceBase;
import io.lancetier.flink.internal.query.BatchedLookup;
import io.lancetier.flink.internal.query.NearestRows;
import io.lancetier.flink.internal.query.WholeTable;
import io.lancetier.flink.internal.read.FlinkTypes;
import io.lancetier.flink.internal.read.SourceSpec;
import io.lancetier.flink.internal.read.StoredTable;
import io.lancetier.lake.config.Property;
import io.lancetier.lake.config.TableOptions;
import io.lancetier.lake.read.Selection;
import io.lancetier.lake.read.VersionMark;
import io.lancetier.lake.read.Versions;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;
import org.apache.commons.lang3.Strings;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.ReadableConfig;
import org.apache.flink.table.api.DataTypes;
import org.apache.flink.table.api.ValidationException;
import org.apache.flink.table.connector.ChangelogMode;
import org.apache.flink.table.connector.RowLevelModificationScanContext;
import org.apache.flink.table.connector.source.DynamicTableSource;
import org.apache.flink.table.connector.source.InputFormatProvider;
import org.apache.flink.table.connector.source.LookupTableSource;
import org.apache.flink.table.connector.source.ScanTableSource;
import org.apache.flink.table.connector.source.SourceProvider;
import org.apache.flink.table.connector.source.abilities.SupportsAggregatePushDown;
import org.apache.flink.table.connector.source.abilities.SupportsLimitPushDown;
import org.apache.flink.table.connector.source.abilities.SupportsProjectionPushDown;
import org.apache.flink.table.connector.source.abilities.SupportsReadingMetadata;
import org.apache.flink.table.connector.source.abilities.SupportsRowLevelModificationScan;
import org.apache.flink.table.connector.source.abilities.SupportsStatisticReport;
import org.apache.flink.table.connector.source.lookup.AsyncLookupFunctionProvider;
import org.apache.flink.table.connector.source.lookup.FullCachingLookupProvider;
import org.apache.flink.table.connector.source.lookup.LookupOptions;
import org.apache.flink.table.connector.source.lookup.PartialCachingAsyncLookupProvider;
import org.apache.flink.table.connector.source.lookup.cache.DefaultLookupCache;
import org.apache.flink.table.connector.source.lookup.cache.trigger.PeriodicCacheReloadTrigger;
import org.apache.flink.table.connector.source.lookup.cache.trigger.TimedCacheReloadTrigger;
import org.apache.flink.table.expressions.AggregateExpression;
import org.apache.flink.table.expressions.ResolvedExpression;
import org.apache.flink.table.plan.stats.TableStats;
import org.apache.flink.table.types.DataType;
import org.apache.flink.table.types.logical.BigIntType;
import org.apache.flink.table.types.logical.RowType;
import org.jspecify.annotations.Nullable;

/** Plans a scan, a lookup or a vector search, with what the planner has pushed down. */
class LanceTableSource
    implements TableSourceBase,
        ScanTableSource,
        LookupTableSource,
        SupportsProjectionPushDown,
        SupportsLimitPushDown,
        SupportsAggregatePushDown,
        SupportsStatisticReport,
        SupportsReadingMetadata,
        SupportsRowLevelModificationScan {
  private final SqlTable table;
  private @Nullable StoredTable stored;
  private RowType columns;
  private List<Condition> conditions = List.of();
  private long limit = -1;
  private boolean addresses;
  private boolean counts;
  private boolean changesRows;
  private @Nullable VersionMark pinned;

  LanceTableSource(SqlTable table) {
    this.table = table;
    this.columns = table.columns();
  }

  private StoredTable stored() {
    stored = stored != null ? stored : StoredTable.of(table.options());
    return stored;
  }

  private Set<String> comparable() {
    Set<String> names =
        new HashSet<>(FlinkTypes.comparable(table.columns(), stored().filterable()));
    table.options().readColumns().ifPresent(names::retainAll);
    return names;
  }

  private SourceSpec spec(TableOptions options) {
    if (counts) {
      return SourceSpec.of(options, columns, List.of(), List.of()).counting();
    }
    FlinkTypes.check(columns, stored().columns(), options.location());
    RowType type =
        !addresses
            ? columns
            : new RowType(
                false,
                Stream.concat(
                        columns.getFields().stream(),
                        Stream.of(new RowType.RowField(Scan.ADDRESS, new BigIntType())))
                    .toList());
    SourceSpec spec =
        SourceSpec.of(options, type, table.key(), conditions).withInferredTypes(table.inCatalog());
    spec = limit < 0 ? spec : spec.limitedTo(limit);
    return pinned == null ? spec : spec.at(pinned);
  }

  @Override
  public ChangelogMode getChangelogMode() {
    return table.options().followsChanges() ? ChangelogMode.all() : ChangelogMode.insertOnly();
  }

  @Override
  public ScanRuntimeProvider getScanRuntimeProvider(ScanContext context) {
    return SourceProvider.of(
        new LanceSource(spec(table.options())),
        Configuration.fromMap(table.given()).get(SqlOptions.SCAN_PARALLELISM));
  }

  @Override
  public LookupRuntimeProvider getLookupRuntimeProvider(LookupContext context) {
    SourceSpec spec = spec(table.options());
    ReadableConfig config = Configuration.fromMap(table.given());
    if (Stream.of(context.getKeys())
        .anyMatch(path -> path.length > 1 || !columns.getTypeAt(path[0]).getChildren().isEmpty())) {
      throw new ValidationException(
          "A lookup in " + table + " needs keys that are whole columns of single values.");
    }
    BatchedLookup lookup =
        new BatchedLookup(
            spec, Stream.of(context.getKeys()).mapToInt(path -> path[0]).toArray(), comparable());
    return switch (config.get(LookupOptions.CACHE_TYPE)) {
      case NONE -> AsyncLookupFunctionProvider.of(lookup);
      case PARTIAL ->
          PartialCachingAsyncLookupProvider.of(lookup, DefaultLookupCache.fromConfig(config));
      case FULL ->
          FullCachingLookupProvider.of(
              InputFormatProvider.of(new WholeTable(spec)),
              config.get(LookupOptions.FULL_CACHE_RELOAD_STRATEGY)
                      == LookupOptions.ReloadStrategy.TIMED
                  ? TimedCacheReloadTrigger.fromConfig(config)
                  : PeriodicCacheReloadTrigger.fromConfig(config));
    };
  }

  @Override
  public NearestRows nearestRows(int position, Map<String, String> options) {
    Map<String, String> settings = new HashMap<>();
    options.forEach(
        (key, value) ->
            settings.put(
                key.equals("filter")
                    ? Property.READ_FILTER.key()
                    : "vector." + Strings.CS.removeStart(key, "vector."),
                value));
    return new NearestRows(spec(table.options().with(settings)), position, stored().filterable());
  }

  @Override
  public boolean supportsNestedProjection() {
    return false;
  }

  @Override
  public void applyProjection(int[][] paths, DataType produced) {
    List<RowType.RowField> all = table.columns().getFields();
    columns = new RowType(false, Stream.of(paths).map(path -> all.get(path[0])).toList());
  }

  /** Takes those of the filters that the engine can evaluate. */
  final FilterPushDown.Split take(List<ResolvedExpression> filters) {
    TrimmedLists lists = new TrimmedLists(filters);
    if (changesRows) {
      lists.refuseAny(table);
    } else {
      lists.refuseSuspects(table, comparable(), this::hasRow);
    }
    FilterPushDown.Split split =
        new FilterPushDown(limit >= 0 ? Set.of() : comparable()).split(conditions, filters);
    conditions = split.conditions();
    return split;
  }

  private boolean hasRow(Condition condition) {
    Selection selection = new Selection(table.options(), List.of(), List.of(condition));
    try (Snapshot version = Versions.open(table.options());
        Batches rows = version.scan(selection.scan(version.schema()).limit(1))) {
      while (rows.next()) {
        if (rows.batch().getRowCount() > 0) {
          return true;
        }
      }
      return false;
    }
  }

  @Override
  public void applyLimit(long rows) {
    limit = table.options().followsChanges() ? -1 : rows;
  }

  /** Takes COUNT(*) of the whole table, which the manifest knows. */
  @Override
  public boolean applyAggregates(
      List<int[]> groups, List<AggregateExpression> aggregates, DataType produced) {
    counts =
        conditions.isEmpty()
            && limit < 0
            && Stream.of(Property.READ_FILTER, Property.READ_LIMIT)
                .noneMatch(table.options()::isSet)
            && groups.stream().allMatch(group -> group.length == 0)
            && aggregates.stream()
                .allMatch(
                    aggregate ->
                        aggregate
                            .getFunctionDefinition()
                            .getClass()
                            .getSimpleName()
                            .equals("Count1AggFunction"));
    columns = counts ? (RowType) produced.getLogicalType() : columns;
    return counts;
  }

  @Override
  public TableStats reportStatistics() {
    return counts || table.options().followsChanges()
        ? TableStats.UNKNOWN
        : new TableStats(stored().rows());
  }

  @Override
  public Map<String, DataType> listReadableMetadata() {
    return table.options().followsChanges() ? Map.of() : Map.of(Scan.ADDRESS, DataTypes.BIGINT());
  }

  @Override
  public void applyReadableMetadata(List<String> keys, DataType produced) {
    addresses = !keys.isEmpty();
  }

  @Override
  public RowLevelModificationScanContext applyRowLevelModificationScan(
      RowLevelModificationType type, @Nullable RowLevelModificationScanContext previous) {
    ReadVersions versions =
        previous instanceof ReadVersions known ? known : new ReadVersions(new HashMap<>());
    changesRows = true;
    pinned = Versions.isPinned(table.options()) ? null : versions.pin(table.options());
    return versions;
  }

  /** A source of the same class, with nothing pushed down. */
  LanceTableSource fresh(SqlTable of) {
    return new LanceTableSource(of);
  }

  @Override
  public DynamicTableSource copy() {
    LanceTableSource copy = fresh(table);
    copy.changesRows = changesRows;
    copy.stored = stored;
    copy.columns = columns;
    copy.conditions = conditions;
    copy.limit = limit;
    copy.addresses = addresses;
    copy.counts = counts;
    copy.pinned = pinned;
    return copy;
  }

  @Override
  public String asSummaryString() {
    return "Lance";
  }
}
