package io.lancetier.tests.support;

import java.util.List;
import java.util.Map;
import java.util.Properties;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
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
