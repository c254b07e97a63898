package io.lancetier.lake.maintenance.cycle;

import io.lancetier.engine.table.LanceTable;
import io.lancetier.lake.config.TableOptions;
import java.io.Serializable;
import java.time.Duration;
import java.util.concurrent.Future;
import java.util.concurrent.FutureTask;

/** Runs tasks somewhere. */
public interface Workers {
  /** Runs each task on the calling thread, where nothing can end it or contain its failure. */
  Workers INLINE =
      new Workers() {
        @Override
        public <R extends Serializable> Future<R> submit(
            TableOptions options, Task<R> task, Duration timeout) {
          FutureTask<R> future = new FutureTask<>(() -> task.run(new LanceTable(options), options));
          future.run();
          return future;
        }
      };

  /** The timeout counts from when a worker starts on the task. */
  <R extends Serializable> Future<R> submit(TableOptions options, Task<R> task, Duration timeout);
}
