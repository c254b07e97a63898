package io.lancetier.flink.internal.route;

import java.io.Serializable;
import java.util.OptionalInt;
import java.util.stream.Stream;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.api.java.tuple.Tuple2;
import org.apache.flink.api.java.typeutils.TupleTypeInfo;
import org.apache.flink.runtime.io.network.api.writer.ResultPartitionWriter;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.datastream.SingleOutputStreamOperator;
import org.apache.flink.streaming.api.operators.AbstractStreamOperator;
import org.apache.flink.streaming.api.operators.OneInputStreamOperator;
import org.apache.flink.streaming.api.transformations.PartitionTransformation;
import org.apache.flink.streaming.runtime.streamrecord.StreamRecord;
import org.apache.flink.util.MathUtils;

/**
 * Labels each element with a number that picks its writer.
 *
 * <p>A Flink edge delivers an element to one channel or to all, never both. So a truncate is sent
 * once for each channel. No barrier can fall between those copies, and none may overtake them, so
 * every writer truncates in the same checkpoint.
 */
public final class Router<T> extends AbstractStreamOperator<Tuple2<Integer, T>>
    implements OneInputStreamOperator<T, Tuple2<Integer, T>> {
  private static final long serialVersionUID = 1L;

  /** Gives elements that must meet the same hash. */
  public interface Routes<T> extends Serializable {
    /** The hash, or nothing for an element that every writer must see. */
    OptionalInt of(T element, int subtask);
  }

  private final Routes<T> routes;
  private transient int subtask;
  private transient int mostChannels;

  private Router(Routes<T> routes) {
    this.routes = routes;
  }

  /**
   * The stream for the writers to read. With {@code alone} there is one of them, and no shuffle.
   * The operators stay, since Flink derives ids of others from their number.
   */
  public static <T> DataStream<T> route(DataStream<T> input, boolean alone, Routes<T> routes) {
    TypeInformation<Tuple2<Integer, T>> labelled = new TupleTypeInfo<>(Types.INT, input.getType());
    SingleOutputStreamOperator<Tuple2<Integer, T>> router =
        input
            .transform(
                "Lance router",
                labelled,
                new Router<T>(alone ? (element, subtask) -> OptionalInt.of(0) : routes))
            .uid("route");
    router
        .getTransformation()
        .setParallelism(
            input.getParallelism(), input.getTransformation().isParallelismConfigured());
    LabelPartitioner<T> partitioner = new LabelPartitioner<>();
    // Flink 1.20.0 lacks this method, and there the sink refuses unaligned checkpoints.
    if (input.getExecutionEnvironment().getCheckpointConfig().isUnalignedCheckpointsEnabled()) {
      partitioner.disableUnalignedCheckpoints();
    }
    DataStream<Tuple2<Integer, T>> routed =
        alone
            ? router
            : new DataStream<>(
                input.getExecutionEnvironment(),
                new PartitionTransformation<>(router.getTransformation(), partitioner));
    return routed
        .map(element -> element.f1, input.getType())
        .name("Lance rows")
        .uid("routed")
        .forward();
  }

  @Override
  public void open() {
    subtask = getRuntimeContext().getTaskInfo().getIndexOfThisSubtask();
    mostChannels =
        Stream.of(getContainingTask().getEnvironment().getAllWriters())
            .mapToInt(ResultPartitionWriter::getNumberOfSubpartitions)
            .max()
            .orElse(1);
  }

  @Override
  public void processElement(StreamRecord<T> element) {
    T value = element.getValue();
    OptionalInt hash = routes.of(value, subtask);
    if (hash.isPresent()) {
      output.collect(element.replace(Tuple2.of(MathUtils.murmurHash(hash.getAsInt()), value)));
    } else {
      for (int channel = 0; channel < mostChannels; channel++) {
        output.collect(element.replace(Tuple2.of(channel, value)));
      }
    }
  }
}
