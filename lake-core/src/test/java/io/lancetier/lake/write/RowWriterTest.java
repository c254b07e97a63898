package io.lancetier.lake.write;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;
import static org.awaitility.Awaitility.await;

import io.lancetier.engine.file.WrittenFile;
import io.lancetier.engine.store.EngineException;
import io.lancetier.lake.config.TableOptions;
import io.lancetier.lake.testing.Faults;
import io.lancetier.lake.testing.Tables;
import io.lancetier.lake.write.WriteListener.FlushCause;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Base64;
import java.util.List;
import java.util.SplittableRandom;
import java.util.concurrent.CancellationException;
import java.util.concurrent.CompletableFuture;
import java.util.stream.LongStream;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.arrow.vector.types.pojo.FieldType;
import org.apache.arrow.vector.types.pojo.Schema;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class RowWriterTest {
  private static final Schema NARROW =
      new Schema(List.of(Field.notNullable("id", new ArrowType.Int(64, true))));
  private static final Schema WIDE =
      new Schema(
          List.of(
              NARROW.getFields().get(0),
              new Field(
                  "blobs",
                  FieldType.nullable(ArrowType.List.INSTANCE),
                  List.of(Field.nullable("item", ArrowType.Binary.INSTANCE)))));

  private record Flush(FlushCause cause, int rows, long bytes) {}

  @TempDir Path dir;
  private final List<Flush> flushes = new ArrayList<>();

  private RowWriter writer(TableOptions options, Schema schema) {
    return TableTarget.open(options, schema, true)
        .newWriter((cause, rows, bytes) -> flushes.add(new Flush(cause, rows, bytes)));
  }

  private static void write(RowWriter writer, long id, int blobBytes) {
    writer.write(
        id,
        same -> {
          ((FixedColumn) writer.columns().get(0)).append(id);
          if (writer.columns().size() > 1) {
            ListColumn blobs = (ListColumn) writer.columns().get(1);
            blobs.begin(1);
            byte[] blob = new byte[blobBytes];
            new SplittableRandom(id).nextBytes(blob);
            ((BytesColumn) blobs.elements()).append(blob);
          }
        });
  }

  private List<WrittenFile> writeAll(TableOptions options, Schema schema, int rows, int blobBytes) {
    try (RowWriter writer = writer(options, schema)) {
      for (int id = 0; id < rows; id++) {
        write(writer, id, blobBytes);
      }
      List<WrittenFile> files = writer.finish();
      Tables.commit(options, files);
      assertThat(Tables.ids(options)).isEqualTo(Tables.range(0, rows));
      return files;
    }
  }

  @Test
  void narrowRowsFlushByRows() {
    writeAll(Tables.options(dir, "max_bytes_per_batch", "64kb"), NARROW, 1100, 0);
    assertThat(flushes)
        .containsExactly(
            new Flush(FlushCause.ROWS, 512, 4160),
            new Flush(FlushCause.ROWS, 512, 4160),
            new Flush(FlushCause.CHECKPOINT, 76, 618));
  }

  @Test
  void narrowRowsFlushByBytesUnderASmallLimit() {
    writeAll(Tables.options(dir, "max_bytes_per_batch", "650"), NARROW, 240, 0);
    assertThat(flushes).hasSize(3).containsOnly(new Flush(FlushCause.BYTES, 80, 650));
  }

  @Test
  void wideRowsFlushByTheBytesOfTheirNestedValues() {
    assertThat(writeAll(Tables.options(dir, "max_bytes_per_batch", "1mb"), WIDE, 33, 100_000))
        .hasSize(1);
    assertThat(flushes)
        .hasSize(3)
        .allSatisfy(
            flush -> assertThat(flush).isEqualTo(new Flush(FlushCause.BYTES, 11, 1_100_181)));
  }

  @Test
  void wideRowsFlushByRowsWithoutAByteLimit() {
    writeAll(Tables.options(dir, "batch_size", "10"), WIDE, 30, 100_000);
    assertThat(flushes)
        .extracting(Flush::cause)
        .containsExactly(FlushCause.ROWS, FlushCause.ROWS, FlushCause.ROWS);
  }

  @Test
  void rowsLargerThanTheBatchAndTheMemoryGoThroughAlone() {
    TableOptions options =
        Tables.options(dir, "max_bytes_per_batch", "1kb", "max_writer_memory", "1mb");
    writeAll(options, WIDE, 3, 3 << 20);
    assertThat(flushes).extracting(Flush::rows).containsExactly(1, 1, 1);
    byte[] expected = new byte[3 << 20];
    new SplittableRandom(2).nextBytes(expected);
    assertThat(
            Tables.rows(options)
                .get(2)
                .at("/blobs/0")
                .asText()
                .equals(Base64.getEncoder().encodeToString(expected)))
        .isTrue();
  }

  @Test
  void aMillionRowsAtTheDefaultsAreOneFragment() {
    assertThat(writeAll(Tables.options(dir), NARROW, 1_000_000, 0)).hasSize(1);
    assertThat(flushes).hasSize(1954);
    assertThat(Tables.report(Tables.options(dir)).fragments()).isOne();
  }

  @Test
  void filesRollByRowsAndByBytes() {
    assertThat(
            writeAll(Tables.options(dir.resolve("a"), "max_rows_per_file", "700"), NARROW, 1500, 0))
        .extracting(WrittenFile::rows)
        .containsExactly(700L, 700L, 100L);
    assertThat(
            writeAll(
                Tables.options(dir.resolve("b"), "max_bytes_per_file", "10kb"), WIDE, 400, 1100))
        .hasSize(40);
  }

  @Test
  void aSlowStoreHoldsTheWriterBackWithinItsMemory() throws Exception {
    TableOptions options = Tables.options(dir, "max_writer_memory", "1mb");
    CompletableFuture<Void> store = new CompletableFuture<>();
    try (Faults faults = new Faults(options);
        RowWriter writer = writer(options, WIDE)) {
      faults.before("write batch", store::join);
      Thread rows =
          new Thread(() -> LongStream.range(0, 200).forEach(id -> write(writer, id, 50_000)));
      rows.start();
      await().until(() -> rows.getState() == Thread.State.WAITING);
      assertThat(writer.bufferedBytes()).isBetween(1L, 1L << 19);
      store.complete(null);
      rows.join();
      assertThat(writer.finish()).extracting(WrittenFile::rows).containsExactly(200L);
      assertThat(flushes).extracting(Flush::cause).containsOnly(FlushCause.MEMORY);
    }
  }

  @Test
  void cancellingInTheMiddleOfAWriteLeavesNoThreadOrFile() throws Exception {
    TableOptions options = Tables.options(dir, "max_writer_memory", "1mb");
    CompletableFuture<Void> store = new CompletableFuture<>();
    CompletableFuture<Throwable> ended = new CompletableFuture<>();
    CompletableFuture<Thread> encoder = new CompletableFuture<>();
    CompletableFuture<Throwable> leak = new CompletableFuture<>();
    try (Faults faults = new Faults(options);
        RowWriter writer = writer(options, WIDE)) {
      faults.after(
          "write batch",
          () -> {
            // Closing the allocator throws if any of its memory is still held.
            Thread.currentThread().setUncaughtExceptionHandler((thread, e) -> leak.complete(e));
            encoder.complete(Thread.currentThread());
            store.join();
          });
      Thread rows =
          new Thread(
              () ->
                  ended.complete(
                      catchThrowable(
                          () ->
                              LongStream.range(0, 200).forEach(id -> write(writer, id, 50_000)))));
      rows.start();
      await().until(() -> encoder.isDone() && rows.getState() == Thread.State.WAITING);
      rows.interrupt();
      assertThat(ended.get()).isInstanceOf(CancellationException.class);
      store.complete(null);
    }
    encoder.get().join();
    assertThat(leak).isNotDone();
    assertThat(Tables.files(options, "data")).isEmpty();
  }

  @Test
  void aFullDiskFailsTheCheckpoint() {
    TableOptions options = Tables.options(dir);
    try (Faults faults = new Faults(options);
        RowWriter writer = writer(options, NARROW)) {
      faults.before("finish file", Faults::storeFails);
      write(writer, 1, 0);
      assertThatThrownBy(writer::finish).isInstanceOf(EngineException.class);
    }
    assertThat(Tables.files(options, "data")).isEmpty();
  }
}
