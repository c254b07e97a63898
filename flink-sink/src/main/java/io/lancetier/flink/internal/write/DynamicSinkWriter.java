package io.lancetier.flink.internal.write;

import io.lancetier.engine.LakeException;
import io.lancetier.engine.Parallel;
import io.lancetier.flink.DynamicRow;
import io.lancetier.flink.DynamicRowMapper;
import io.lancetier.flink.internal.TableMetrics;
import io.lancetier.flink.internal.convert.RowJson;
import io.lancetier.flink.internal.convert.SpecialRows;
import io.lancetier.lake.commit.DynamicResult;
import io.lancetier.lake.config.TableName;
import io.lancetier.lake.config.TableOptions;
import io.lancetier.lake.config.Warehouse;
import io.lancetier.lake.ingest.BadRows;
import io.lancetier.lake.ingest.WriteBudget;
import io.lancetier.lake.write.BadRowException;
import io.lancetier.lake.write.WriterOutput;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import org.apache.flink.api.connector.sink2.CommittingSinkWriter;
import org.apache.flink.api.connector.sink2.WriterInitContext;
import org.apache.flink.metrics.MetricGroup;
import org.apache.flink.metrics.groups.SinkWriterMetricGroup;
import org.jspecify.annotations.Nullable;

/**
 * Writes one subtask's rows into the files of many tables, and reports the files at each barrier.
 * It has no state.
 *
 * <p>All tables share one {@link WriteBudget}.
 */
public final class DynamicSinkWriter<T> implements CommittingSinkWriter<T, String> {

  private static final int RECENT = 4096;

  private final Warehouse warehouse;
  private final DynamicRowMapper<T> mapper;
  private final boolean routed;
  private final SinkWriterMetricGroup standard;
  private final MetricGroup lance;
  private final WriterMetrics metrics;
  private final int index;
  private final WriteBudget budget;
  private final BadRows badRows = new BadRows();
  private final Map<TableName, TableWriter> tables = new LinkedHashMap<>();

  /** By the hash of a table, which spares most rows a look-up by name. */
  private final @Nullable TableWriter[] recent = new TableWriter[RECENT];

  /** Without {@code routed}, rows arrive in any writer, so keys and truncates are refused. */
  public DynamicSinkWriter(
      Warehouse warehouse, DynamicRowMapper<T> mapper, boolean routed, WriterInitContext context) {
    this.warehouse = warehouse;
    this.mapper = mapper;
    this.routed = routed;
    this.standard = context.metricGroup();
    this.lance = standard.addGroup("lance");
    this.metrics = new WriterMetrics(standard, lance, warehouse.uri()).withSendTime();
    this.index = context.getTaskInfo().getIndexOfThisSubtask();
    this.budget = new WriteBudget(warehouse.shared());
  }

  @Override
  public void write(T element, Context context) {
    DynamicRow change;
    TableWriter table;
    try {
      change = mapper.map(element);
      table = writerOf(change);
    } catch (BadRowException e) {
      metrics.badRow();
      badRows.reject(warehouse.shared(), warehouse.uri(), () -> "null", "", e);
      return;
    }
    if (!routed
        && (!change.table().primaryKey().isEmpty() || SpecialRows.isTruncate(change.row()))) {
      throw new LakeException(
          "The sink for "
              + warehouse
              + " was built with insertsOnly(), and "
              + change.table()
              + " has a primary key or is truncated. Build it without.");
    }
    long before = table.openBytes();
    table.write(change.table(), change.row());
    budget.grew(table.openBytes() - before);
  }

  private TableWriter writerOf(DynamicRow change) {
    int slot = change.table().hashCode() & (RECENT - 1);
    TableWriter table = recent[slot];
    if (table == null || !table.wasLast(change.table())) {
      table = writerByName(change);
      recent[slot] = table;
    }
    return table;
  }

  private TableWriter writerByName(DynamicRow change) {
    TableName name = change.table().name();
    TableWriter table = tables.get(name);
    if (table == null) {
      name.problem()
          .ifPresent(
              problem -> {
                throw change.row() instanceof SpecialRows.Unreadable unreadable
                    ? unreadable.cause()
                    : new BadRowException(
                        "",
                        problem + ", unlike '" + name + "'",
                        SpecialRows.isTruncate(change.row())
                            ? null
                            : RowJson.of(change.row(), change.table().rowType()));
              });
      warehouse.requireRoomFor(name, tables.size() + 1L);
      TableOptions options = warehouse.table(name);
      WriterMetrics own =
          new WriterMetrics(
              standard, TableMetrics.groupOf(lance, name.id()), options.location().uri());
      table =
          new TableWriter(
              new TableSchemas(warehouse, name, budget.encoders(), own.warnings()),
              options,
              index,
              own,
              badRows,
              budget.finishers());
      tables.put(name, table);
      budget.members().add(table);
    }
    return table;
  }

  /** Flink calls {@link #prepareCommit} next, which does the work. */
  @Override
  public void flush(boolean endOfInput) {}

  @Override
  public Collection<String> prepareCommit() {
    long start = System.nanoTime();
    Parallel.await(
        CompletableFuture.allOf(
            tables.values().stream()
                .map(TableWriter::endFile)
                .toArray(CompletableFuture<?>[]::new)));

    List<DynamicResult> results = new ArrayList<>();
    tables.values().forEach(table -> results.addAll(table.takeResults()));
    WriterOutput letters = badRows.finish(index);
    if (letters.changesRows()) {
      results.add(
          new DynamicResult(
              Warehouse.idOfDeadLetters(warehouse.shared().deadLetterPath().orElseThrow()),
              List.of(),
              letters));
    }
    metrics.sent(Duration.ofNanos(System.nanoTime() - start));
    return results.stream().map(DynamicResult.JSON::write).toList();
  }

  @Override
  public void close() {
    tables.values().forEach(TableWriter::close);
    badRows.close();
  }
}
