package io.lancetier.flink.internal.commit;

import io.lancetier.engine.ConfigException;
import java.io.Serializable;
import org.apache.flink.api.common.state.ListState;
import org.apache.flink.api.common.state.ListStateDescriptor;
import org.apache.flink.api.common.typeutils.base.BooleanSerializer;
import org.apache.flink.runtime.state.StateInitializationContext;
import org.apache.flink.streaming.api.datastream.DataStream;

/**
 * Part of the migration of state of format 1, which can be of a SQL plan without Flink's upsert
 * materializer.
 *
 * <p>Flink lets a restored job gain an operator without a word. A materializer that starts empty,
 * though, swallows the delete of every row that it has not seen, and those rows would stay in the
 * table for ever.
 *
 * @param planned whether the job has the materializer now
 */
public record MaterializerGuard(boolean planned) implements Serializable {
  /** Format 1 has a value here if the materializer ran. */
  private static final String STATE_NAME = "lance-tier-materialized";

  public static MaterializerGuard of(DataStream<?> stream) {
    return new MaterializerGuard(
        stream.getTransformation().getTransitivePredecessors().stream()
            .anyMatch(step -> step.getName().startsWith("SinkMaterializer")));
  }

  void checkFormat1(StateInitializationContext context, String address) throws Exception {
    ListState<Boolean> ran =
        context
            .getOperatorStateStore()
            .getListState(new ListStateDescriptor<>(STATE_NAME, BooleanSerializer.INSTANCE));
    if (planned && !ran.get().iterator().hasNext()) {
      throw new ConfigException(
          "table.exec.sink.upsert-materialize",
          "The query that writes "
              + address
              + " needs Flink's upsert materializer, and the restored state was saved without one,"
              + " so rows written before could never be deleted. To go on with the old plan, SET"
              + " 'table.exec.sink.upsert-materialize' = 'NONE'. That plan can lose rows of a"
              + " join; to be rid of it, run the query without its state into a new table.");
    }
    ran.clear();
  }
}
