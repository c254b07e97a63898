package io.lancetier.flink.internal.commit;

import io.lancetier.flink.internal.TableMetrics;
import io.lancetier.lake.commit.CommitListener;
import io.lancetier.lake.commit.TableCommits;
import io.lancetier.lake.config.TableOptions;
import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import org.apache.flink.metrics.Counter;
import org.apache.flink.metrics.Gauge;
import org.apache.flink.metrics.MetricGroup;
import org.apache.flink.metrics.groups.SinkCommitterMetricGroup;
import org.jspecify.annotations.Nullable;

/** The committer's metrics. Their names are public. */
final class CommitMetrics implements CommitListener {

  private final SinkCommitterMetricGroup standard;
  private final Counter rows;
  private final Counter fragments;
  private final Counter deletedRows;
  private final Counter retries;
  private final Counter unresolved;
  private final Consumer<String> warnings;
  private volatile String waitingFor = "";
  private volatile long durationMillis;
  private volatile long lastCommitNanos = System.nanoTime();
  private volatile @Nullable TableCommits watched;

  CommitMetrics(SinkCommitterMetricGroup standard, MetricGroup own, TableOptions table) {
    this.standard = standard;
    MetricGroup group = TableMetrics.of(own, table.location().uri());
    rows = group.counter("committedRows");
    fragments = group.counter("committedFragments");
    deletedRows = group.counter("deletedRows");
    retries = group.counter("commitRetries");
    unresolved = group.counter("unresolvedValues");
    warnings = TableMetrics.warnings(group);
    group.gauge(
        "lookupFileBytes",
        (Gauge<Long>) () -> Optional.ofNullable(watched).map(TableCommits::lookupBytes).orElse(0L));
    group.gauge(TableMetrics.WAITING, (Gauge<String>) () -> waitingFor);
    group.gauge(
        "commitLagSeconds",
        (Gauge<Long>)
            () ->
                Optional.ofNullable(watched).map(commits -> commits.lag().toSeconds()).orElse(0L));
    group.gauge("commitDurationMillis", (Gauge<Long>) () -> durationMillis);
    group.gauge(
        "secondsSinceLastCommit",
        (Gauge<Long>) () -> TimeUnit.NANOSECONDS.toSeconds(System.nanoTime() - lastCommitNanos));
  }

  /** The standard counters are shared by tables that commit side by side. */
  private void count(Counter shared, int commits) {
    synchronized (standard) {
      shared.inc(commits);
    }
  }

  void watch(TableCommits commits) {
    watched = commits;
  }

  @Override
  public void unresolved(long values) {
    unresolved.inc(values);
    warnings.accept(
        "Values that were marked as unchanged had no earlier row in the table, and are null. The"
            + " metric unresolvedValues counts them.");
  }

  @Override
  public void committed(int commits, long newRows, int newFragments, long deleted, Duration took) {
    count(standard.getNumCommittablesTotalCounter(), commits);
    count(standard.getNumCommittablesSuccessCounter(), commits);
    rows.inc(newRows);
    fragments.inc(newFragments);
    deletedRows.inc(deleted);
    durationMillis = took.toMillis();
    lastCommitNanos = System.nanoTime();
  }

  @Override
  public void alreadyCommitted() {
    count(standard.getNumCommittablesTotalCounter(), 1);
    count(standard.getNumCommittablesAlreadyCommittedCounter(), 1);
  }

  @Override
  public void retried() {
    count(standard.getNumCommittablesRetryCounter(), 1);
    retries.inc();
  }

  @Override
  public void waiting(String reason) {
    waitingFor = reason;
  }
}
