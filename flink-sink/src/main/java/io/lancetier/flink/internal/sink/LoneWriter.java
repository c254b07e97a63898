package io.lancetier.flink.internal.sink;

import io.lancetier.engine.LakeException;
import java.util.List;
import org.apache.flink.api.connector.sink2.WriterInitContext;
import org.apache.flink.api.dag.Transformation;
import org.apache.flink.configuration.JobManagerOptions;
import org.apache.flink.configuration.PipelineOptions;
import org.apache.flink.configuration.ReadableConfig;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.streaming.api.transformations.PartitionTransformation;
import org.apache.flink.streaming.api.transformations.SinkTransformation;

/**
 * Tells when one subtask gives all rows to one writer. A shuffle would then only serialize them,
 * which costs about as much CPU as writing them.
 */
final class LoneWriter {
  private LoneWriter() {}

  /** Whether it is so, and nothing in the job's configuration can change it while the job runs. */
  static boolean reads(DataStream<?> input, PlannedSink<?> sink) {
    StreamExecutionEnvironment env = input.getExecutionEnvironment();
    ReadableConfig config = env.getConfiguration();
    List<Transformation<?>> uses =
        env.getTransformations().stream()
            .filter(
                step ->
                    step instanceof SinkTransformation<?, ?> added && sink.equals(added.getSink()))
            .distinct()
            .toList();
    return uses.size() == 1
        && uses.get(0).getParallelism() == 1
        && input.getParallelism() == 1
        // Chained operators share one maximum, and state is restored only under its own.
        && uses.get(0).getTransitivePredecessors().stream()
                .map(Transformation::getMaxParallelism)
                .distinct()
                .count()
            == 1
        && !SinkGuarantees.isBatch(input)
        && config
            .getOptional(JobManagerOptions.SCHEDULER)
            .filter(type -> type != JobManagerOptions.SchedulerType.Default)
            .isEmpty()
        && config.getOptional(JobManagerOptions.SCHEDULER_MODE).isEmpty()
        && config.get(PipelineOptions.PARALLELISM_OVERRIDES).isEmpty()
        // Such a checkpoint holds rows that are in flight on the shuffle.
        && !env.getCheckpointConfig().isUnalignedCheckpointsEnabled();
  }

  /**
   * Whether the writer can be chained to {@code input} in one run and not in the next. Flink
   * derives the id of an operator without a uid from what is chained to it, and finds its state by
   * that id. The operator that SQL puts before a sink has no state.
   */
  static boolean mayChainTo(DataStream<?> input) {
    Transformation<?> last = input.getTransformation();
    return last.getUid() != null || last.getName().startsWith("ConstraintEnforcer");
  }

  /** Whether a shuffle lies between {@code input} and {@code rows}, which is made from it. */
  static boolean isShuffled(DataStream<?> rows, DataStream<?> input) {
    Transformation<?> step = rows.getTransformation();
    while (!step.equals(input.getTransformation())) {
      if (step instanceof PartitionTransformation<?> edge && !edge.getPartitioner().isPointwise()) {
        return true;
      }
      step = step.getInputs().get(0);
    }
    return false;
  }

  /** Refuses a job whose rows are not routed, if it has been given more writers since. */
  static void require(WriterInitContext context, String address) {
    if (context.getTaskInfo().getNumberOfParallelSubtasks() > 1) {
      throw new LakeException(
          "The sink for "
              + address
              + " was planned for one writer, and the cluster has given it more. Submit the job"
              + " with the new parallelism, or with the cluster's '"
              + JobManagerOptions.SCHEDULER.key()
              + "' in its configuration.");
    }
  }
}
