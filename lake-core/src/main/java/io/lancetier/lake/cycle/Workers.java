package io.lancetier.lake.cycle;

import io.lancetier.lake.config.TableOptions;
import io.lancetier.lake.table.LanceTable;
import java.io.Serializable;
import java.util.concurrent.Future;
import java.util.concurrent.FutureTask;

/** Runs tasks somewhere. */
public interface Workers {
  /** Runs each task on the calling thread. */
  Workers INLINE =
      new Workers() {
        @Override
        public <R extends Serializable> Future<R> submit(TableOptions options, Task<R> task) {
          FutureTask<R> future = new FutureTask<>(() -> task.run(new LanceTable(options), options));
          future.run();
          return future;
        }
      };

  <R extends Serializable> Future<R> submit(TableOptions options, Task<R> task);
}
