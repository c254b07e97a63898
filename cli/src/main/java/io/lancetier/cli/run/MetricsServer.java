package io.lancetier.cli.run;

import io.lancetier.cli.job.UsageException;
import io.lancetier.flink.LanceMetrics;
import io.prometheus.metrics.exporter.httpserver.HTTPServer;
import io.prometheus.metrics.model.registry.MultiCollector;
import io.prometheus.metrics.model.registry.PrometheusRegistry;
import io.prometheus.metrics.model.snapshots.CounterSnapshot;
import io.prometheus.metrics.model.snapshots.GaugeSnapshot;
import io.prometheus.metrics.model.snapshots.Labels;
import io.prometheus.metrics.model.snapshots.MetricSnapshot;
import io.prometheus.metrics.model.snapshots.MetricSnapshots;
import java.io.IOException;
import java.util.HashMap;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.apache.flink.metrics.Counter;
import org.apache.flink.metrics.Gauge;
import org.apache.flink.metrics.Metric;
import org.apache.flink.metrics.MetricConfig;
import org.apache.flink.metrics.MetricGroup;
import org.apache.flink.metrics.reporter.MetricReporter;
import org.jspecify.annotations.Nullable;

/**
 * Serves the sinks' metrics, and those of checkpoints, to Prometheus. Each has its name behind
 * {@code lance_}, and is summed over subtasks. Counts run over all attempts.
 */
public final class MetricsServer implements MetricReporter, MultiCollector {
  private static final Pattern ADDRESS = Pattern.compile("(?:\\[?(.+?)]?:)?([0-9]{1,5})");
  private static final Set<String> OF_FLINK =
      Set.of(
          "numRecordsSend",
          "numBytesSend",
          "pendingCommittables",
          "pendingRecords",
          "numberOfCompletedCheckpoints",
          "numberOfFailedCheckpoints",
          "lastCheckpointDuration");
  private static final int MOST_PORT = 65_535;

  private record Series(String name, Labels labels) {}

  private final Map<List<Object>, String> tables = new HashMap<>();
  private final IdentityHashMap<Metric, Series> live = new IdentityHashMap<>();

  /** What the counters of earlier attempts had reached. */
  private final Map<Series, Long> counted = new HashMap<>();

  private @Nullable HTTPServer server;

  /** Listens at {@code [HOST:]PORT}, and returns the address to scrape. */
  public String listen(String address) {
    Matcher parts = ADDRESS.matcher(address);
    if (!parts.matches() || Integer.parseInt(parts.group(2)) > MOST_PORT) {
      throw new UsageException("--metrics takes PORT or HOST:PORT, such as 9249 or 0.0.0.0:9249.");
    }
    String host = Objects.toString(parts.group(1), "127.0.0.1");
    PrometheusRegistry registry = new PrometheusRegistry();
    registry.register(this);
    try {
      server =
          HTTPServer.builder()
              .hostname(host)
              .port(Integer.parseInt(parts.group(2)))
              .registry(registry)
              .buildAndStart();
      return "http://%s:%d/metrics"
          .formatted(host.contains(":") ? "[" + host + "]" : host, server.getPort());
    } catch (IOException e) {
      throw new UsageException("Cannot serve metrics at " + address + ": " + e.getMessage() + ".");
    }
  }

  @Override
  public synchronized void notifyOfAddedMetric(Metric metric, String name, MetricGroup group) {
    List<Object> place = JobMetrics.placeOf(group);
    if (name.equals(LanceMetrics.TABLE) && metric instanceof Gauge<?> gauge) {
      tables.put(place, String.valueOf(gauge.getValue()));
      return;
    }
    List<String> scope = List.of(group.getScopeComponents());
    Labels labels = Labels.EMPTY;
    for (String part : List.of("index", "column")) {
      String value = group.getAllVariables().get("<" + part + ">");
      if (value != null) {
        Map<String, String> around = new HashMap<>(group.getAllVariables());
        around.remove("<" + part + ">");
        place = List.of(around, scope.subList(0, scope.size() - 2));
        labels = labels.add(part, value);
      }
    }
    if (tables.containsKey(place) || OF_FLINK.contains(name)) {
      live.put(
          metric,
          new Series(
              name, tables.containsKey(place) ? labels.add("table", tables.get(place)) : labels));
    }
  }

  @Override
  public synchronized void notifyOfRemovedMetric(Metric metric, String name, MetricGroup group) {
    Series series = live.remove(metric);
    if (series != null && metric instanceof Counter counter) {
      counted.merge(series, counter.getCount(), Long::sum);
    }
  }

  @Override
  public synchronized MetricSnapshots collect() {
    Map<Series, Long> counters = new HashMap<>(counted);
    Map<Series, Double> gauges = new HashMap<>();
    live.forEach(
        (metric, series) -> {
          if (metric instanceof Counter counter) {
            counters.merge(series, counter.getCount(), Long::sum);
          } else if (metric instanceof Gauge<?> gauge
              && gauge.getValue() instanceof Number number) {
            gauges.merge(series, number.doubleValue(), Double::sum);
          }
        });
    Map<String, CounterSnapshot.Builder> counts = new HashMap<>();
    Map<String, GaugeSnapshot.Builder> levels = new HashMap<>();
    counters.forEach(
        (series, value) ->
            counts
                .computeIfAbsent(
                    series.name, name -> CounterSnapshot.builder().name("lance_" + name))
                .dataPoint(
                    CounterSnapshot.CounterDataPointSnapshot.builder()
                        .labels(series.labels)
                        .value((double) value)
                        .build()));
    gauges.forEach(
        (series, value) ->
            levels
                .computeIfAbsent(series.name, name -> GaugeSnapshot.builder().name("lance_" + name))
                .dataPoint(
                    GaugeSnapshot.GaugeDataPointSnapshot.builder()
                        .labels(series.labels)
                        .value(value)
                        .build()));
    return new MetricSnapshots(
        Stream.<MetricSnapshot>concat(
                counts.values().stream().map(CounterSnapshot.Builder::build),
                levels.values().stream().map(GaugeSnapshot.Builder::build))
            .toList());
  }

  @Override
  public void open(MetricConfig config) {}

  /** Each embedded cluster calls this as it ends, and the server outlasts them. */
  @Override
  public void close() {}

  public void stop() {
    if (server != null) {
      server.close();
    }
  }
}
