package io.lancetier.flink.internal.sink;

import io.lancetier.engine.ConfigException;
import io.lancetier.lake.config.Property;
import java.util.stream.Stream;
import org.apache.flink.api.common.RuntimeExecutionMode;
import org.apache.flink.api.connector.source.Boundedness;
import org.apache.flink.api.dag.Transformation;
import org.apache.flink.configuration.CheckpointingOptions;
import org.apache.flink.configuration.ConfigOption;
import org.apache.flink.configuration.ExecutionOptions;
import org.apache.flink.configuration.ReadableConfig;
import org.apache.flink.core.execution.CheckpointingMode;
import org.apache.flink.runtime.util.EnvironmentInformation;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.environment.CheckpointConfig;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.streaming.api.operators.InputFormatOperatorFactory;
import org.apache.flink.streaming.api.transformations.LegacySourceTransformation;
import org.apache.flink.streaming.api.transformations.WithBoundedness;

/** Refuses jobs in which rows could be lost or doubled. */
public final class SinkGuarantees {
  private SinkGuarantees() {}

  /**
   * Whether the input ends. SQL's VALUES and other input formats do, though in streaming mode Flink
   * does not say so.
   */
  public static boolean isBounded(Transformation<?> transformation) {
    return unboundedSources(transformation)
        .allMatch(
            source ->
                source instanceof LegacySourceTransformation<?> legacy
                    && legacy.getOperatorFactory() instanceof InputFormatOperatorFactory);
  }

  private static Stream<Transformation<?>> unboundedSources(Transformation<?> transformation) {
    return transformation.getTransitivePredecessors().stream()
        .filter(
            each ->
                each instanceof WithBoundedness source
                    && source.getBoundedness() != Boundedness.BOUNDED);
  }

  static boolean isCheckpointed(DataStream<?> stream) {
    return stream.getExecutionEnvironment().getCheckpointConfig().isCheckpointingEnabled()
        && !isBatch(stream);
  }

  static boolean isBatch(DataStream<?> stream) {
    StreamExecutionEnvironment env = stream.getExecutionEnvironment();
    RuntimeExecutionMode mode = env.getConfiguration().get(ExecutionOptions.RUNTIME_MODE);
    return mode == RuntimeExecutionMode.BATCH
        || (mode == RuntimeExecutionMode.AUTOMATIC
            && env.getTransformations().stream()
                .flatMap(SinkGuarantees::unboundedSources)
                .findAny()
                .isEmpty());
  }

  public static void check(DataStream<?> input, String address, boolean overwrites) {
    ReadableConfig config = input.getExecutionEnvironment().getConfiguration();
    CheckpointConfig checkpoints = input.getExecutionEnvironment().getCheckpointConfig();
    boolean bounded = isBounded(input.getTransformation());
    boolean checkpointed = isCheckpointed(input);
    String sink = "The sink for " + address;
    if (!bounded && overwrites) {
      throw new ConfigException(
          Property.WRITE_MODE.key(),
          sink
              + " has 'write_mode' = overwrite, which replaces the table when the input ends, and"
              + " this input never ends. Use append.");
    }
    if (!bounded && !checkpointed) {
      throw refusal(
          CheckpointingOptions.CHECKPOINTING_INTERVAL,
          sink
              + " commits at checkpoints, and this unbounded job takes none. Set '%s', for example"
              + " to 10s.");
    }
    if (checkpointed
        && checkpoints.getCheckpointingConsistencyMode() != CheckpointingMode.EXACTLY_ONCE) {
      throw refusal(
          CheckpointingOptions.CHECKPOINTING_CONSISTENCY_MODE,
          sink + " would write rows twice after a failure. Set '%s' to EXACTLY_ONCE.");
    }
    // Only from 1.20.1 on does Flink keep barriers aligned between the operators of a sink.
    if (checkpointed
        && checkpoints.isUnalignedCheckpointsEnabled()
        && EnvironmentInformation.getVersion().equals("1.20.0")) {
      throw refusal(
          CheckpointingOptions.ENABLE_UNALIGNED,
          sink
              + " could lose rows with the unaligned checkpoints of Flink 1.20.0. Upgrade Flink, or"
              + " set '%s' to false.");
    }
    if (checkpointed
        && bounded
        && !config.get(CheckpointingOptions.ENABLE_CHECKPOINTS_AFTER_TASKS_FINISH)) {
      throw refusal(
          CheckpointingOptions.ENABLE_CHECKPOINTS_AFTER_TASKS_FINISH,
          sink + " commits its last rows at a final checkpoint. Set '%s' to true.");
    }
  }

  private static ConfigException refusal(ConfigOption<?> setting, String message) {
    return new ConfigException(setting.key(), message.replace("'%s'", "'" + setting.key() + "'"));
  }
}
