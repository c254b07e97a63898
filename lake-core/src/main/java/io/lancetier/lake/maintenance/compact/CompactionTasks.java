package io.lancetier.lake.maintenance.compact;

import io.lancetier.engine.rewrite.RewriteCheck;
import io.lancetier.engine.rewrite.Rewritten;
import io.lancetier.engine.table.LanceTable;
import io.lancetier.lake.config.Property;
import io.lancetier.lake.config.TableOptions;
import io.lancetier.lake.maintenance.cycle.RewriteMismatch;
import io.lancetier.lake.maintenance.cycle.Task;
import java.util.List;
import java.util.Optional;

/** The work of a compaction that runs on the workers. */
final class CompactionTasks {
  private CompactionTasks() {}

  record Rewrite(long version, List<Integer> ids, long rowBytes) implements Task<Rewritten> {
    @Override
    public Rewritten run(LanceTable table, TableOptions options) {
      return table.withVersion(
          version,
          snapshot -> {
            long rows = CompactionPlanner.targetRows(options);
            long bytes = options.get(Property.MAX_BYTES_PER_FILE);
            Rewritten rewrite = Rewritten.run(snapshot, ids, rows, bytes, rowBytes);
            Optional<String> difference = RewriteCheck.difference(snapshot, rewrite);
            if (difference.isPresent() && rewrite.copiedPages()) {
              // Some pages do not survive a copy.
              rewrite = Rewritten.encode(snapshot, ids, rows, bytes);
              difference = RewriteCheck.difference(snapshot, rewrite);
            }
            if (difference.isPresent()) {
              throw new RewriteMismatch(difference.get());
            }
            return rewrite;
          });
    }

    @Override
    public Lane lane() {
      return Lane.COMPACTION;
    }
  }

  /** A commit in which the engine rewrites the indexes that cover the groups. */
  record Remap(long version, List<Rewritten> groups) implements Task<Long> {
    @Override
    public Long run(LanceTable table, TableOptions options) {
      return table.withVersion(version, snapshot -> Rewritten.commit(snapshot, groups, false));
    }

    @Override
    public Lane lane() {
      return Lane.COMPACTION;
    }
  }
}
