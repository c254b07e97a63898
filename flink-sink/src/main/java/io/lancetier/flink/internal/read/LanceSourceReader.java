package io.lancetier.flink.internal.read;

import static java.util.Objects.requireNonNull;

import io.lancetier.engine.Parallel;
import io.lancetier.lake.config.Property;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicReference;
import org.apache.flink.api.connector.source.SourceReaderContext;
import org.apache.flink.connector.base.source.reader.RecordsBySplits;
import org.apache.flink.connector.base.source.reader.RecordsWithSplitIds;
import org.apache.flink.connector.base.source.reader.SingleThreadMultiplexSourceReaderBase;
import org.apache.flink.connector.base.source.reader.splitreader.SplitReader;
import org.apache.flink.connector.base.source.reader.splitreader.SplitsChange;
import org.apache.flink.table.data.RowData;

/** Emits what a second thread reads, one split after another. */
public final class LanceSourceReader
    extends SingleThreadMultiplexSourceReaderBase<
        Chunk, RowData, LanceSplit, AtomicReference<LanceSplit>> {
  private final OpenVersion open;
  private final ChangesPin pin;

  public static LanceSourceReader of(SourceSpec spec, SourceReaderContext context) {
    return new LanceSourceReader(
        spec, context, new OpenVersion(spec.selection().table()), new ChangesPin(spec.options()));
  }

  private LanceSourceReader(
      SourceSpec spec, SourceReaderContext context, OpenVersion open, ChangesPin pin) {
    super(
        () -> new Fetcher(spec, open),
        (chunk, output, state) -> {
          chunk.rows().forEach(output::collect);
          state.set(chunk.rest());
          pin.reached(chunk.rest().version().version());
          // Flink counts one record for each chunk.
          context
              .metricGroup()
              .getIOMetricGroup()
              .getNumRecordsInCounter()
              .inc(chunk.rows().size() - 1L);
        },
        context.getConfiguration(),
        context);
    this.open = open;
    this.pin = pin;
  }

  @Override
  public List<LanceSplit> snapshotState(long checkpoint) {
    List<LanceSplit> splits = super.snapshotState(checkpoint);
    pin.checkpointBegins(checkpoint, splits);
    return splits;
  }

  @Override
  public void notifyCheckpointComplete(long checkpoint) throws Exception {
    super.notifyCheckpointComplete(checkpoint);
    pin.checkpointCompletes(checkpoint);
  }

  @Override
  public void start() {
    requestIfIdle();
  }

  @Override
  protected void onSplitFinished(Map<String, AtomicReference<LanceSplit>> finished) {
    requestIfIdle();
  }

  private void requestIfIdle() {
    if (getNumberOfCurrentlyAssignedSplits() == 0) {
      context.sendSplitRequest();
    }
  }

  @Override
  protected AtomicReference<LanceSplit> initializedState(LanceSplit split) {
    if (split.fragments() == null) {
      pin.begin(split);
    }
    return new AtomicReference<>(split.named());
  }

  @Override
  protected LanceSplit toSplitType(String id, AtomicReference<LanceSplit> state) {
    return requireNonNull(state.get());
  }

  @Override
  public void close() throws Exception {
    try (open) {
      super.close();
    }
  }

  private static final class Fetcher implements SplitReader<Chunk, LanceSplit> {
    private final SourceSpec spec;
    private final OpenVersion open;
    private final Deque<SplitCursor> cursors = new ArrayDeque<>();
    private final Semaphore wakeUps = new Semaphore(0);

    Fetcher(SourceSpec spec, OpenVersion open) {
      this.spec = spec;
      this.open = open;
    }

    @Override
    public RecordsWithSplitIds<Chunk> fetch() {
      RecordsBySplits.Builder<Chunk> records = new RecordsBySplits.Builder<>();
      SplitCursor cursor = cursors.peek();
      if (cursor != null) {
        records.addAll(
            cursor.id(),
            spec.selection()
                .table()
                .retry(
                    () -> {
                      cursor.close();
                      open.close();
                    },
                    cursor::next));
        if (cursor.isFinished()) {
          cursors.remove().close();
          records.addFinishedSplit(cursor.id());
        } else if (cursor.isIdle()) {
          pause();
        }
      }
      return records.build();
    }

    private void pause() {
      try {
        if (wakeUps.tryAcquire(
            spec.options().get(Property.POLL_INTERVAL).toNanos(), TimeUnit.NANOSECONDS)) {
          wakeUps.drainPermits();
        }
      } catch (InterruptedException e) {
        throw Parallel.cancelled(e);
      }
    }

    @Override
    public void handleSplitsChanges(SplitsChange<LanceSplit> change) {
      change.splits().forEach(split -> cursors.add(new SplitCursor(spec, open, split)));
    }

    @Override
    public void wakeUp() {
      wakeUps.release();
    }

    @Override
    public void close() {
      cursors.forEach(SplitCursor::close);
    }
  }
}
