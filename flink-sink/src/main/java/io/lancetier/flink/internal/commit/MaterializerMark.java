package io.lancetier.flink.internal.commit;

import io.lancetier.engine.ConfigException;
import io.lancetier.lake.config.TableOptions;
import java.util.List;
import org.apache.flink.api.common.state.ListState;
import org.apache.flink.api.common.state.ListStateDescriptor;
import org.apache.flink.api.common.typeutils.base.BooleanSerializer;
import org.apache.flink.runtime.state.StateInitializationContext;

/**
 * Notes in the sink's state whether Flink's upsert materializer ran before the sink.
 *
 * <p>Flink lets a restored job gain an operator without a word. A materializer that starts empty,
 * though, swallows the delete of every row that it has not seen, and those rows would stay in the
 * table for ever.
 */
final class MaterializerMark {
  private static final String STATE_NAME = "lance-tier-materialized";

  private MaterializerMark() {}

  /**
   * Refuses a plan that has gained the materializer since the sink's state was saved.
   *
   * @param restored whether the sink has state
   */
  static void checkAndSave(
      StateInitializationContext context,
      boolean restored,
      boolean materialized,
      TableOptions options)
      throws Exception {
    ListState<Boolean> mark =
        context
            .getOperatorStateStore()
            .getListState(new ListStateDescriptor<>(STATE_NAME, BooleanSerializer.INSTANCE));
    if (restored && materialized && !mark.get().iterator().hasNext()) {
      throw new ConfigException(
          "sink.changelog_mode",
          "The query that writes "
              + options.location()
              + " needs Flink's upsert materializer, and the restored state was saved without one,"
              + " so rows written before could never be deleted. To go on with the old plan, add"
              + " 'sink.changelog_mode' = 'retract' to the table. That plan can lose rows of a"
              + " join; to be rid of it, run the query without its state into a new table.");
    }
    mark.update(materialized ? List.of(true) : List.of());
  }
}
