package io.lancetier.cli.run;

import java.util.ArrayList;
import java.util.List;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.metrics.reporter.MetricReporter;
import org.apache.flink.runtime.metrics.MetricRegistryConfiguration;
import org.apache.flink.runtime.metrics.MetricRegistryImpl;
import org.apache.flink.runtime.metrics.ReporterSetup;
import org.apache.flink.runtime.metrics.ReporterSetupBuilder;
import org.apache.flink.runtime.metrics.filter.DefaultReporterFilters;
import org.apache.flink.runtime.minicluster.MiniCluster;
import org.apache.flink.runtime.minicluster.MiniClusterConfiguration;
import org.apache.flink.runtime.rpc.RpcSystem;
import org.apache.flink.util.Reference;

/**
 * A MiniCluster with more metric reporters than its settings name. Settings cannot carry an object.
 */
final class ReportingCluster extends MiniCluster {
  /** Each cluster would load Pekko anew, which takes seconds, and one command starts several. */
  private static final RpcSystem RPC = RpcSystem.load();

  private final List<MetricReporter> own;

  ReportingCluster(List<MetricReporter> own, MiniClusterConfiguration settings) {
    super(settings, () -> Reference.borrowed(RPC));
    this.own = own;
  }

  @Override
  protected MetricRegistryImpl createMetricRegistry(Configuration config, long messageBytes) {
    List<ReporterSetup> reporters =
        new ArrayList<>(
            ReporterSetupBuilder.METRIC_SETUP_BUILDER.fromConfiguration(
                config, DefaultReporterFilters::metricsFromConfiguration, null));
    own.forEach(
        reporter ->
            reporters.add(
                ReporterSetupBuilder.METRIC_SETUP_BUILDER.forReporter(
                    "lance-tier-" + reporters.size(), reporter)));
    return new MetricRegistryImpl(
        MetricRegistryConfiguration.fromConfiguration(config, messageBytes),
        reporters,
        ReporterSetupBuilder.TRACE_SETUP_BUILDER.fromConfiguration(
            config, DefaultReporterFilters::tracesFromConfiguration, null),
        ReporterSetupBuilder.EVENT_SETUP_BUILDER.fromConfiguration(
            config, DefaultReporterFilters::eventsFromConfiguration, null));
  }
}
