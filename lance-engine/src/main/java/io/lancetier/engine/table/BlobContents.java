package io.lancetier.engine.table;

import static java.util.Objects.requireNonNull;

import io.lancetier.engine.Allocators;
import io.lancetier.engine.schema.ColumnKind;
import java.io.IOException;
import java.util.HashMap;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.apache.arrow.vector.BaseIntVector;
import org.apache.arrow.vector.FieldVector;
import org.apache.arrow.vector.LargeVarBinaryVector;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.apache.arrow.vector.complex.StructVector;
import org.apache.arrow.vector.ipc.ArrowReader;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.arrow.vector.types.pojo.Schema;
import org.apache.commons.lang3.Validate;
import org.lance.BlobFile;

/**
 * Puts the bytes of blobs into batches, for which the engine gives only their places. A batch is
 * cut so that it holds a few MiB of them, or one row.
 */
public final class BlobContents extends ArrowReader {
  private static final long BATCH_BYTES = 16L << 20;
  private static final int BY_REFERENCE = 3;

  /**
   * Which rows a stream has.
   *
   * @param ofBatch is asked once for each batch, in their order
   * @param positions whether it gives their numbers in a scan, and not their row ids
   */
  public record Rows(Function<VectorSchemaRoot, List<Long>> ofBatch, boolean positions) {
    /** Rows that are known beforehand. */
    public static Rows of(Iterator<Long> all, boolean positions) {
      return new Rows(
          batch -> Stream.generate(all::next).limit(batch.getRowCount()).toList(), positions);
    }
  }

  private final Snapshot snapshot;
  private final Batches others;
  private final Schema schema;
  private final Rows rows;

  /**
   * For each blob column, the size of each value in the current batch of {@link #others}, or -1.
   */
  private final Map<String, long[]> sizes = new HashMap<>();

  private List<Long> ids = List.of();
  private int next;

  private BlobContents(Snapshot snapshot, Batches others, List<Field> columns, Rows rows) {
    super(Allocators.SHARED);
    this.snapshot = snapshot;
    this.others = others;
    this.schema = new Schema(ColumnKind.inMemory(columns));
    this.rows = rows;
  }

  /**
   * Batches of {@code columns}, of which {@code others} has those that are no blobs. They close it,
   * and then {@code owned}.
   */
  public static Batches addTo(
      Batches others, List<Field> columns, Snapshot snapshot, Rows rows, AutoCloseable owned) {
    return new Batches(snapshot.table(), new BlobContents(snapshot, others, columns, rows), owned);
  }

  /** The size of the blob that a row of the engine's batches describes, or -1 for a null. */
  public static long size(FieldVector described, int row) {
    if (described.isNull(row)) {
      return -1;
    }
    long size = part(described, "size", row);
    // An empty value of the first form has no place, and a null has one.
    return size == 0
            && !ColumnKind.isSecondBlob(described.getField())
            && part(described, "position", row) != 0
        ? -1
        : size;
  }

  /** Whether the row has only the address of a file elsewhere. */
  public static boolean isReference(FieldVector described, int row) {
    return !described.isNull(row)
        && ColumnKind.isSecondBlob(described.getField())
        && part(described, "kind", row) == BY_REFERENCE;
  }

  private static long part(FieldVector described, String name, int row) {
    return ((BaseIntVector) ((StructVector) described).getChild(name)).getValueAsLong(row);
  }

  @Override
  public boolean loadNextBatch() throws IOException {
    while (next == ids.size()) {
      if (!others.next()) {
        return false;
      }
      ids = rows.ofBatch.apply(others.batch());
      next = 0;
      schema.getFields().stream()
          .filter(ColumnKind::isBlob)
          .forEach(column -> sizes.put(column.getName(), measure(column.getName())));
    }
    int from = next;
    long bytes = 0;
    do {
      bytes += bytesOf(next++);
    } while (next < ids.size() && bytes + bytesOf(next) <= BATCH_BYTES);
    VectorSchemaRoot batch = getVectorSchemaRoot();
    batch.clear();
    for (FieldVector column : batch.getFieldVectors()) {
      if (ColumnKind.isBlob(column.getField())) {
        fill((LargeVarBinaryVector) column, from);
      } else {
        others
            .batch()
            .getVector(column.getName())
            .makeTransferPair(column)
            .splitAndTransfer(from, next - from);
      }
    }
    batch.setRowCount(next - from);
    return true;
  }

  private long bytesOf(int row) {
    return sizes.values().stream().mapToLong(column -> Math.max(0, column[row])).sum();
  }

  private long[] measure(String column) {
    LongStream.Builder found = LongStream.builder();
    if (!ids.isEmpty()) {
      List<String> one = List.of(column);
      try (Batches described =
          new Batches(
              snapshot.table(),
              snapshot.read(
                  () ->
                      rows.positions
                          ? snapshot.dataset().take(ids, one)
                          : snapshot.dataset().takeRows(ids, one)),
              () -> {})) {
        while (described.next()) {
          FieldVector places = described.batch().getVector(0);
          // The size of a file elsewhere may be unknown.
          IntStream.range(0, places.getValueCount())
              .forEach(
                  row -> found.add(isReference(places, row) ? BATCH_BYTES : size(places, row)));
        }
      }
    }
    long[] all = found.build().toArray();
    Validate.validState(
        all.length == ids.size(), "The engine described fewer blobs than were asked for");
    return all;
  }

  /**
   * The engine gives no file for some of the nulls and empty values, so it is asked only for the
   * others.
   */
  private void fill(LargeVarBinaryVector column, int from) throws IOException {
    long[] own = requireNonNull(sizes.get(column.getName()));
    List<Long> wanted =
        IntStream.range(from, next).filter(row -> own[row] > 0).mapToObj(ids::get).toList();
    List<BlobFile> files =
        wanted.isEmpty()
            ? List.of()
            : rows.positions
                ? snapshot.dataset().takeBlobsByIndices(wanted, column.getName())
                : snapshot.dataset().takeBlobs(wanted, column.getName());
    try {
      Validate.validState(
          files.size() == wanted.size(), "The engine returned fewer blobs than were asked for");
      Iterator<BlobFile> file = files.iterator();
      column.allocateNew(
          IntStream.range(from, next).mapToLong(row -> Math.max(0, own[row])).sum() + 1,
          next - from);
      for (int row = from; row < next; row++) {
        if (own[row] >= 0) {
          column.setSafe(row - from, own[row] == 0 ? new byte[0] : file.next().read());
        }
      }
    } finally {
      for (BlobFile file : files) {
        file.close();
      }
    }
  }

  @Override
  public long bytesRead() {
    return 0;
  }

  @Override
  protected void closeReadSource() {
    others.close();
  }

  @Override
  protected Schema readSchema() {
    return schema;
  }
}
