package io.lancetier.lake.ingest;

import io.lancetier.engine.Parallel;
import io.lancetier.engine.table.LanceTable;
import io.lancetier.lake.config.Property;
import io.lancetier.lake.config.TableOptions;
import java.util.Collections;
import java.util.Comparator;
import java.util.LinkedHashSet;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;

/**
 * One {@code max_writer_memory} and one pool of threads for the many open files of one writing
 * thread. When the files hold too much, the largest is finished in the background. A lone writer
 * keeps within the limit by itself, and so makes one file between two barriers.
 */
public final class WriteBudget {
  private static final int MOST_THREADS = 8;

  private final long mostOpenBytes;
  private final Executor encoders;
  private final Executor finishers;
  private final Set<TableWriter<?>> members = new LinkedHashSet<>();
  private CompletableFuture<?> finishing = CompletableFuture.completedFuture(null);

  /** At least what the members hold. They do not report the files that they end themselves. */
  private long openBytes;

  public WriteBudget(TableOptions options) {
    // The rest is for the file that is being finished.
    this.mostOpenBytes = options.get(Property.MAX_WRITER_MEMORY) / 3 * 2;
    int threads = Math.max(2, Math.min(new LanceTable(options).width(), MOST_THREADS));
    this.encoders = Parallel.pool("encoder", threads);
    this.finishers = Parallel.pool("finisher", threads);
  }

  Executor encoders() {
    return encoders;
  }

  /** Threads that may wait for {@link #encoders}. */
  Executor finishers() {
    return finishers;
  }

  void join(TableWriter<?> writer) {
    members.add(writer);
    // A writer that was alone has not reported what it holds.
    openBytes = mostOpenBytes + 1;
  }

  void leave(TableWriter<?> writer) {
    members.remove(writer);
  }

  boolean isShared() {
    return members.size() > 1;
  }

  /** Hears that a member holds this many bytes more, after a row. */
  void grew(long bytes) {
    openBytes += Math.max(0, bytes);
    if (openBytes > mostOpenBytes) {
      openBytes = members.stream().mapToLong(TableWriter::openBytes).sum();
      if (openBytes > mostOpenBytes) {
        TableWriter<?> largest =
            Collections.max(members, Comparator.comparingLong(TableWriter::openBytes));
        Parallel.await(finishing);
        openBytes -= largest.openBytes();
        finishing = largest.endFile();
      }
    }
  }
}
