package io.lancetier.tests.support;

import io.lancetier.lake.testing.Checkout;
import java.io.IOException;
import java.nio.file.Files;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.apache.flink.metrics.Counter;
import org.apache.flink.metrics.Gauge;
import org.apache.flink.metrics.Metric;
import org.apache.flink.metrics.MetricConfig;
import org.apache.flink.metrics.MetricGroup;
import org.apache.flink.metrics.reporter.MetricReporter;
import org.apache.flink.metrics.reporter.MetricReporterFactory;

/** Keeps the cluster's metrics by job and name. */
public final class Metrics implements MetricReporterFactory, MetricReporter {
  private static final Map<String, List<Metric>> ALL = new ConcurrentHashMap<>();

  /** The sum over all subtasks and attempts. */
  public static long sum(Cluster.Job job, String name) {
    return ALL.getOrDefault(job.id() + name, List.of()).stream()
        .mapToLong(
            metric ->
                metric instanceof Counter counter
                    ? counter.getCount()
                    : ((Number) ((Gauge<?>) metric).getValue()).longValue())
        .sum();
  }

  public static boolean has(Cluster.Job job, String name) {
    return ALL.containsKey(job.id() + name);
  }

  /** The names in the tables under these headings of the manual. */
  public static List<String> documented(String... headings) throws IOException {
    return Stream.of(
            Files.readString(Checkout.ROOT.resolve("docs/reference/metrics.md")).split("\n## "))
        .filter(section -> Stream.of(headings).anyMatch(section::startsWith))
        .flatMap(section -> Pattern.compile("(?m)^\\| `(\\w+)`").matcher(section).results())
        .map(match -> match.group(1))
        .toList();
  }

  @Override
  public MetricReporter createMetricReporter(Properties properties) {
    return this;
  }

  @Override
  public void notifyOfAddedMetric(Metric metric, String name, MetricGroup group) {
    ALL.computeIfAbsent(
            group.getAllVariables().get("<job_id>") + name, key -> new CopyOnWriteArrayList<>())
        .add(metric);
  }

  @Override
  public void notifyOfRemovedMetric(Metric metric, String name, MetricGroup group) {}

  @Override
  public void open(MetricConfig config) {}

  @Override
  public void close() {}
}
