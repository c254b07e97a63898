package io.lancetier.lake.upsert;

import io.lancetier.engine.file.RowAccess;
import io.lancetier.engine.schema.Fields;
import io.lancetier.engine.table.Batches;
import io.lancetier.engine.table.Snapshot;
import io.lancetier.lake.schema.ArrowJson;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.Set;
import java.util.function.IntPredicate;
import java.util.stream.IntStream;
import org.apache.arrow.vector.BaseIntVector;
import org.apache.arrow.vector.FieldVector;
import org.apache.arrow.vector.FloatingPointVector;
import org.apache.arrow.vector.UInt8Vector;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.apache.commons.lang3.Validate;
import org.roaringbitmap.RoaringBitmap;

/**
 * Tells which changes to one slice of a commit's keys are older, by the sequence column, than what
 * the table has had.
 */
final class EventOrder {
  private static final long NONE = Long.MIN_VALUE;
  private static final int TAKEN_ROWS = 65_536;

  private final Snapshot base;
  private final String column;
  private final KeyTable keys;
  private final Tombstones tombstones;
  private final List<String> files;
  private final long[] newest;
  private final RoaringBitmap deleted = new RoaringBitmap();

  /** {@code files} are the names of the commit's. */
  EventOrder(
      Snapshot base, String column, KeyTable keys, Tombstones tombstones, List<String> files) {
    this.base = base;
    this.column = column;
    this.keys = keys;
    this.tombstones = tombstones;
    this.files = files;
    newest = new long[keys.size()];
    Arrays.fill(newest, NONE);
  }

  /** Starts from the committed rows at these addresses, and from earlier deletes. */
  void recall(long[] addresses, RowLocator tombstoneLocator) {
    int[] entries =
        IntStream.range(0, addresses.length)
            .filter(entry -> addresses[entry] >= 0)
            .boxed()
            .sorted(Comparator.comparingLong(entry -> addresses[entry]))
            .mapToInt(entry -> entry)
            .toArray();
    for (int next = 0; next < entries.length; ) {
      int end = Math.min(entries.length, next + TAKEN_ROWS);
      try (Batches rows =
          new RowAccess(base)
              .take(
                  Arrays.stream(entries, next, end).mapToObj(entry -> addresses[entry]).toList(),
                  List.of(column))) {
        while (rows.next()) {
          FieldVector values = rows.batch().getVector(0);
          for (int row = 0; row < values.getValueCount(); row++) {
            newest[entries[next++]] = valueOf(values, row);
          }
        }
      }
      Validate.validState(next == end, "The engine returned fewer rows than were asked for");
    }
    if (entries.length < addresses.length) {
      long[] gone = newest.clone();
      tombstones.raise(keys, gone, Set.copyOf(files), tombstoneLocator);
      Arrays.setAll(newest, entry -> addresses[entry] >= 0 ? newest[entry] : gone[entry]);
    }
  }

  /**
   * Whether the change at the reader's row counts. One without a value always does, and of equal
   * ones the later.
   */
  boolean admits(int entry, KeyReader change, boolean deletes) {
    FieldVector values = change.vector(column);
    long value = values == null ? NONE : valueOf(values, change.row());
    if (value != NONE && value < newest[entry]) {
      return false;
    }
    newest[entry] = Math.max(newest[entry], value);
    if (deletes && newest[entry] != NONE) {
      deleted.add(entry);
    }
    return true;
  }

  /** Remembers the deletes of the keys that are left without a row. */
  void finish(IntPredicate hasRow) {
    RoaringBitmap gone = new RoaringBitmap();
    deleted.stream().filter(hasRow.negate()).forEach(gone::add);
    tombstones.add(keys, gone, newest, base.version(), files.get(0));
  }

  /** A number that sorts as the values do, and stays the same when the column is widened. */
  private static long valueOf(FieldVector values, int row) {
    if (values.isNull(row)) {
      return NONE;
    }
    if (values instanceof UInt8Vector unsigned) {
      return Math.max(NONE + 1, unsigned.get(row) ^ Long.MIN_VALUE);
    }
    if (values instanceof BaseIntVector integers) {
      return integers.getValueAsLong(row);
    }
    if (values instanceof FloatingPointVector floats) {
      long bits = Double.doubleToLongBits(floats.getValueAsDouble(row));
      return bits < 0 ? bits ^ Long.MAX_VALUE : bits;
    }
    int digits =
        values.getField().getType() instanceof ArrowType.Timestamp time
            ? Fields.digits(time.getUnit())
            : 6;
    return digits >= 6
        ? ArrowJson.bits(values, row)
        : Math.multiplyExact(ArrowJson.bits(values, row), (long) Math.pow(10, 6 - digits));
  }
}
