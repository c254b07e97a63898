package io.lancetier.cli.run;

import io.lancetier.flink.LanceMetrics;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.ConcurrentSkipListMap;
import java.util.function.BiConsumer;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import org.apache.flink.metrics.Counter;
import org.apache.flink.metrics.Gauge;
import org.apache.flink.metrics.Metric;
import org.apache.flink.metrics.MetricConfig;
import org.apache.flink.metrics.MetricGroup;
import org.apache.flink.metrics.reporter.MetricReporter;

/** Reads the sinks' metrics, as a reporter of the embedded Flink. Counts run over all attempts. */
final class JobMetrics implements MetricReporter {
  private static final Set<String> COUNTERS =
      Set.of("numRecordsSend", "committedRows", "deletedRows", "badRows");

  /** {@code table} is empty for Flink's standard metrics. */
  private record Count(String name, String table, Counter counter) {}

  private final BiConsumer<String, String> onStep;
  private final Map<List<Object>, String> tables = new ConcurrentHashMap<>();
  private final Map<String, Gauge<?>> waits = new ConcurrentSkipListMap<>();
  private final Queue<Count> counts = new ConcurrentLinkedQueue<>();

  /** {@code onStep} hears of each step of maintenance, with its table. */
  JobMetrics(BiConsumer<String, String> onStep) {
    this.onStep = onStep;
  }

  @Override
  public void notifyOfAddedMetric(Metric metric, String name, MetricGroup group) {
    List<Object> place = placeOf(group);
    String table = tables.getOrDefault(place, "");
    if (name.equals(LanceMetrics.TABLE) && metric instanceof Gauge<?> gauge) {
      tables.put(place, String.valueOf(gauge.getValue()));
    } else if (name.equals(LanceMetrics.WAITING) && metric instanceof Gauge<?> gauge) {
      waits.put(table, gauge);

    } else if (COUNTERS.contains(name) && metric instanceof Counter counter) {
      counts.add(new Count(name, table, counter));
    } else {
      LanceMetrics.follow(metric, step -> onStep.accept(table, step));
    }
  }

  /** Each table whose commits wait, with the reason. */
  List<Map.Entry<String, String>> waiting() {
    return waits.entrySet().stream()
        .map(table -> Map.entry(table.getKey(), String.valueOf(table.getValue().getValue())))
        .filter(table -> !table.getValue().isEmpty())
        .toList();
  }

  long total(String name) {
    return sum(count -> count.name.equals(name));
  }

  Map<String, Long> byTable(String name) {
    return counts.stream()
        .filter(count -> count.name.equals(name))
        .collect(Collectors.toMap(Count::table, count -> count.counter.getCount(), Long::sum));
  }

  long of(String table, String name) {
    return sum(count -> count.name.equals(name) && count.table.equals(table));
  }

  private long sum(Predicate<Count> wanted) {
    return counts.stream().filter(wanted).mapToLong(count -> count.counter.getCount()).sum();
  }

  @Override
  public void notifyOfRemovedMetric(Metric metric, String name, MetricGroup group) {}

  @Override
  public void open(MetricConfig config) {}

  @Override
  public void close() {}

  /** Operators can share a name, and so a scope. Their ids are among the variables. */
  static List<Object> placeOf(MetricGroup group) {
    return List.of(group.getAllVariables(), List.of(group.getScopeComponents()));
  }
}
