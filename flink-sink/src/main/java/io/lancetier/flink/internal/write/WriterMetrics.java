package io.lancetier.flink.internal.write;

import static java.util.Objects.requireNonNull;

import io.lancetier.flink.internal.TableMetrics;
import io.lancetier.lake.write.WriteListener;
import java.time.Duration;
import java.util.EnumMap;
import java.util.Map;
import java.util.function.Consumer;
import org.apache.flink.metrics.Counter;
import org.apache.flink.metrics.Gauge;
import org.apache.flink.metrics.MetricGroup;
import org.apache.flink.metrics.groups.SinkWriterMetricGroup;
import org.jspecify.annotations.Nullable;

/** A writer's metrics. Their names are public. */
final class WriterMetrics implements WriteListener {
  private final SinkWriterMetricGroup standard;
  private final MetricGroup group;
  private final Map<FlushCause, Counter> flushes = new EnumMap<>(FlushCause.class);
  private final Counter badRows;
  private volatile long sendMillis;
  private volatile long lastBatchBytes;
  private @Nullable Consumer<String> warnings;

  WriterMetrics(SinkWriterMetricGroup standard, MetricGroup own, String table) {
    this.standard = standard;
    group = TableMetrics.of(own, table);
    flushes.put(FlushCause.ROWS, group.counter("flushesByRows"));
    flushes.put(FlushCause.BYTES, group.counter("flushesByBytes"));
    flushes.put(FlushCause.MEMORY, group.counter("flushesByMemory"));
    flushes.put(FlushCause.FILE, group.counter("flushesByFile"));
    flushes.put(FlushCause.CHECKPOINT, group.counter("flushesByCheckpoint"));
    badRows = group.counter("badRows");
    group.gauge("lastBatchBytes", (Gauge<Long>) () -> lastBatchBytes);
  }

  /**
   * Makes {@link #sent} the operator's standard gauge. Of the metrics of one operator's tables, one
   * may do so.
   */
  WriterMetrics withSendTime() {
    standard.setCurrentSendTimeGauge(() -> sendMillis);
    return this;
  }

  /** A place for warnings that a reporter can follow. */
  Consumer<String> warnings() {
    warnings = warnings != null ? warnings : TableMetrics.warnings(group);
    return warnings;
  }

  void watchBuffer(Gauge<Long> bytes) {
    group.gauge("bufferedBytes", bytes);
  }

  @Override
  public void flushed(FlushCause cause, int rows, long bytes) {
    // The files of many tables are finished side by side.
    synchronized (standard) {
      requireNonNull(flushes.get(cause)).inc();
      lastBatchBytes = bytes;
      standard.getNumRecordsSendCounter().inc(rows);
      standard.getNumBytesSendCounter().inc(bytes);
    }
  }

  void badRow() {
    badRows.inc();
    standard.getNumRecordsSendErrorsCounter().inc();
  }

  void sent(Duration took) {
    sendMillis = took.toMillis();
  }
}
