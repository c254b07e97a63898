package io.lancetier.flink.internal.write;

import io.lancetier.flink.RowMapper;
import io.lancetier.flink.internal.SinkSpec;
import io.lancetier.flink.internal.convert.PartialRowException;
import io.lancetier.flink.internal.convert.RowJson;
import io.lancetier.flink.internal.convert.SpecialRows;
import io.lancetier.lake.commit.SinkCommits;
import io.lancetier.lake.ingest.BadRows;
import io.lancetier.lake.write.BadRowException;
import io.lancetier.lake.write.TableTarget;
import io.lancetier.lake.write.WriteResult;
import io.lancetier.lake.write.WriterOutput;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import org.apache.flink.api.connector.sink2.CommittingSinkWriter;
import org.apache.flink.api.connector.sink2.WriterInitContext;
import org.apache.flink.table.data.RowData;
import org.jspecify.annotations.Nullable;

/** Writes one subtask's rows into files, and reports the files at each barrier. It has no state. */
public final class LanceSinkWriter<T> implements CommittingSinkWriter<T, String> {
  private final SinkSpec spec;
  private final RowMapper<T> mapper;
  private final int index;
  private final WriterMetrics metrics;
  private final TableTarget target;
  private final BadRows badRows = new BadRows();
  private volatile RowDataWriter writer;
  private boolean truncated;

  public LanceSinkWriter(SinkSpec spec, RowMapper<T> mapper, WriterInitContext context) {
    this.mapper = mapper;
    this.index = context.getTaskInfo().getIndexOfThisSubtask();
    this.metrics =
        new WriterMetrics(
                context.metricGroup(),
                context.metricGroup().addGroup("lance"),
                spec.options().location().uri())
            .withSendTime();
    boolean restored = context.getRestoredCheckpointId().isPresent();
    this.target =
        restored
            ? TableTarget.awaitOpen(spec.options(), spec.schema())
            : TableTarget.open(spec.options(), spec.schema(), true);
    // Without a declared key, nothing routes a key's changes to one writer. Several writers
    // therefore take inserts only, and the committer keeps the last of each key.
    this.spec =
        spec.key().isEmpty() && context.getTaskInfo().getNumberOfParallelSubtasks() == 1
            ? spec.withKey(
                target
                    .table()
                    .withLatest(
                        latest ->
                            SinkCommits.check(
                                latest, spec.options(), spec.rowType().getFieldNames(), List.of())))
            : spec;
    this.writer = RowDataWriter.open(this.spec, target, metrics);
    metrics.watchBuffer(() -> writer.bufferedBytes());
  }

  @Override
  public void write(T element, Context context) {
    RowData row = null;
    try {
      row = mapper.map(element);
      if (SpecialRows.isTruncate(row)) {
        writer.close();
        writer = RowDataWriter.open(spec, target, metrics);
        truncated = true;
      } else {
        writer.write(row);
      }
    } catch (PartialRowException e) {
      reject(e.row(), e.bad());
    } catch (BadRowException e) {
      reject(row, e);
    }
  }

  private void reject(@Nullable RowData row, BadRowException bad) {
    metrics.badRow();
    badRows.reject(
        spec.options(),
        spec.options().location().uri(),
        () -> RowJson.of(row, spec.rowType()),
        RowJson.kind(row),
        bad);
    if (row != null) {
      writer.leaveOut(row);
    }
  }

  /** Flink calls {@link #prepareCommit} next, which does the work. */
  @Override
  public void flush(boolean endOfInput) {}

  @Override
  public Collection<String> prepareCommit() {
    long start = System.nanoTime();
    WriterOutput rows = writer.finish(index);
    WriteResult result =
        new WriteResult(truncated ? rows.afterTruncate() : rows, badRows.finish(index));
    truncated = false;
    metrics.sent(Duration.ofNanos(System.nanoTime() - start));
    List<String> messages = new ArrayList<>();
    if (result.table().changesRows() || result.deadLetters().changesRows()) {
      messages.add(WriteResult.JSON.write(result));
    }
    return messages;
  }

  @Override
  public void close() {
    writer.close();
    badRows.close();
  }
}
