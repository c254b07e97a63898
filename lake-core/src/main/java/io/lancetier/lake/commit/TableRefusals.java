package io.lancetier.lake.commit;

import io.lancetier.engine.LakeException;
import io.lancetier.engine.Parallel;
import java.util.Collection;
import java.util.List;
import java.util.function.Consumer;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Reports the refusals of a sink's tables together, so that one edit of the job can answer them.
 */
final class TableRefusals {
  private static final Logger LOG = LoggerFactory.getLogger(TableRefusals.class);
  private static final int MOST_SHOWN = 20;

  private TableRefusals() {}

  /** Runs the action for every item, and then throws what it has refused. */
  static <T> void gather(TableOpener sink, Collection<T> items, Consumer<T> action) {
    List<LakeException> refusals =
        Parallel.map(
                items,
                sink.width(),
                item -> {
                  try {
                    action.accept(item);
                    return Stream.<LakeException>empty();
                  } catch (LakeException e) {
                    return Stream.of(e);
                  }
                })
            .stream()
            .flatMap(refusal -> refusal)
            .toList();
    if (refusals.size() == 1) {
      throw refusals.get(0);
    }
    if (!refusals.isEmpty()) {
      refusals.stream().skip(MOST_SHOWN).forEach(refusal -> LOG.warn("{}", refusal.getMessage()));
      throw new LakeException(
          refusals.size()
              + " tables of "
              + sink.tables().uri()
              + " cannot go on:\n"
              + refusals.stream()
                  .limit(MOST_SHOWN)
                  .map(Throwable::getMessage)
                  .collect(Collectors.joining("\n")));
    }
  }
}
