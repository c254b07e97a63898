package io.lancetier.engine.testing;

import static io.lancetier.engine.testing.RawRows.LONG;

import io.lancetier.engine.Allocators;
import io.lancetier.engine.disk.TableFolder;
import io.lancetier.engine.filter.FilterSql;
import io.lancetier.engine.jni.NativeLibraries;
import io.lancetier.engine.store.TableLocation;
import io.lancetier.engine.table.Batches;
import io.lancetier.engine.table.LanceTable;
import io.lancetier.engine.table.Scan;
import io.lancetier.engine.table.Snapshot;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.UUID;
import java.util.function.Function;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.arrow.vector.BigIntVector;
import org.apache.arrow.vector.FieldVector;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.apache.arrow.vector.ipc.ArrowReader;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.commons.lang3.exception.ExceptionUtils;
import org.lance.CommitBuilder;
import org.lance.Dataset;
import org.lance.Fragment;
import org.lance.FragmentMetadata;
import org.lance.Transaction;
import org.lance.WriteParams;
import org.lance.cleanup.CleanupPolicy;
import org.lance.compaction.Compaction;
import org.lance.compaction.CompactionOptions;
import org.lance.compaction.CompactionTask;
import org.lance.compaction.RewriteResult;
import org.lance.compaction.TaskData;
import org.lance.file.LanceFileWriter;
import org.lance.index.IndexOptions;
import org.lance.index.IndexParams;
import org.lance.index.IndexType;
import org.lance.index.scalar.ScalarIndexParams;
import org.lance.ipc.LanceScanner;
import org.lance.ipc.ScanOptions;
import org.lance.operation.Append;
import org.lance.operation.Operation;

/** A table that the SDK alone reads and writes, without any workaround. */
public record Raw(Path folder, String format) {
  /** Work on an open handle. */
  public interface Action {
    void run(Dataset dataset) throws Exception;
  }

  public Raw {
    NativeLibraries.load();
  }

  public Raw(Path folder) {
    this(folder, "2.1");
  }

  /** The same table behind the workarounds. */
  public LanceTable guarded() {
    return new LanceTable(TableLocation.local(folder), Duration.ofSeconds(10));
  }

  public Dataset open() {
    return Dataset.open().allocator(Allocators.SHARED).uri(folder.toString()).build();
  }

  public <T> T get(Function<Dataset, T> query) {
    try (Dataset dataset = open()) {
      return query.apply(dataset);
    }
  }

  public Raw run(Action action) {
    try (Dataset dataset = open()) {
      action.run(dataset);
    } catch (Exception e) {
      throw ExceptionUtils.asRuntimeException(e);
    }
    return this;
  }

  public long version() {
    return get(Dataset::version);
  }

  /** Adds a fragment whose ids follow the table's, or creates the table with it. */
  public Raw append(Field column, List<?> values) {
    try (VectorSchemaRoot batch =
        RawRows.batch(exists() ? get(Dataset::countRows) : 0, column, values)) {
      return append(batch);
    }
  }

