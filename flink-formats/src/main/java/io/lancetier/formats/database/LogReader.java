package io.lancetier.formats.database;

import io.lancetier.formats.input.ReadAhead;
import io.lancetier.formats.stream.MirrorReader;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import org.apache.flink.api.connector.source.ReaderOutput;
import org.apache.flink.api.connector.source.SourceReader;
import org.apache.flink.core.io.InputStatus;
import org.apache.flink.metrics.Counter;
import org.apache.flink.types.Row;

/**
 * Runs a {@link LogFollower} on a thread of its own, and saves how far its rows have been emitted.
 */
final class LogReader implements SourceReader<Row, LogPosition> {
  private static final Duration STOP_WAIT = Duration.ofSeconds(20);

  private final Database database;
  private final MirrorReader.Selection selection;
  private final Counter rowsRead;
  private final ReadAhead<LogFollower.Advance> ahead = new ReadAhead<>("lance-tier-log", 2);
  private final NavigableMap<Long, Map<String, Object>> checkpoints = new TreeMap<>();
  private LogPosition position;
  private Map<String, Object> completed = Map.of();
  private volatile Map<String, Object> landed = Map.of();

  LogReader(Database database, MirrorReader.Selection selection, String name, Counter rowsRead) {
    this.database = database;
    this.selection = selection;
    this.rowsRead = rowsRead;
    this.position = LogPosition.start(name, selection.toString());
  }

  /** Flink hands a restored one over before the start. */
  @Override
  public void addSplits(List<LogPosition> restored) {
    position = restored.get(0);
  }

  @Override
  public void start() {
    ahead.start(new LogFollower(database, selection, position, () -> landed, ahead::offer)::run);
  }

  @Override
  public InputStatus pollNext(ReaderOutput<Row> output) throws Exception {
    return ahead.poll(
        advance -> {
          advance.rows().forEach(output::collect);
          rowsRead.inc(advance.rows().size());
          position = advance.position();
        });
  }

  @Override
  public CompletableFuture<Void> isAvailable() {
    return ahead.isAvailable();
  }

  @Override
  public List<LogPosition> snapshotState(long checkpoint) {
    checkpoints.put(checkpoint, position.offset());
    return List.of(position);
  }

  /** A checkpoint's commits land only after this call, so the server hears of the one before. */
  @Override
  public void notifyCheckpointComplete(long checkpoint) {
    landed = completed;
    completed = checkpoints.getOrDefault(checkpoint, completed);
    checkpoints.headMap(checkpoint, true).clear();
  }

  @Override
  public void notifyNoMoreSplits() {}

  /** The next attempt needs the slot. */
  @Override
  public void close() throws InterruptedException {
    ahead.stop(STOP_WAIT);
  }
}
