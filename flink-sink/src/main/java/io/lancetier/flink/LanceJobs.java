package io.lancetier.flink;

import io.lancetier.flink.internal.SinkSpec;
import io.lancetier.flink.internal.commit.CommitOperator;
import io.lancetier.flink.internal.commit.LastIndexing;
import io.lancetier.flink.internal.maintain.MaintenanceTopology;
import io.lancetier.flink.internal.sink.SinkGuarantees;
import io.lancetier.flink.internal.sink.SinkTopology;
import io.lancetier.lake.config.OneTable;
import io.lancetier.lake.config.SinkTables;
import io.lancetier.lake.config.TableOptions;
import io.lancetier.lake.config.Warehouse;
import java.util.List;
import java.util.Map;
import org.apache.flink.annotation.Internal;
import org.apache.flink.annotation.PublicEvolving;
import org.apache.flink.configuration.ConfigOption;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;

/** For a program that puts jobs together around the sinks. */
@PublicEvolving
public final class LanceJobs {
  /** Whether a bounded job builds its indexes as it ends. Turn it off if maintenance follows. */
  public static final ConfigOption<Boolean> INDEX_AT_END = LastIndexing.ENABLED;

  /** Whether a sink calls its models as it starts. Turn it off if the program has checked them. */
  public static final ConfigOption<Boolean> CHECK_MODELS = CommitOperator.CHECK_MODELS;

  private LanceJobs() {}

  /** The uid that a sink on {@code path} gets unless it is given one. */
  public static String uidFor(String path) {
    return SinkSpec.uidFor(path);
  }

  /** {@code uid}, with a number if {@code seen} has counted it before. */
  @Internal
  public static String distinct(String uid, Map<String, Integer> seen) {
    return SinkTopology.distinct(uid, seen);
  }

  /** Whether the stream ends, as an overwrite needs. */
  public static boolean isBounded(DataStream<?> stream) {
    return SinkGuarantees.isBounded(stream.getTransformation());
  }

  /**
   * Makes a bounded job that maintains the table with these properties until nothing is left to do.
   */
  public static void addMaintenance(StreamExecutionEnvironment env, Map<String, String> table) {
    addMaintenance(env, TableOptions.parse(table));
  }

  @Internal
  public static void addMaintenance(StreamExecutionEnvironment env, TableOptions table) {
    MaintenanceTopology.addBounded(env, new OneTable(table), List.of(SinkTables.OWN));
  }

  /** The same for a warehouse's tables with these ids. */
  @Internal
  public static void addMaintenance(
      StreamExecutionEnvironment env, Warehouse warehouse, List<String> ids) {
    MaintenanceTopology.addBounded(env, warehouse, ids);
  }
}
