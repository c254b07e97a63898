package io.lancetier.benchmark;

import static org.assertj.core.api.Assertions.assertThat;

import io.lancetier.benchmark.Workload.Row;
import io.lancetier.lake.commit.CommitListener;
import io.lancetier.lake.config.TableOptions;
import io.lancetier.lake.maintenance.Maintainer;
import io.lancetier.lake.maintenance.cycle.CycleListener;
import io.lancetier.lake.maintenance.worker.ProcessWorkers;
import io.lancetier.lake.testing.TestSink;
import io.lancetier.lake.upsert.UpsertWriter;
import io.lancetier.lake.write.RowWriter;
import io.lancetier.lake.write.TableTarget;
import io.lancetier.lake.write.WriteListener;
import io.lancetier.lake.write.WriterOutput;
import java.nio.file.Path;
import java.time.InstantSource;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.stream.Stream;

/** This sink's writer, committer and maintenance, as a job runs them but without Flink. */
final class SinkKeeper implements Keeper {
  private final Workload workload;
  private final TableOptions options;
  private final TestSink sink;
  private final List<RuntimeException> failures = new CopyOnWriteArrayList<>();
  private final ProcessWorkers workers = new ProcessWorkers();
  private final Maintainer maintainer;

  SinkKeeper(Path table, Workload workload) {
    this.workload = workload;
    Map<String, String> properties = new HashMap<>(Map.of("path", table.toString()));
    workload
        .indexes()
        .forEach(index -> properties.put("index." + index.column() + ".type", index.ours()));
    workload
        .expiry()
        .ifPresent(
            age ->
                properties.putAll(
                    Map.of("expiry.column", "time", "expiry.after", age.toDays() + "d")));
    options = TableOptions.parse(properties);
    sink =
        TestSink.start(
            TestSink.setup(
                options,
                workload.schema(),
                workload.key(),
                CommitListener.NONE,
                InstantSource.system()),
            null);
    commit(workload.rows());
    // The memory that the first build takes ends with its workers.
    try (ProcessWorkers builders = new ProcessWorkers()) {
      new Maintainer(options, "benchmark", builders, CycleListener.NONE).runToCompletion();
    }
    CycleListener listener =
        new CycleListener() {
          @Override
          public void failed(String step, RuntimeException cause) {
            failures.add(new IllegalStateException(step, cause));
          }
        };
    maintainer = new Maintainer(options, "benchmark", workers, listener);
  }

  @Override
  public double commit(List<Row> rows) {
    return Meter.millis(() -> commit(rows.stream()));
  }

  private void commit(Stream<Row> rows) {
    TableTarget target = TableTarget.open(options, workload.schema(), false);
    if (workload.key().isEmpty()) {
      try (RowWriter writer = target.newWriter(WriteListener.NONE)) {
        rows.forEach(row -> writer.write(row, same -> ArrowRows.fill(writer.columns(), row)));
        sink.collect(new WriterOutput(0, writer.finish(), List.of()));
      }
    } else {
      try (UpsertWriter writer = new UpsertWriter(target, workload.key(), WriteListener.NONE)) {
        rows.forEach(row -> writer.upsert(row, same -> ArrowRows.fill(writer.columns(), row)));
        sink.collect(writer.finish(0));
      }
    }
    sink.checkpoint();
    assertThat(sink.commits().pendingCommits()).as("pending commits").isZero();
  }

  @Override
  public double maintain() {
    double millis = Meter.millis(() -> maintainer.runCycle(false));
    assertThat(failures).isEmpty();
    return millis;
  }

  /** What the command {@code maintain} does. */
  void maintainWhole() {
    maintainer.runToCompletion();
  }

  @Override
  public Stream<ProcessHandle> processes() {
    return Stream.concat(Stream.of(ProcessHandle.current()), ProcessHandle.current().descendants());
  }

  @Override
  public void close() {
    workers.close();
    sink.commits().close();
  }
}
