package io.lancetier.engine.file;

import io.lancetier.engine.Allocators;
import io.lancetier.engine.Scratch;
import io.lancetier.engine.schema.Compression;
import io.lancetier.engine.schema.Compression.Codec;
import io.lancetier.engine.schema.Fields;
import io.lancetier.engine.schema.FileFormat;
import io.lancetier.engine.store.EngineException;
import io.lancetier.engine.table.Batches;
import io.lancetier.engine.table.LanceTable;
import io.lancetier.engine.table.Scan;
import io.lancetier.engine.table.Snapshot;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.ToLongFunction;
import java.util.stream.Collectors;
import org.apache.arrow.vector.FieldVector;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.arrow.vector.types.pojo.Schema;
import org.apache.arrow.vector.util.VectorSchemaRootAppender;
import org.lance.FragmentMetadata;
import org.lance.file.LanceFileWriter;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Chooses a column's codec by its values, where the table leaves that open. zstd takes a counter to
 * a quarter and grows random integers, so a writer's first large batch is encoded each way, and so
 * are the first rows of a compaction.
 */
public final class CodecTrial {
  private static final Logger LOG = LoggerFactory.getLogger(CodecTrial.class);

  /** A smaller batch tells too little, and its file is not worth the trial. */
  private static final int LEAST_ROWS = 4096;

  private static final long LEAST_BYTES = 1L << 20;

  /**
   * zstd costs CPU at each write and read, so it must save a twentieth. A whole page gains more.
   */
  private static final double MOST_SHARE = 0.95;

  /**
   * lz4 costs a fraction of zstd's CPU. It is trusted only where it gains this much, as on a
   * counter: a smaller gain in one batch is often lost over a page.
   */
  private static final double MOST_LZ4_SHARE = 0.5;

  private CodecTrial() {}

  /** The batch's columns, as a file that starts with it is to have them. */
  static List<Field> columnsFor(
      LanceTable table, FileFormat format, VectorSchemaRoot batch, long bytes) {
    tryOn(table, format, batch, bytes);
    return batch.getSchema().getFields().stream()
        .map(column -> marked(table, format, column))
        .toList();
  }

  private static void tryOn(
      LanceTable table, FileFormat format, VectorSchemaRoot batch, long bytes) {
    Map<Field, Field> chosen = table.chosenCodecs();
    List<Field> columns = batch.getSchema().getFields();
    List<Field> untried =
        columns.stream()
            .filter(column -> Compression.isOpenToChoice(column) && !chosen.containsKey(column))
            .toList();
    if (!untried.isEmpty()
        && FileFormat.choosesCodecs(format.label())
        && isWorthATrial(batch.getRowCount(), bytes)) {
      try (Scratch scratch = new Scratch(null)) {
        Path file = scratch.path().resolve("trial.lance");
        for (Field column : untried) {
          FieldVector values = batch.getVector(columns.indexOf(column));
          ToLongFunction<Codec> size =
              codec ->
                  table.call(
                      "try a codec for",
                      () ->
                          encode(
                              file,
                              format,
                              Compression.chunked(Compression.chosen(column, codec), format),
                              values));
          chosen.put(column, Compression.chosen(column, choose(column, size)));
        }
      } catch (UncheckedIOException | EngineException e) {
        LOG.warn(
            "The columns of {} keep the table's codecs, since no other could be tried", table, e);
        untried.forEach(column -> chosen.putIfAbsent(column, column));
      }
    }
  }

  /**
   * The metadata that a writer would give the columns of these fragments, for those where the
   * table's schema has other. {@code rowBytes} is at least a row's size in memory.
   */
  public static Map<String, Map<String, String>> marksToRewrite(
      Snapshot snapshot, List<FragmentMetadata> fragments, double rowBytes) {
    if (!FileFormat.choosesCodecs(snapshot.formatLabel())) {
      return Map.of();
    }
    FileFormat format = snapshot.format();
    List<Field> columns = snapshot.schema().getFields();
    List<Field> open = columns.stream().filter(Compression::isOpenToChoice).toList();
    long rows = fragments.stream().mapToLong(FragmentMetadata::getPhysicalRows).sum();
    if (!open.isEmpty() && isWorthATrial(rows, (long) (rows * rowBytes))) {
      Scan first =
          new Scan()
              .columns(Fields.names(open))
              .fragments(fragments.stream().map(FragmentMetadata::getId).toList())
              .limit(LEAST_ROWS)
              .batchRows(Batches.rowsWithin(LEAST_BYTES, rowBytes, LEAST_ROWS));
      try (VectorSchemaRoot sample = VectorSchemaRoot.create(new Schema(open), Allocators.SHARED)) {
        tryOn(snapshot.table(), format, sample, fill(sample, snapshot, first));
      }
    }
    return columns.stream()
        .map(column -> marked(snapshot.table(), format, column))
        .filter(column -> !columns.contains(column))
        .collect(Collectors.toMap(Field::getName, Field::getMetadata));
  }

  private static boolean isWorthATrial(long rows, long bytes) {
    return rows >= LEAST_ROWS || bytes >= LEAST_BYTES;
  }

  private static Field marked(LanceTable table, FileFormat format, Field column) {
    return Compression.chunked(table.chosenCodecs().getOrDefault(column, column), format);
  }

  /** Joins the scan's batches, which end with each fragment, until there is enough for a trial. */
  private static long fill(VectorSchemaRoot sample, Snapshot snapshot, Scan scan) {
    long bytes = 0;
    sample.allocateNew();
    try (Batches batches = snapshot.scan(scan)) {
      while (bytes < LEAST_BYTES && batches.next()) {
        VectorSchemaRootAppender.append(false, sample, batches.batch());
        bytes += (long) (batches.rowBytes() * batches.batch().getRowCount());
      }
    }
    return bytes;
  }

  private static Codec choose(Field column, ToLongFunction<Codec> size) {
    long plain = size.applyAsLong(Codec.AUTO);
    long zstd = size.applyAsLong(Codec.ZSTD);
    if (zstd > MOST_SHARE * plain) {
      return Codec.AUTO;
    }
    boolean lz4 =
        Fields.width(column.getType()) > 0
            && size.applyAsLong(Codec.LZ4) <= Math.min(zstd / MOST_SHARE, MOST_LZ4_SHARE * plain);
    return lz4 ? Codec.LZ4 : Codec.ZSTD;
  }

  private static long encode(Path file, FileFormat format, Field column, FieldVector values)
      throws Exception {
    try (LanceFileWriter writer =
        LanceFileWriter.open(
            file.toString(), values.getAllocator(), null, Optional.of(format.label()), Map.of())) {
      writer.write(new VectorSchemaRoot(List.of(column), List.of(values), values.getValueCount()));
    }
    return Files.size(file);
  }
}
