package io.lancetier.lake.testing;

import com.google.protobuf.ByteString;
import com.google.protobuf.UnknownFieldSet;
import io.lancetier.engine.Allocators;
import io.lancetier.engine.file.WrittenFile;
import io.lancetier.lake.config.TableOptions;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Locale;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.apache.arrow.c.ArrowArrayStream;
import org.apache.arrow.c.Data;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.apache.arrow.vector.ipc.ArrowReader;
import org.apache.arrow.vector.ipc.ArrowStreamReader;
import org.apache.arrow.vector.ipc.ArrowStreamWriter;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.arrow.vector.types.pojo.Schema;
import org.lance.CommitBuilder;
import org.lance.Dataset;
import org.lance.ReadOptions;
import org.lance.Transaction;
import org.lance.cleanup.CleanupPolicy;
import org.lance.compaction.Compaction;
import org.lance.compaction.CompactionOptions;
import org.lance.compaction.CompactionTask;
import org.lance.compaction.RewriteResult;
import org.lance.compaction.TaskData;
import org.lance.file.LanceFileReader;
import org.lance.index.DistanceType;
import org.lance.index.IndexOptions;
import org.lance.index.IndexParams;
import org.lance.index.IndexType;
import org.lance.index.scalar.InvertedIndexParams;
import org.lance.index.scalar.ScalarIndexParams;
import org.lance.index.vector.VectorIndexParams;
import org.lance.operation.Operation;
import org.lance.operation.Overwrite;
import org.lance.operation.Restore;
import org.lance.operation.Update;

/** Another tool, which uses the SDK directly and knows nothing of sinks or leases. */
public record Outside(TableOptions options) {
  public Dataset open() {
    return Dataset.open()
        .allocator(Allocators.SHARED)
        .uri(options.location().uri())
        .readOptions(
            new ReadOptions.Builder().setStorageOptions(options.location().storage()).build())
        .build();
  }

  public void run(Consumer<Dataset> action) {
    try (Dataset dataset = open()) {
      action.accept(dataset);
    }
  }

  /** Makes the table, in format 2.0, with fragments of this many rows. */
  public void create(VectorSchemaRoot rows, int rowsEach) throws IOException {
    ByteArrayOutputStream bytes = new ByteArrayOutputStream();
    try (ArrowStreamWriter writer = new ArrowStreamWriter(rows, null, bytes)) {
      writer.writeBatch();
    }
    try (ArrowReader reader =
        new ArrowStreamReader(new ByteArrayInputStream(bytes.toByteArray()), Allocators.SHARED)) {
      Dataset.write()
          .allocator(Allocators.SHARED)
          .uri(options.location().uri())
          .dataStorageVersion("2.0")
          .maxRowsPerFile(rowsEach)
          .reader(reader)
          .execute()
          .close();
    }
  }

  /** Sets the writer feature flags in the latest manifest, as a newer Lance would have. */
  public void setWriterFlags(long flags) {
    Path file =
        Path.of(
            options.location().uri(),
            "_versions",
            Long.toUnsignedString(-1 - Tables.version(options)) + ".manifest");
    try {
      ByteBuffer old = ByteBuffer.wrap(Files.readAllBytes(file)).order(ByteOrder.LITTLE_ENDIAN);
      int footer = old.limit() - 16;
      int start = (int) old.getLong(footer);
      byte[] message =
          UnknownFieldSet.parseFrom(ByteString.copyFrom(old.array(), start + 4, old.getInt(start)))
              .toBuilder()
              .addField(10, UnknownFieldSet.Field.newBuilder().addVarint(flags).build())
              .build()
              .toByteArray();
      ByteBuffer edited =
          ByteBuffer.allocate(start + 4 + message.length + 16).order(ByteOrder.LITTLE_ENDIAN);
      edited
          .put(old.array(), 0, start)
          .putInt(message.length)
          .put(message)
          .put(old.array(), footer, 16);
      Files.write(file, edited.array());
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  public void delete(String filter) {
    run(dataset -> dataset.delete(filter));
  }

  public void compact() {
    run(Dataset::compact);
  }

  public void compactDeferred(Integer... fragments) {
    run(dataset -> commitDeferred(dataset, rewrite(dataset, fragments)));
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

  public void removeOldVersions() {
    run(
        dataset ->
            dataset.cleanupWithPolicy(
                CleanupPolicy.builder()
                    .withBeforeVersion(dataset.version())
                    .withErrorIfTaggedOldVersions(false)
                    .build()));
  }

  public void overwrite() {
    run(
        dataset ->
            commit(
                dataset.version(),
                Overwrite.builder().fragments(List.of()).schema(dataset.getSchema()).build()));
  }

  public void restore(long version) {
    run(dataset -> commit(dataset.version(), Restore.builder().version(version).build()));
  }

  /** Rewrites a column of the first fragment, in which the row {@code id} gets this number. */
  public void updateColumn(Path scratch, long id, String column, int value) throws Exception {
    Schema change =
        new Schema(
            List.of(
                Field.nullable("text", ArrowType.Utf8.INSTANCE), Tables.SCHEMA.findField(column)));
    WrittenFile file =
        Tables.write(
                Tables.options(scratch),
                change,
                List.of(id),
                (columns, row) -> {
                  Tables.fill(columns.get(0), "text", row, 0);
                  Tables.fill(columns.get(1), column, value, value);
                })
            .get(0);
    try (Dataset dataset = open();
        LanceFileReader values =
            LanceFileReader.open(
                scratch.resolve("data/" + file.name()).toString(), Allocators.SHARED);
        ArrowArrayStream stream = ArrowArrayStream.allocateNew(Allocators.SHARED)) {
      ByteArrayOutputStream bytes = new ByteArrayOutputStream();
      try (ArrowReader rows = values.readAll(null, null, 1);
          ArrowStreamWriter writer =
              new ArrowStreamWriter(rows.getVectorSchemaRoot(), null, bytes)) {
        rows.loadNextBatch();
        writer.writeBatch();
      }
      Data.exportArrayStream(
          Allocators.SHARED,
          new ArrowStreamReader(new ByteArrayInputStream(bytes.toByteArray()), Allocators.SHARED),
          stream);
      var updated = dataset.getFragments().get(0).updateColumns(stream, "text", "text");
      commit(
          dataset.version(),
          Update.builder()
              .updatedFragments(List.of(updated.getUpdatedFragment()))
              .fieldsModified(updated.getFieldsModified())
              .build());
    }
  }

  public void commit(long readVersion, Operation operation) {
    try (Transaction transaction = new Transaction(readVersion, operation)) {
      new CommitBuilder(options.location().uri(), Allocators.SHARED)
          .writeParams(options.location().storage())
          .execute(transaction)
          .close();
    }
  }

  public void index(String name, String column, IndexType type) {
    run(dataset -> index(dataset, name, column, type));
  }

  public static void index(Dataset dataset, String name, String column, IndexType type) {
    IndexParams.Builder params = IndexParams.builder();
    switch (type) {
      case IVF_FLAT -> params.setVectorIndexParams(VectorIndexParams.ivfFlat(2, DistanceType.L2));
      case INVERTED ->
          params.setScalarIndexParams(
              InvertedIndexParams.builder()
                  .baseTokenizer("whitespace")
                  .language("English")
                  .withPosition(true)
                  .build());
      default ->
          params.setScalarIndexParams(
              ScalarIndexParams.create(type.name().toLowerCase(Locale.ROOT).replace("_", "")));
    }
    dataset.createIndex(
        IndexOptions.builder(List.of(column), type, params.build()).withIndexName(name).build());
  }
}
