package io.lancetier.lake.cycle;

import io.lancetier.lake.config.TableOptions;
import io.lancetier.lake.table.LanceTable;
import java.io.Serializable;

/**
 * Heavy work that any worker can do. Tasks and results travel between operators, and are never
 * stored.
 */
public interface Task<R extends Serializable> extends Serializable {
  R run(LanceTable table, TableOptions options);
}
