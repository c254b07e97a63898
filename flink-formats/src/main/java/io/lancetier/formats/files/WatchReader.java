package io.lancetier.formats.files;

import static java.util.Objects.requireNonNull;

import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ArrayBlockingQueue;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletableFuture;
import org.apache.flink.api.connector.source.ReaderOutput;
import org.apache.flink.api.connector.source.SourceReader;
import org.apache.flink.core.io.InputStatus;
import org.apache.flink.metrics.Counter;
import org.apache.flink.table.data.RowData;
import org.apache.flink.util.ExceptionUtils;
import org.jspecify.annotations.Nullable;

/** Runs a {@link Watcher} on a thread of its own, and saves how far its rows have been emitted. */
final class WatchReader implements SourceReader<RowData, WatchState> {
  private static final int QUEUED_BATCHES = 8;

  private final Watch watch;
  private final Counter rowsRead;
  private final BlockingQueue<Advance> queue = new ArrayBlockingQueue<>(QUEUED_BATCHES);
  private final Map<Long, FileMark> emitted = new LinkedHashMap<>();

  /** Stands until the first advance, which has all of its marks. */
  private @Nullable WatchState restored = WatchState.NOTHING;

  private @Nullable Thread thread;

  /** A file system can swallow the interrupt. */
  private volatile boolean closed;

  private volatile @Nullable Throwable failure;
  private volatile CompletableFuture<Void> available = new CompletableFuture<>();

  WatchReader(Watch watch, Counter rowsRead) {
    this.watch = watch;
    this.rowsRead = rowsRead;
  }

  @Override
  public void addSplits(List<WatchState> parts) {
    restored = parts.stream().reduce(requireNonNull(restored), WatchState::plus);
    available.complete(null);
  }

  @Override
  public InputStatus pollNext(ReaderOutput<RowData> output) throws Exception {
    WatchState start = restored;
    if (thread == null && start != null && start.started()) {
      thread = new Thread(() -> run(start), "lance-tier-watcher");
      thread.setDaemon(true);
      thread.start();
    }
    if (available.isDone()) {
      available = new CompletableFuture<>();
    }
    Throwable failed = failure;
    Advance advance = queue.poll();
    if (advance == null) {
      if (failed != null) {
        ExceptionUtils.rethrowException(failed);
      }
      return InputStatus.NOTHING_AVAILABLE;
    }
    advance.rows().forEach(output::collect);
    rowsRead.inc(advance.rows().size());
    advance.marks().forEach(mark -> emitted.put(mark.id(), mark));
    advance.forgotten().forEach(emitted::remove);
    restored = null;
    // Flink may stop polling, as for a checkpoint, and then waits for the future.
    available.complete(null);
    return InputStatus.MORE_AVAILABLE;
  }

  private void run(WatchState start) {
    try {
      List<FileMark> marks = PathState.marksOf(start, watch);
      offer(new Advance(List.of(), marks, List.of()));
      Watcher watcher = new Watcher(watch, marks, System::currentTimeMillis, this::offer);
      while (!closed) {
        watcher.scan();
        Thread.sleep(watch.interval().toMillis());
      }
    } catch (Throwable e) {
      failure = e;
      available.complete(null);
    }
  }

  private void offer(Advance advance) throws InterruptedException {
    if (closed) {
      throw new InterruptedException();
    }
    queue.put(advance);
    available.complete(null);
  }

  @Override
  public CompletableFuture<Void> isAvailable() {
    return available;
  }

  @Override
  public List<WatchState> snapshotState(long checkpoint) {
    WatchState state = restored != null ? restored : WatchState.of(List.copyOf(emitted.values()));
    return state.equals(WatchState.NOTHING) ? List.of() : List.of(state);
  }

  @Override
  public void start() {}

  @Override
  public void notifyNoMoreSplits() {}

  @Override
  public void close() {
    closed = true;
    if (thread != null) {
      thread.interrupt();
    }
  }
}
