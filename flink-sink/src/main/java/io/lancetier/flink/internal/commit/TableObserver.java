package io.lancetier.flink.internal.commit;

import io.lancetier.flink.internal.TableMetrics;
import io.lancetier.lake.commit.CommitListener;
import io.lancetier.lake.commit.SinkCommits;
import io.lancetier.lake.commit.TableCommits;
import io.lancetier.lake.config.SinkTables;
import io.lancetier.lake.config.TableOptions;
import java.util.Map;
import java.util.Optional;
import java.util.Queue;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.function.BiConsumer;
import org.apache.flink.metrics.Gauge;
import org.apache.flink.metrics.MetricGroup;
import org.apache.flink.metrics.groups.OperatorMetricGroup;
import org.apache.flink.metrics.groups.SinkCommitterMetricGroup;
import org.apache.flink.runtime.metrics.groups.InternalSinkCommitterMetricGroup;

/** Gives each table of a committer its metrics, and passes it on once it is open. */
final class TableObserver implements SinkCommits.Observer {
  private final SinkTables sink;
  private final SinkCommitterMetricGroup standard;
  private final MetricGroup lance;
  private final BiConsumer<String, TableCommits> next;
  private final Map<String, CommitMetrics> metrics = new ConcurrentHashMap<>();
  private final Queue<TableCommits> tables = new ConcurrentLinkedQueue<>();

  TableObserver(
      SinkTables sink, OperatorMetricGroup operator, BiConsumer<String, TableCommits> next) {
    this.sink = sink;
    this.standard = InternalSinkCommitterMetricGroup.wrap(operator);
    this.lance = operator.addGroup("lance");
    this.next = next;
    standard.setCurrentPendingCommittablesGauge(
        () -> tables.stream().mapToInt(TableCommits::pendingCommits).sum());
    lance.gauge("tables", (Gauge<Integer>) metrics::size);
  }

  /** The counts of a sink of one table are those of that table, so its dead letters have none. */
  @Override
  public CommitListener listenerFor(String table, TableOptions options) {
    return SinkTables.isDeadLetters(table) && sink.declared().contains(SinkTables.OWN)
        ? CommitListener.NONE
        : metrics.computeIfAbsent(
            table, id -> new CommitMetrics(standard, TableMetrics.groupOf(lance, id), options));
  }

  @Override
  public void opened(String table, TableCommits commits) {
    Optional.ofNullable(metrics.get(table)).ifPresent(own -> own.watch(commits));
    tables.add(commits);
    next.accept(table, commits);
  }
}
