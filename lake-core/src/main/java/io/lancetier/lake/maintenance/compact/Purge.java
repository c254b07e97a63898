package io.lancetier.lake.maintenance.compact;

import io.lancetier.engine.Parallel;
import io.lancetier.engine.rewrite.Rewritten;
import io.lancetier.engine.store.EngineException;
import io.lancetier.engine.store.Retry;
import io.lancetier.engine.table.FragmentInfo;
import io.lancetier.engine.table.FragmentSizes;
import io.lancetier.engine.table.Snapshot;
import io.lancetier.lake.maintenance.cycle.Cycle;
import java.time.Duration;
import java.util.List;

/**
 * Writes each fragment that has deleted rows again without them, whatever that costs. The indexes
 * are left behind, and must be built again.
 */
public final class Purge {
  private static final int MOST_ATTEMPTS = 10;

  /** Long enough for held commits to see that they may land. */
  private static final Duration BREAK = Duration.ofSeconds(3);

  private final Cycle cycle;
  private Pause pause;

  private Purge(Cycle cycle) {
    this.cycle = cycle;
    this.pause = new Pause(cycle);
  }

  /** The fragments that it would write again. */
  public static List<FragmentInfo> plan(Snapshot latest) {
    return FragmentSizes.of(latest).stream()
        .filter(fragment -> fragment.deletedRows() > 0)
        .toList();
  }

  /** The reuse index must be empty, and the table {@linkplain RewritableColumns rewritable}. */
  public static void run(Cycle cycle) {
    new Purge(cycle).rewriteAll(cycle.fresh(Purge::plan));
  }

  private void rewriteAll(List<FragmentInfo> fragments) {
    try {
      for (int done = 0; done < fragments.size(); done++) {
        if (pause.isHalfOver()) {
          pause.end();
          Retry.pause(BREAK);
          pause = new Pause(cycle);
        }
        pause.begin();
        cycle
            .listener()
            .progress("rewrite fragment %,d of %,d".formatted(done + 1, fragments.size()));
        rewrite(fragments.get(done));
      }
    } finally {
      pause.end();
    }
  }

  private void rewrite(FragmentInfo fragment) {
    for (int attempt = 1; ; attempt++) {
      // A fragment that is gone has been deleted or compacted.
      long version =
          cycle.fresh(fresh -> fresh.fragmentIds().contains(fragment.id()) ? fresh.version() : 0);
      if (version == 0) {
        return;
      }
      List<Rewritten> result =
          List.of(
              Parallel.await(
                  cycle.submit(
                      new CompactionTasks.Rewrite(
                          version,
                          List.of(fragment.id()),
                          fragment.bytes() / fragment.physicalRows()),
                      List.of(fragment))));
      try {
        cycle.onFresh(fresh -> Compactor.commitUnindexed(fresh, result));
        return;
      } catch (EngineException e) {
        if (e.kind() != EngineException.Kind.CONFLICT || attempt == MOST_ATTEMPTS) {
          throw e;
        }
        Compactor.discard(cycle, result, version);
      }
    }
  }
}
