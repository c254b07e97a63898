package io.lancetier.flink.internal;

import io.lancetier.lake.config.SinkTables;
import io.lancetier.lake.config.Warehouse;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Consumer;
import org.apache.flink.metrics.Gauge;
import org.apache.flink.metrics.MetricGroup;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The metrics by which a reporter, such as the command line's, follows one table. */
public final class TableMetrics {
  /** The gauge that names the table of its group. It is registered before the group's others. */
  public static final String TABLE = "table";

  /** The gauge that says what keeps a table's commits from landing. */
  public static final String WAITING = "commitsWaitFor";

  private static final Logger LOG = LoggerFactory.getLogger(TableMetrics.class);
  private static final int MOST_WARNINGS = 10_000;

  /**
   * A gauge of the latest step of maintenance, or of the latest warning. A reporter in the same JVM
   * can follow every step.
   */
  public static final class LastStep implements Gauge<String> {
    private final List<Consumer<String>> followers = new CopyOnWriteArrayList<>();
    private volatile String step = "";

    public void set(String description) {
      step = description;
      followers.forEach(follower -> follower.accept(description));
    }

    public void follow(Consumer<String> follower) {
      followers.add(follower);
    }

    @Override
    public String getValue() {
      return step;
    }
  }

  private TableMetrics() {}

  /** Marks {@code group} as the metrics of this table, and returns it. */
  public static MetricGroup of(MetricGroup group, String address) {
    group.gauge(TABLE, (Gauge<String>) () -> address);
    return group;
  }

  /** The group of the table with this id among the {@link SinkTables}. */
  public static MetricGroup groupOf(MetricGroup lance, String id) {
    return Warehouse.nameOf(id)
        .map(
            name -> lance.addGroup("database", name.database()).addGroup("tableName", name.table()))
        .orElseGet(() -> SinkTables.isDeadLetters(id) ? lance.addGroup("deadLetters") : lance);
  }

  /**
   * Returns a function that logs each different warning once, and shows it in a gauge of {@code
   * group}.
   */
  public static Consumer<String> warnings(MetricGroup group) {
    LastStep last = group.gauge("lastWarning", new LastStep());
    Set<String> seen = new HashSet<>();
    return warning -> {
      if (seen.size() < MOST_WARNINGS && seen.add(warning)) {
        LOG.warn("{}", warning);
        last.set("warning: " + warning);
      }
    };
  }
}
