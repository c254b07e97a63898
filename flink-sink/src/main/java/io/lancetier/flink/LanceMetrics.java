package io.lancetier.flink;

import io.lancetier.flink.internal.TableMetrics;
import java.util.function.Consumer;
import org.apache.flink.annotation.PublicEvolving;
import org.apache.flink.metrics.Metric;
import org.apache.flink.metrics.MetricGroup;

/** For a metric reporter that follows the sinks, and for an operator that warns as they do. */
@PublicEvolving
public final class LanceMetrics {
  /** The gauge that names the table of its group. It is registered before the group's others. */
  public static final String TABLE = TableMetrics.TABLE;

  /** The gauge that says what keeps a table's commits from landing. */
  public static final String WAITING = TableMetrics.WAITING;

  private LanceMetrics() {}

  /** If {@code metric} is a gauge of steps or warnings, tells {@code follower} each from now on. */
  public static void follow(Metric metric, Consumer<String> follower) {
    if (metric instanceof TableMetrics.LastStep steps) {
      steps.follow(follower);
    }
  }

  /** Logs each different warning once, and shows it in the gauge {@code lance.lastWarning}. */
  public static Consumer<String> warnings(MetricGroup operator) {
    return TableMetrics.warnings(operator.addGroup("lance"));
  }
}