  public Raw append(VectorSchemaRoot batch) {
    try (ArrowReader rows = RawRows.reader(batch)) {
      Dataset.write()
          .allocator(Allocators.SHARED)
          .uri(folder.toString())
          .mode(exists() ? WriteParams.WriteMode.APPEND : WriteParams.WriteMode.CREATE)
          .dataStorageVersion(format)
          .reader(rows)
          .execute()
          .close();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    return this;
  }

  /** Adds fragments of ten rows, each with a 7 in {@link RawRows#LONG}. */
  public Raw fragments(int count) {
    IntStream.range(0, count).forEach(i -> append(LONG, Collections.nCopies(10, 7)));
    return this;
  }

  private boolean exists() {
    return Files.exists(folder.resolve("_versions"));
  }

  /** Writes a fragment, and commits nothing. */
  public List<FragmentMetadata> stage(VectorSchemaRoot batch) {
    try (batch) {
      return Fragment.write()
          .datasetUri(folder.toString())
          .allocator(Allocators.SHARED)
          .data(batch)
          .mode(WriteParams.WriteMode.APPEND)
          .dataStorageVersion(format)
          .execute();
    }
  }

  /** Writes batches to a file in the data folder, as the project's writers do. */
  public Path writeFile(VectorSchemaRoot... batches) throws Exception {
    Path file = folder.resolve("data").resolve(UUID.randomUUID() + ".lance");
    try (LanceFileWriter writer =
        LanceFileWriter.open(
            file.toString(), Allocators.SHARED, null, Optional.of(format), Map.of())) {
      for (VectorSchemaRoot batch : batches) {
        try (batch) {
          writer.write(batch);
        }
      }
    }
    return file;
  }

  public long commit(long readVersion, Operation operation) {
    return commit(new CommitBuilder(folder.toString(), Allocators.SHARED), readVersion, operation);
  }

  public static long commit(CommitBuilder builder, long readVersion, Operation operation) {
    try (Transaction transaction = new Transaction(readVersion, operation);
        Dataset committed = builder.execute(transaction)) {
      return committed.version();
    }
  }

  public static Append appending(List<FragmentMetadata> fragments) {
    return Append.builder().fragments(fragments).build();
  }

  /** Builds a scalar index with the name {@code <column>_idx}. */
  public Raw index(String column, IndexType type) {
    return run(dataset -> dataset.createIndex(indexOptions(column, type).build()));
  }

  public static IndexOptions.Builder indexOptions(String column, IndexType type) {
    ScalarIndexParams params =
        ScalarIndexParams.create(
            type.name().toLowerCase(Locale.ROOT).replace("_", ""),
            type == IndexType.INVERTED
                ? "{\"base_tokenizer\":\"simple\",\"language\":\"English\",\"with_position\":true}"
                : "{}");
    return IndexOptions.builder(
            List.of(column), type, IndexParams.builder().setScalarIndexParams(params).build())
        .withIndexName(column + "_idx");
  }

  public Raw delete(String filter) {
    return run(dataset -> dataset.delete(filter));
  }

  public static RewriteResult rewrite(Dataset dataset, Integer... fragments) {
    return new CompactionTask(
            new TaskData(
                Stream.of(fragments).map(id -> dataset.getFragment(id).metadata()).toList()),
            dataset.version(),
            CompactionOptions.builder().build())
        .execute(dataset);
  }

  public static void commitDeferred(Dataset dataset, RewriteResult result) {
    Compaction.commitCompaction(
        dataset, List.of(result), CompactionOptions.builder().withDeferIndexRemap(true).build());
  }

  public Raw compactDeferred(Integer... fragments) {
    return run(dataset -> commitDeferred(dataset, rewrite(dataset, fragments)));
  }

  public Raw removeOldVersions() {
    return run(
        dataset ->
            dataset.cleanupWithPolicy(
                CleanupPolicy.builder()
                    .withBeforeVersion(dataset.version())
                    .withErrorIfTaggedOldVersions(false)
                    .build()));
  }

  /** A column of the rows that a scan gives, in their order. */
  public List<Object> values(String column, ScanOptions.Builder scan) {
    List<Object> values = new ArrayList<>();
    run(
        dataset -> {
          try (LanceScanner scanner = dataset.newScan(scan.build());
              ArrowReader rows = scanner.scanBatches()) {
            while (rows.loadNextBatch()) {
              FieldVector vector = rows.getVectorSchemaRoot().getVector(column);
              IntStream.range(0, vector.getValueCount())
                  .forEach(row -> values.add(vector.getObject(row)));
            }
          }
        });
    return values;
  }

  /** Sorted, with any duplicates. */
  public List<Integer> ids(ScanOptions.Builder scan) {
    return values("id", scan).stream().map(id -> ((Long) id).intValue()).sorted().toList();
  }

  public List<Integer> ids() {
    return ids(new ScanOptions.Builder());
  }

  public List<Integer> ids(String filter) {
    return ids(new ScanOptions.Builder().filter(filter));
  }

  /** The same through the workarounds. */
  public List<Integer> guardedIds(String filter) {
    try (Snapshot latest = guarded().latest()) {
      return ids(latest, new Scan().filter(FilterSql.of(filter, latest.schema())));
    }
  }

  public static List<Integer> ids(Snapshot snapshot, Scan scan) {
    List<Integer> ids = new ArrayList<>();
    try (Batches batches = snapshot.scan(scan.columns(List.of("id")))) {
      while (batches.next()) {
        BigIntVector vector = (BigIntVector) batches.batch().getVector("id");
        IntStream.range(0, vector.getValueCount()).forEach(row -> ids.add((int) vector.get(row)));
      }
    }
    return ids.stream().sorted().toList();
  }

  public static List<Integer> range(int from, int to) {
    return IntStream.range(from, to).boxed().toList();
  }

  public List<Path> files(String subfolder) {
    return TableFolder.list(folder.resolve(subfolder));
  }
}
