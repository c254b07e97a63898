package io.lancetier.flink.internal.maintain;

import static java.util.Objects.requireNonNull;

import io.lancetier.engine.table.LanceTable;
import io.lancetier.flink.internal.TableMetrics;
import io.lancetier.lake.admin.Storage;
import io.lancetier.lake.config.TableOptions;
import io.lancetier.lake.embed.VectorReport;
import io.lancetier.lake.maintenance.Maintainer;
import io.lancetier.lake.maintenance.MaintenanceScheduler;
import io.lancetier.lake.maintenance.TableReport;
import io.lancetier.lake.maintenance.cycle.RewriteMismatch;
import java.time.Duration;
import java.time.Instant;
import java.util.EnumMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.ToLongFunction;
import org.apache.flink.metrics.Counter;
import org.apache.flink.metrics.Gauge;
import org.apache.flink.metrics.MetricGroup;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * One table's maintenance metrics. Their names are public. The gauges show the table as of the last
 * cycle.
 */
final class MaintenanceMetrics implements MaintenanceScheduler.Listener {
  private static final Logger LOG = LoggerFactory.getLogger(MaintenanceMetrics.class);

  /**
   * Measuring storage reads many manifests, so it takes at most one part in this many of the time.
   */
  private static final int STORAGE_SHARE = 100;

  private final MetricGroup group;
  private final TableOptions options;
  private final TableMetrics.LastStep lastStep = new TableMetrics.LastStep();
  private final Counter bytesRewritten;
  private final Counter conflicts;
  private final Counter failures;
  private final Counter mismatches;
  private final Map<Remap, Counter> groups = new EnumMap<>(Remap.class);
  private final Set<String> indexes = new HashSet<>();
  private volatile @Nullable TableReport report;
  private final Map<String, VectorReport> vectors = new ConcurrentHashMap<>();
  private volatile long lastSuccess;
  private volatile @Nullable Storage storage;
  private Instant storageDue = Instant.MIN;

  MaintenanceMetrics(MetricGroup group, TableOptions options) {
    this.group = TableMetrics.of(group, options.location().uri());
    group.gauge("lastStep", lastStep);
    this.options = options;
    bytesRewritten = group.counter("bytesRewritten");
    conflicts = group.counter("maintenanceConflicts");
    failures = group.counter("maintenanceFailures");
    mismatches = group.counter("rewriteMismatches");
    groups.put(Remap.NONE, group.counter("groupsWithoutRemap"));
    groups.put(Remap.DEFERRED, group.counter("groupsDeferred"));
    groups.put(Remap.INLINE, group.counter("groupsRemappedInline"));
    group.gauge("lastSuccessfulCycleTime", (Gauge<Long>) () -> lastSuccess);
    group.gauge("rows", gauge(TableReport::rows));
    group.gauge("liveBytes", bytes(stored -> stored.liveData() + stored.indexes()));
    group.gauge("storedBytes", bytes(Storage::total));
    group.gauge("orphanBytes", bytes(Storage::orphans));
    group.gauge("fragments", gauge(TableReport::fragments));
    group.gauge("smallFragments", gauge(TableReport::smallFragments));
    group.gauge("reuseEntries", gauge(TableReport::reuseIndexEntries));
    group.gauge(
        "unmaintainedIndexes",
        gauge(table -> table.indexes().stream().filter(index -> !index.maintained()).count()));
    group.gauge("stepsInBackoff", gauge(table -> table.maintenance().backoff().size()));
  }

  private Gauge<Long> bytes(ToLongFunction<Storage> figure) {
    return () -> Optional.ofNullable(storage).map(figure::applyAsLong).orElse(0L);
  }

  private Gauge<Long> gauge(ToLongFunction<TableReport> figure) {
    return () -> Optional.ofNullable(report).map(figure::applyAsLong).orElse(0L);
  }

  @Override
  public void cycleEnded(Maintainer.Outcome outcome) {
    if (outcome == Maintainer.Outcome.NO_TABLE) {
      return;
    }
    TableReport latest =
        new LanceTable(options).withLatest(snapshot -> TableReport.of(snapshot, options, false));
    report = latest;
    latest.embeddings().forEach(this::vectors);
    if (outcome != Maintainer.Outcome.BUSY && outcome != Maintainer.Outcome.FAILED) {
      lastSuccess = System.currentTimeMillis();
    }
    latest.indexes().stream()
        .map(TableReport.Index::name)
        .filter(indexes::add)
        .forEach(
            name ->
                group
                    .addGroup("index", name)
                    .gauge(
                        "unindexedRows",
                        gauge(
                            current ->
                                current.indexes().stream()
                                    .filter(index -> index.name().equals(name))
                                    .mapToLong(TableReport.Index::unindexedRows)
                                    .sum())));
    Instant start = Instant.now();
    if (start.isAfter(storageDue)) {
      storage = new LanceTable(options).withLatest(Storage::of);
      storageDue = start.plus(Duration.between(start, Instant.now()).multipliedBy(STORAGE_SHARE));
    }
  }

  @Override
  public void progress(String message) {
    lastStep.set(message);
  }

  @Override
  public void warn(String message) {
    LOG.warn("{}: {}", options.location(), message);
    progress("warning: " + message);
  }

  /** During a switch, the new model reports last. */
  @Override
  public synchronized void vectors(VectorReport column) {
    String name = column.column();
    if (vectors.put(name, column) == null) {
      MetricGroup own = group.addGroup("column", name);
      Map.<String, ToLongFunction<VectorReport>>of(
              "rowsWaitingForVectors", VectorReport::waitingRows,
              "rowsRefusedByModel", VectorReport::refusedRows,
              "embeddingCalls", VectorReport::calls,
              "embeddedTexts", VectorReport::texts,
              "reusedVectors", VectorReport::reused,
              "failedEmbeddingCalls", VectorReport::failures)
          .forEach(
              (metric, figure) ->
                  own.gauge(
                      metric,
                      (Gauge<Long>) () -> figure.applyAsLong(requireNonNull(vectors.get(name)))));
    }
  }

  @Override
  public void compacted(Compacted compacted) {
    bytesRewritten.inc(compacted.bytes());
    requireNonNull(groups.get(compacted.remap())).inc();
  }

  @Override
  public void conflict() {
    conflicts.inc();
  }

  @Override
  public void failed(String step, RuntimeException cause) {
    failures.inc();
    mismatches.inc(cause instanceof RewriteMismatch ? 1 : 0);
    progress("could not " + step + ": " + cause.getMessage());
  }
}
