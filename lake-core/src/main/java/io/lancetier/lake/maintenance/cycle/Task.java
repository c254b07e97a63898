package io.lancetier.lake.maintenance.cycle;

import io.lancetier.engine.table.LanceTable;
import io.lancetier.lake.config.TableOptions;
import java.io.Serializable;

/**
 * Heavy work that any worker can do. Tasks and results travel between processes, and are never
 * stored.
 */
public interface Task<R extends Serializable> extends Serializable {
  /**
   * A worker runs one task of each lane at a time, so that a rewrite never queues behind an index
   * build.
   */
  enum Lane {
    COMPACTION,
    INDEXING
  }

  R run(LanceTable table, TableOptions options);

  /**
   * Whether it spends so long in Java that the optimizing compiler pays. That costs a new worker
   * seconds of CPU, and most tasks leave their work to the engine.
   */
  default boolean needsOptimizer() {
    return false;
  }

  default Lane lane() {
    return Lane.INDEXING;
  }
}
