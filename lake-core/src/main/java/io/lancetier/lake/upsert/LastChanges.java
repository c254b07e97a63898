package io.lancetier.lake.upsert;

import io.lancetier.engine.Allocators;
import io.lancetier.engine.Parallel;
import io.lancetier.engine.file.FileAppender;
import io.lancetier.engine.file.LanceFile;
import io.lancetier.engine.file.PendingFiles;
import io.lancetier.engine.file.WrittenFile;
import io.lancetier.engine.schema.Compression;
import io.lancetier.engine.table.Batches;
import io.lancetier.engine.table.LanceTable;
import io.lancetier.lake.config.Property;
import io.lancetier.lake.config.TableOptions;
import io.lancetier.lake.write.TableTarget;
import io.lancetier.lake.write.WriterOutput;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.BitSet;
import java.util.Collection;
import java.util.List;
import java.util.NavigableMap;
import java.util.TreeMap;
import java.util.function.BiConsumer;
import java.util.function.BiFunction;
import java.util.function.Consumer;
import java.util.function.UnaryOperator;
import org.apache.arrow.vector.FieldVector;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.apache.arrow.vector.types.pojo.Field;
import org.jspecify.annotations.Nullable;
import org.roaringbitmap.BitSetUtil;
import org.roaringbitmap.RoaringBitmap;

/**
 * Keeps the last change of each key among files of rows and files of deleted keys.
 *
 * <p>Rows are numbered through all the files. Row n ranks 2n + 1, and a delete that came after n
 * rows ranks 2n. The highest rank of a key wins.
 */
public final class LastChanges {

  private static final long COPY_BATCH_BYTES = 2L << 20;

  /** Each open file takes some MiB for each column. */
  private static final int PARALLEL_COPIES = 4;

  /** A file, with the number of rows before it. */
  private record Part(WrittenFile file, long rowsBefore, RoaringBitmap kept) {}

  private final LanceTable source;
  private final List<String> key;

  /** A column as it is to be written. */
  private final UnaryOperator<Field> stored;

  private final NavigableMap<Long, Part> rows = new TreeMap<>();
  private final List<Part> deletes = new ArrayList<>();
  private long rowCount;
  private boolean loneHalf;

  private LastChanges(
      LanceTable source,
      List<String> key,
      List<WriterOutput> ordered,
      UnaryOperator<Field> stored) {
    this.stored = stored;
    this.source = source;
    this.key = key;
    for (WriterOutput changes : ordered) {
      changes
          .deletedKeys()
          .forEach(file -> deletes.add(new Part(file, rowCount, new RoaringBitmap())));
      for (WrittenFile file : changes.rows()) {
        rows.put(rowCount, new Part(file, rowCount, new RoaringBitmap()));
        rowCount += file.rows();
      }
    }
  }

  /** For a writer's staged files. */
  static LastChanges ofStaged(
      LanceTable staging, WriterOutput staged, TableTarget target, List<String> key) {
    return new LastChanges(
        staging,
        key,
        List.of(staged),
        column -> Compression.asIn(target.match().fileSchema(), column));
  }

  /** Copies what has been kept into the table's folder. */
  WriterOutput copyTo(LanceTable table, int writer, WriterOutput.@Nullable Form form) {
    return new WriterOutput(
        writer, copy(rows.values(), table, form != null), copy(deletes, table, true), form);
  }

  /**
   * Keeps each key's last staged change.
   *
   * @param revoked numbers the deletes that do not count
   * @param allDeletes whether to keep the deletes too that a row outranks, unless they are the
   *     first half of its update
   */
  void keepLast(RoaringBitmap revoked, boolean allDeletes, TableOptions options) {
    rank(LogColumns.ROWS_BEFORE, revoked, allDeletes, options);
  }

  /**
   * Whether the first half of an update had no second under its key. What becomes of the removed
   * row's values then depends on the order of all changes.
   */
  boolean hasLoneHalf() {
    return loneHalf;
  }

  /**
   * Merges changes that can share keys, as a writer's do when a checkpoint between them was
   * aborted. A file that loses rows is written anew, because the engine cannot delete from a
   * fragment that is not committed yet.
   */
  public static WriterOutput merge(
      LanceTable table, List<WriterOutput> ordered, List<String> key, TableOptions options) {
    LastChanges last = new LastChanges(table, key, ordered, UnaryOperator.identity());
    last.rank(null, new RoaringBitmap(), true, options);
    return last.copyTo(table, 0, null);
  }

  /** Drops the kept rows that {@code which} finds in each file. */
  void dropRows(BiFunction<WrittenFile, RoaringBitmap, RoaringBitmap> which) {
    rows.values().forEach(part -> part.kept.andNot(which.apply(part.file, part.kept)));
  }

  void addDeletes(List<WrittenFile> files) {
    files.forEach(
        file -> deletes.add(new Part(file, 0, RoaringBitmap.bitmapOfRange(0, file.rows()))));
  }

  void keepAllBut(RoaringBitmap revokedDeletes) {
    rows.values().forEach(part -> part.kept.add(0L, part.file.rows()));
    long before = 0;
    for (Part part : deletes) {
      part.kept.add(0L, part.file.rows());
      part.kept.andNot(RoaringBitmap.addOffset(revokedDeletes, -before));
      before += part.file.rows();
    }
  }

