package io.lancetier.formats.files;

import static java.util.Objects.requireNonNull;

import io.lancetier.formats.input.ReadAhead;
import java.io.IOException;
import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import org.apache.flink.api.connector.source.ReaderOutput;
import org.apache.flink.api.connector.source.SourceReader;
import org.apache.flink.core.io.InputStatus;
import org.apache.flink.metrics.Counter;
import org.apache.flink.table.data.RowData;
import org.jspecify.annotations.Nullable;

/** Runs a {@link Watcher} on a thread of its own, and saves how far its rows have been emitted. */
final class WatchReader implements SourceReader<RowData, WatchState> {
  private static final int QUEUED_BATCHES = 8;

  private final Watch watch;
  private final Counter rowsRead;
  private final ReadAhead<Advance> ahead = new ReadAhead<>("lance-tier-watcher", QUEUED_BATCHES);
  private final Map<Long, FileMark> emitted = new LinkedHashMap<>();

  /** Stands until the first advance, which has all of its marks. */
  private @Nullable WatchState restored = WatchState.NOTHING;

  WatchReader(Watch watch, Counter rowsRead) {
    this.watch = watch;
    this.rowsRead = rowsRead;
  }

  @Override
  public void addSplits(List<WatchState> parts) {
    restored = parts.stream().reduce(requireNonNull(restored), WatchState::plus);
    ahead.wake();
  }

  @Override
  public InputStatus pollNext(ReaderOutput<RowData> output) throws Exception {
    WatchState start = restored;
    if (start != null && start.started()) {
      ahead.start(() -> run(start));
    }
    return ahead.poll(
        advance -> {
          advance.rows().forEach(output::collect);
          rowsRead.inc(advance.rows().size());
          advance.marks().forEach(mark -> emitted.put(mark.id(), mark));
          advance.forgotten().forEach(emitted::remove);
          restored = null;
        });
  }

  private void run(WatchState start) throws IOException, InterruptedException {
    List<FileMark> marks = PathState.marksOf(start, watch);
    ahead.offer(new Advance(List.of(), marks, List.of()));
    Watcher watcher = new Watcher(watch, marks, System::currentTimeMillis, ahead::offer);
    while (!ahead.isStopped()) {
      watcher.scan();
      Thread.sleep(watch.interval().toMillis());
    }
  }

  @Override
  public CompletableFuture<Void> isAvailable() {
    return ahead.isAvailable();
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
  public void close() throws InterruptedException {
    ahead.stop(Duration.ZERO);
  }
}
