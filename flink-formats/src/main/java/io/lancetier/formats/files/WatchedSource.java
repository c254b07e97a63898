package io.lancetier.formats.files;

import java.util.List;
import org.apache.flink.api.connector.source.Boundedness;
import org.apache.flink.api.connector.source.Source;
import org.apache.flink.api.connector.source.SourceReader;
import org.apache.flink.api.connector.source.SourceReaderContext;
import org.apache.flink.api.connector.source.SplitEnumerator;
import org.apache.flink.api.connector.source.SplitEnumeratorContext;
import org.apache.flink.core.io.SimpleVersionedSerializer;
import org.apache.flink.table.data.RowData;
import org.jspecify.annotations.Nullable;

/**
 * A watched folder as a Flink source, with a parallelism of 1. Which file is which can be told only
 * by reading them, so the reader that does so also lists the folder and holds all state.
 */
public final class WatchedSource implements Source<RowData, WatchState, WatchState> {
  private static final long serialVersionUID = 1L;

  private final Watch watch;

  public WatchedSource(Watch watch) {
    this.watch = watch;
  }

  @Override
  public Boundedness getBoundedness() {
    return Boundedness.CONTINUOUS_UNBOUNDED;
  }

  @Override
  public SourceReader<RowData, WatchState> createReader(SourceReaderContext context) {
    return new WatchReader(
        watch, context.metricGroup().getIOMetricGroup().getNumRecordsInCounter());
  }

  @Override
  public SplitEnumerator<WatchState, WatchState> createEnumerator(
      SplitEnumeratorContext<WatchState> context) {
    return new Handover(context, WatchState.of(List.of()));
  }

  @Override
  public SplitEnumerator<WatchState, WatchState> restoreEnumerator(
      SplitEnumeratorContext<WatchState> context, WatchState saved) {
    return new Handover(context, saved);
  }

  @Override
  public SimpleVersionedSerializer<WatchState> getSplitSerializer() {
    return new WatchState.Serializer(false);
  }

  @Override
  public SimpleVersionedSerializer<WatchState> getEnumeratorCheckpointSerializer() {
    return new WatchState.Serializer(true);
  }

  /** Gives its state to the first reader, and takes it back if that fails before a checkpoint. */
  private static final class Handover implements SplitEnumerator<WatchState, WatchState> {
    private final SplitEnumeratorContext<WatchState> context;
    private WatchState state;

    Handover(SplitEnumeratorContext<WatchState> context, WatchState state) {
      this.context = context;
      this.state = state;
    }

    @Override
    public void addReader(int subtask) {
      if (state.started()) {
        context.assignSplit(state, subtask);
        state = WatchState.NOTHING;
      }
    }

    @Override
    public void addSplitsBack(List<WatchState> splits, int subtask) {
      state = splits.stream().reduce(state, WatchState::plus);
    }

    @Override
    public WatchState snapshotState(long checkpoint) {
      return state;
    }

    @Override
    public void start() {}

    @Override
    public void handleSplitRequest(int subtask, @Nullable String host) {}

    @Override
    public void close() {}
  }
}
