package io.lancetier.flink.internal.write;

import io.lancetier.flink.internal.TableMetrics;
import io.lancetier.lake.config.SinkTables;
import io.lancetier.lake.config.TableOptions;
import io.lancetier.lake.ingest.BadRows;
import io.lancetier.lake.ingest.TableWriter;
import io.lancetier.lake.ingest.WriteBudget;
import io.lancetier.lake.ingest.WriteResult;
import io.lancetier.lake.write.BadRowException;
import io.lancetier.lake.write.TableTarget;
import io.lancetier.lake.write.WriterOutput;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.UnaryOperator;
import org.apache.flink.api.connector.sink2.WriterInitContext;
import org.apache.flink.metrics.MetricGroup;
import org.apache.flink.metrics.groups.SinkWriterMetricGroup;
import org.apache.flink.table.data.RowData;

/**
 * One subtask's writer for each table, with what they share: one {@link WriteBudget}, and one file
 * of dead letters.
 */
public final class SubtaskTables implements AutoCloseable {
  private final SinkTables tables;
  private final SinkWriterMetricGroup standard;
  private final MetricGroup lance;
  private final int index;
  private final WriteBudget budget;
  private final BadRows badRows = new BadRows();
  private final Map<String, WriterMetrics> metrics = new HashMap<>();
  private final List<TableWriter<RowData>> writers = new ArrayList<>();

  SubtaskTables(SinkTables tables, WriterInitContext context) {
    this.tables = tables;
    this.standard = context.metricGroup();
    this.lance = standard.addGroup("lance");
    this.index = context.getTaskInfo().getIndexOfThisSubtask();
    this.budget = new WriteBudget(tables.shared());
    metrics.put(SinkTables.OWN, new WriterMetrics(standard, lance, tables.uri()).withSendTime());
  }

  WriterMetrics metricsOf(String table) {
    return metrics.computeIfAbsent(
        table,
        id ->
            new WriterMetrics(
                standard, TableMetrics.groupOf(lance, id), tables.byId(id).location().uri()));
  }

  /** Adds the writer of the table with this id. */
  TableWriter<RowData> open(String table, Function<Set<String>, TableTarget> targets) {
    TableOptions options = tables.byId(table);
    Consumer<String> warnings = metricsOf(table).warnings();
    UnaryOperator<TableTarget> checked =
        target -> {
          options.ignoredFormat(target.format()).ifPresent(warnings);
          return target;
        };
    TableWriter<RowData> writer =
        new TableWriter<>(
            new TableWriter.Place(table, index, targets.andThen(checked)),
            budget,
            metricsOf(table),
            rejects(table, options, options.location().uri()));
    metricsOf(table).watchBuffer(writer::bufferedBytes);
    writers.add(writer);
    return writer;
  }

  /** Takes note of an element that names no table. */
  void reject(BadRowException bad) {
    rejects(SinkTables.OWN, tables.shared(), tables.uri()).reject(() -> "null", "", bad);
  }

  private TableWriter.Rejects rejects(String table, TableOptions options, String address) {
    WriterMetrics counters = metricsOf(table);
    TableWriter.Rejects action = badRows.of(options, address);
    return (row, kind, bad) -> {
      counters.badRow();
      action.reject(row, kind, bad);
    };
  }

  /** Finishes all files, side by side. */
  List<WriteResult> finish() {
    long start = System.nanoTime();
    writers.forEach(TableWriter::startFinishing);
    List<WriteResult> results = new ArrayList<>();
    writers.forEach(writer -> results.addAll(writer.takeResults()));
    WriterOutput letters = badRows.finish(index);
    if (letters.changesRows()) {
      results.add(
          new WriteResult(
              SinkTables.idOfDeadLetters(tables.shared().deadLetterPath().orElseThrow()),
              List.of(),
              letters));
    }
    metricsOf(SinkTables.OWN).sent(Duration.ofNanos(System.nanoTime() - start));
    return results;
  }

  @Override
  public void close() {
    writers.forEach(TableWriter::close);
    badRows.close();
  }
}
