package io.lancetier.lake.maintenance.cleanup;

import io.lancetier.engine.change.OldVersions;
import io.lancetier.engine.table.LanceTable;
import io.lancetier.lake.config.TableOptions;
import io.lancetier.lake.maintenance.cycle.Task;
import java.util.List;

/** Frees the files that only the {@code spent} versions read, on a worker. */
record FreeFiles(List<Long> spent, List<Long> kept, long keptFrom) implements Task<Integer> {
  @Override
  public Integer run(LanceTable table, TableOptions options) {
    return table.withLatest(latest -> new OldVersions(latest).freeFiles(spent, kept, keptFrom));
  }
}
