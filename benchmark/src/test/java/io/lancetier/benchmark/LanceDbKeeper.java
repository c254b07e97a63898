package io.lancetier.benchmark;

import io.lancetier.benchmark.Workload.Index;
import io.lancetier.benchmark.Workload.Row;
import io.lancetier.lake.testing.Outside;
import io.lancetier.lake.testing.Tables;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.stream.Stream;
import org.lance.index.IndexType;

/** LanceDB's own {@code add}, {@code mergeInsert}, {@code delete} and {@code optimize}. */
final class LanceDbKeeper implements Keeper {
  private final Workload workload;
  private final Path file;
  private final LanceDb writer;

  LanceDbKeeper(Path table, Workload workload) throws IOException {
    this.workload = workload;
    file = table.resolveSibling("rows.arrow");
    ArrowRows.write(file, workload.schema(), workload.rows());
    // The memory that the load takes ends with its process.
    try (LanceDb loader = new LanceDb()) {
      List<Index> indexes =
          workload.indexes().stream().filter(index -> index.type() != null).toList();
      loader.call(
          "create",
          Map.of("folder", table.toString(), "file", file.toString(), "indexes", indexes));
    }
    // LanceDB cannot make a zone map, but its optimize() keeps one up.
    for (Index index : workload.indexes()) {
      if (index.type() == null) {
        new Outside(Tables.options(table))
            .index(
                index.column() + "_idx",
                index.column(),
                IndexType.valueOf(index.ours().toUpperCase(Locale.ROOT)));
      }
    }
    writer = new LanceDb();
    writer.call("open", Map.of("folder", table.toString()));
  }

  @Override
  public double commit(List<Row> rows) throws IOException {
    ArrowRows.write(file, workload.schema(), rows.stream());
    return writer.call("write", Map.of("file", file.toString(), "key", workload.key())).asDouble();
  }

  @Override
  public double maintain() throws IOException {
    String expired =
        workload
            .expiry()
            .map(
                age ->
                    LogLines.filter("<", Instant.now().truncatedTo(ChronoUnit.SECONDS).minus(age)))
            .orElse("");
    return writer.call("optimize", Map.of("expired", expired)).asDouble();
  }

  @Override
  public Stream<ProcessHandle> processes() {
    return Stream.of(writer.process());
  }

  @Override
  public void close() {
    writer.close();
  }
}