  private void rank(
      @Nullable String positionColumn,
      RoaringBitmap revoked,
      boolean allDeletes,
      TableOptions options) {
    long keys = rowCount + deletes.stream().mapToLong(part -> part.file.rows()).sum();
    KeySpill.inSlices(
        keys,
        options.get(Property.MAX_KEY_MEMORY),
        options,
        ranks -> {
          rows.values()
              .forEach(
                  part ->
                      KeyReader.of(source, part.file, key, null)
                          .forEach(
                              row ->
                                  ranks.accept(
                                      row.key(), 2 * (part.rowsBefore + row.position()) + 1)));
          readDeletes(
              positionColumn, revoked, (part, row) -> ranks.accept(row.key(), rankOf(part, row)));
        },
        ranks -> {
          keepRows(ranks);
          keepDeletes(ranks, positionColumn, revoked, allDeletes);
        });
  }

  private static long rankOf(Part deletes, KeyReader delete) {
    return 2 * (deletes.rowsBefore + delete.extra());
  }

  private void keepDeletes(
      KeyTable ranks, @Nullable String positionColumn, RoaringBitmap revoked, boolean all) {
    // For each key, how many rows came before the first of its first halves.
    long[] halves = new long[all && !deletes.isEmpty() ? ranks.size() : 0];
    Arrays.fill(halves, Long.MAX_VALUE);
    readDeletes(
        positionColumn,
        revoked,
        (part, row) -> {
          int entry = ranks.entry(row.key());
          boolean last = entry >= 0 && ranks.valueAt(entry) == rankOf(part, row);
          boolean half =
              all && entry >= 0 && UpsertWriter.SAME_KEY.equals(row.text(LogColumns.LINK));
          if (last || (all && entry >= 0 && !half)) {
            part.kept.add(row.position());
          }
          if (half) {
            loneHalf |= last;
            halves[entry] = Math.min(halves[entry], rankOf(part, row) / 2);
          }
        });
    if (loneHalf || Arrays.stream(halves).allMatch(rows -> rows == Long.MAX_VALUE)) {
      return;
    }
    // An insert after a first half is a new row under a key that an update has given up.
    for (Part part : rows.values()) {
      KeyReader.of(source, part.file, key, null, LogColumns.LINK)
          .forEach(
              row -> {
                int entry = row.hasText(LogColumns.LINK) ? -1 : ranks.entry(row.key());
                loneHalf |= entry >= 0 && halves[entry] <= part.rowsBefore + row.position();
              });
    }
  }

  private void readDeletes(
      @Nullable String positionColumn, RoaringBitmap revoked, BiConsumer<Part, KeyReader> visitor) {
    int before = 0;
    for (Part part : deletes) {
      int first = before;
      KeyReader.of(source, part.file, key, positionColumn, LogColumns.LINK)
          .forEach(
              row -> {
                if (!revoked.contains(first + row.position())) {
                  visitor.accept(part, row);
                }
              });
      before += (int) part.file.rows();
    }
  }

  private void keepRows(KeyTable ranks) {
    BitSet winners = new BitSet();
    ranks
        .values()
        .filter(rank -> rank % 2 == 1)
        .forEach(rank -> winners.set(Math.toIntExact(rank / 2)));
    for (Part part : rows.values()) {
      part.kept.or(
          BitSetUtil.bitmapOf(
              winners.get(
                  (int) part.rowsBefore, Math.toIntExact(part.rowsBefore + part.file.rows()))));
    }
  }

  private List<WrittenFile> copy(
      Collection<Part> parts, LanceTable target, boolean withLogColumns) {
    boolean inPlace = source.location().equals(target.location());
    return Parallel.map(
            parts.stream().filter(part -> !part.kept.isEmpty()).toList(),
            target.location().isLocal() ? 1 : PARALLEL_COPIES,
            part ->
                inPlace && part.kept.getLongCardinality() == part.file.rows()
                    ? List.of(part.file)
                    : copy(part, target, withLogColumns))
        .stream()
        .flatMap(List::stream)
        .toList();
  }

  private List<WrittenFile> copy(Part part, LanceTable target, boolean withLogColumns) {
    long rowBytes = Math.max(1, part.file.rowBytes());
    int batchRows = Batches.rowsWithin(COPY_BATCH_BYTES, (double) rowBytes, KeyReader.BATCH_ROWS);
    FileAppender copy = new FileAppender(target, part.file.format(), Allocators.SHARED);
    Consumer<VectorSchemaRoot> append =
        batch -> {
          List<FieldVector> columns =
              batch.getFieldVectors().stream()
                  .filter(column -> withLogColumns || !LogColumns.isOne(column.getName()))
                  .toList();
          if (batch.getRowCount() > 0) {
            copy.append(
                new VectorSchemaRoot(
                    columns.stream().map(FieldVector::getField).map(stored).toList(),
                    columns,
                    batch.getRowCount()),
                rowBytes * batch.getRowCount());
          }
        };
    try (LanceFile file = PendingFiles.open(source, part.file)) {
      RowDropper filter =
          part.kept.getLongCardinality() < part.file.rows()
                  && RowDropper.suits(file.schema(), rowBytes)
              ? new RowDropper(part.kept)
              : null;
      try (Batches batches =
          file.read(
              filter == null ? part.kept : RoaringBitmap.bitmapOfRange(0, part.file.rows()),
              batchRows)) {
        while (batches.next()) {
          if (filter == null) {
            append.accept(batches.batch());
          } else {
            try (VectorSchemaRoot kept = filter.apply(batches.batch())) {
              append.accept(kept);
            }
          }
        }
      }
      return copy.finish();
    } catch (RuntimeException e) {
      copy.abandon();
      throw e;
    }
  }
}
